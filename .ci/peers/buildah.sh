#!/usr/bin/env bash
# A current buildah. Debian 12's is older than here-documents.
set -euo pipefail
prefix="${SKEP_TEST_PEERS:-$(cd "$(dirname "$0")/../.." && pwd)/.peers}/buildah"
[ -x "$prefix/bin/buildah" ] && exit 0
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge buildah
