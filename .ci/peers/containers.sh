#!/usr/bin/env bash
# What a cell needs to run containers, and the busybox and the registry that their tests use. All are Debian's.
set -euo pipefail
folder="${SKEP_TEST_PEERS:-$(cd "$(dirname "$0")/../.." && pwd)/.peers}/containers"
export PATH="$PATH:/usr/sbin:/sbin" DEBIAN_FRONTEND=noninteractive

missing=
for program in runc nft ip mkfs.ext4 script "$folder/bin/busybox" "$folder/usr/bin/docker-registry"; do
  command -v "$program" >/dev/null || missing=yes
done
[ -n "$missing" ] || exit 0

apt-get update -qq
apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends runc nftables iproute2 e2fsprogs bsdutils

# Unpacked, not installed: the registry's package would start a service that listens on every address.
downloads="$(mktemp -d)"
trap 'rm -rf "$downloads"' EXIT
chmod 777 "$downloads"
(cd "$downloads" && apt-get download -qq busybox-static docker-registry)
mkdir -p "$folder"
for package in "$downloads"/*.deb; do dpkg-deb --extract "$package" "$folder"; done
