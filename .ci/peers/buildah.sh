#!/usr/bin/env bash
# A current buildah, and Debian 12's, which `skep setup` installs there and which is older than here-documents.
set -euo pipefail
peers="${SKEP_TEST_PEERS:-$(cd "$(dirname "$0")/../.." && pwd)/.peers}"
[ -x "$peers/buildah/bin/buildah" ] ||
  micromamba create --yes --quiet --prefix "$peers/buildah" --override-channels --channel conda-forge buildah

"$peers/debian-buildah/usr/bin/buildah" --version >/dev/null 2>&1 && exit 0
export DEBIAN_FRONTEND=noninteractive
apt-get update -qq
apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends libdevmapper1.02.1 libgpgme11 libseccomp2

# Unpacked, not installed: the tests need cells without a buildah too.
downloads="$(mktemp -d)"
trap 'rm -rf "$downloads"' EXIT
chmod 777 "$downloads"
(cd "$downloads" && apt-get download -qq buildah)
dpkg-deb --extract "$downloads"/*.deb "$peers/debian-buildah"
