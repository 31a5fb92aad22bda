#!/usr/bin/env bash
# Debian's Firefox, in which the dashboard's tests run too.
set -euo pipefail
export PATH=$PATH:/usr/sbin:/sbin
command -v firefox-esr >/dev/null && command -v ip >/dev/null && exit 0
export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends firefox-esr fonts-liberation iproute2
