#!/usr/bin/env bash
# Debian's Prometheus and promtool, which scrape and check /metrics and the example alert rules. The package is only
# unpacked, because installing it would start a service.
set -euo pipefail
folder="$(realpath -m "$(dirname "$0")/../../.peers/prometheus")"
[ -x "$folder/usr/bin/promtool" ] && exit 0
mkdir -p "$folder"
cd "$folder"
apt-get update -qq
apt-get download -qq prometheus
dpkg-deb --extract prometheus_*.deb .
rm prometheus_*.deb
