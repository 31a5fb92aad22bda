#!/usr/bin/env bash
# Debian's Python with venv and pip, for the tests of builds.
set -euo pipefail
/usr/bin/python3 -c 'import ensurepip' 2>/dev/null && exit 0
export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends python3-venv
