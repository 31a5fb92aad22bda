#!/usr/bin/env bash
# restic, which makes the backups, and attr, for extended attributes. Debian's, as `skep install` gives them to a machine.
set -euo pipefail
command -v restic >/dev/null && command -v getfattr >/dev/null && exit 0
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends restic attr
