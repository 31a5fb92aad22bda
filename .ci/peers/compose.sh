#!/usr/bin/env bash
# Docker Compose, whose `config` says what a Compose project means. It needs no engine.
set -euo pipefail
prefix="${SKEP_TEST_PEERS:-$(cd "$(dirname "$0")/../.." && pwd)/.peers}/compose"
[ -x "$prefix/bin/docker-compose" ] && exit 0
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge docker-compose=5.5.1
