#!/usr/bin/env bash
# What the tests of images use, all Debian's: Redis and nginx for the stand-ins, a proxy, zstd and setcap.
set -euo pipefail
folder="${SKEP_TEST_PEERS:-$(cd "$(dirname "$0")/../.." && pwd)/.peers}/images"
export PATH="$PATH:/usr/sbin:/sbin" DEBIAN_FRONTEND=noninteractive

missing=
for program in redis-cli tinyproxy zstd setcap "$folder/usr/sbin/nginx"; do
  command -v "$program" >/dev/null || missing=yes
done
[ -n "$missing" ] || exit 0

# None of these starts a service. Redis's server is one of its tools, under another name.
apt-get update -qq
apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends redis-tools tinyproxy-bin zstd libcap2-bin

# Unpacked, not installed: nginx's package would start a service that listens on every address.
downloads="$(mktemp -d)"
trap 'rm -rf "$downloads"' EXIT
chmod 777 "$downloads"
(cd "$downloads" && apt-get download -qq nginx)
mkdir -p "$folder"
dpkg-deb --extract "$downloads"/nginx_*.deb "$folder"
