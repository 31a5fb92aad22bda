#!/usr/bin/env bash
# skep's own releases, built from this repository's history, each with its own lockfile. A release is a commit that
# has a folder in test/releases/fixtures.
set -euo pipefail
root="$(cd "$(dirname "$0")/../.." && pwd)"
peers="${SKEP_TEST_PEERS:-$root/.peers}/releases"
mkdir -p "$peers"
# Several test files may ask at once.
exec 9>"$peers/.lock"
flock 9

for commit in $(ls "$root/test/releases/fixtures"); do
  folder="$peers/$commit"
  [ -e "$folder/.installed" ] && continue
  rm -rf "$folder"
  mkdir "$folder"
  git -C "$root" archive "$commit" | tar --extract --directory "$folder"
  (cd "$folder" && npm ci --include=dev --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error && node scripts/build.js)
  touch "$folder/.installed"
done
