#!/usr/bin/env bash
# Makes the certificates of the router's tests.
set -euo pipefail
command -v openssl >/dev/null || { apt-get update -qq && apt-get install -y -qq openssl; }
