#!/usr/bin/env bash
# What links cells with each other, and what the tests look at their traffic with. All are Debian's.
set -euo pipefail
export PATH="$PATH:/usr/sbin:/sbin" DEBIAN_FRONTEND=noninteractive

missing=
for program in wg wireguard-go conntrack tcpdump iptables; do
  command -v "$program" >/dev/null || missing=yes
done
[ -n "$missing" ] || exit 0

apt-get update -qq
# With their recommends, apt would add a kernel.
apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends \
  wireguard-tools wireguard-go conntrack tcpdump iptables
