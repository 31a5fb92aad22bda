#!/usr/bin/env bash
# The tutorial's commands use it.
set -euo pipefail
command -v curl >/dev/null || { apt-get update -qq && apt-get install -y -qq curl; }
