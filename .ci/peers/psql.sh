#!/usr/bin/env bash
# A current psql, which says what a database URL means. Debian 12's is too old for sslrootcert=system.
set -euo pipefail
prefix="${SKEP_TEST_PEERS:-$(cd "$(dirname "$0")/../.." && pwd)/.peers}/psql"
[ -x "$prefix/bin/psql" ] && exit 0
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge postgresql=18
