#!/usr/bin/env bash
# The shells that skep completes commands in, and the journal that a cell hands lines to.
set -euo pipefail
command -v zsh >/dev/null && command -v fish >/dev/null && [ -x /lib/systemd/systemd-journald ] && exit 0
apt-get update -qq && apt-get install -y -qq --no-install-recommends zsh fish systemd
