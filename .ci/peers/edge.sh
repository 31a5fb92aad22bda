#!/usr/bin/env bash
# The router's peers: Pebble (an ACME CA), h2load, and gunicorn and nginx as back ends. nginx and Pebble are only
# unpacked, because installing a server's package may start a service.
set -euo pipefail
folder="$(realpath -m "$(dirname "$0")/../../.peers/edge")"
[ -x "$folder/usr/sbin/nginx" ] && hash h2load gunicorn 2>/dev/null && exit 0
mkdir -p "$folder"
cd "$folder"
apt-get update -qq
apt-get install -y -qq --no-install-recommends -o DPkg::Lock::Timeout=300 nghttp2-client gunicorn
apt-get download -qq pebble nginx
for package in *.deb; do dpkg-deb --extract "$package" . && rm "$package"; done
