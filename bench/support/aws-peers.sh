#!/usr/bin/env bash
# The aws provider (1.3 GB) and moto, which stands in for AWS, from conda-forge. Only bench/providers.js needs them.
set -euo pipefail
peers="${SKEP_TEST_PEERS:-$(dirname "$0")/../../.peers}/aws"
mkdir -p "$peers"
peers="$(cd "$peers" && pwd -P)"

install() {
  local folder="$peers/$1"
  shift
  [ -d "$folder" ] || micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@"
}

install provider --no-deps terraform-provider-aws=6.46
install moto moto flask flask-cors
