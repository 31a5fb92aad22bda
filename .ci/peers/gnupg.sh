#!/usr/bin/env bash
# `skep plugin build --sign` runs it.
set -euo pipefail
command -v gpg >/dev/null && command -v gpg-agent >/dev/null || { apt-get update -qq && apt-get install -y -qq gnupg; }
