#!/usr/bin/env bash
# Prometheus and promtool, which scrape and check /metrics and the example alert rules.
set -euo pipefail
folder="$(dirname "$0")/../../.peers/prometheus"
[ -x "$folder/bin/promtool" ] || micromamba create -q -y -p "$(realpath -m "$folder")" -c conda-forge prometheus
