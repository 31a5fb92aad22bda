#!/usr/bin/env bash
# Where backups go: SeaweedFS as S3, and Debian's OpenSSH as SFTP. sshd is only unpacked, as its package would start it.
set -euo pipefail
prefix="${SKEP_TEST_PEERS:-$(cd "$(dirname "$0")/../.." && pwd)/.peers}/storage"
[ -x "$prefix/bin/weed" ] ||
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge seaweedfs=4.18
[ -x "$prefix/openssh/usr/sbin/sshd" ] && exit 0
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends openssh-client libwrap0
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
(cd "$work" && apt-get -qq -o APT::Sandbox::User=root download openssh-server)
dpkg-deb --extract "$work"/openssh-server_*.deb "$prefix/openssh"
