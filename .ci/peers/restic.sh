#!/usr/bin/env bash
# restic, which makes the backups. Debian's, since that is what `skep install` gives a machine.
set -euo pipefail
command -v restic >/dev/null && exit 0
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends restic
