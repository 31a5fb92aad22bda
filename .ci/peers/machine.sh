#!/usr/bin/env bash
# QEMU, and the Debian 12 guest of `npm run test:machine`: a bare machine with systemd and sshd, and no Node.
# The guest has no route out, so what `skep install` asks apt for lies in a repository on its disk.
set -euo pipefail
suite="${SKEP_TEST_SUITE:-bookworm}"
folder="${SKEP_TEST_PEERS:-$(cd "$(dirname "$0")/../.." && pwd)/.peers}/machine"
export PATH=/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive

missing=
for program in qemu-system-x86_64 mmdebstrap cpio depmod mke2fs ssh ip; do
  command -v "$program" >/dev/null || missing=yes
done
if [ -n "$missing" ]; then
  apt-get update -qq
  apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends \
    qemu-system-x86 mmdebstrap cpio kmod e2fsprogs openssh-client iproute2
fi

recipe="$suite $(sha256sum <"$0")"
[ "$(cat "$folder/recipe" 2>/dev/null)" = "$recipe" ] && exit 0
rm -rf "$folder"
mkdir -p "$folder"
work="$(mktemp -d)"
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work"
root="$work/root"

# Runs while the new root still has the lists of Debian's mirror.
cat >"$work/download" <<'HOOK'
set -e
export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG"
mkdir -p "$1/srv/packages/partial"
apt-get -qq -o Dir::Cache::Archives="$1/srv/packages" install --download-only --no-install-recommends \
  runc busybox-static nftables wireguard-tools conntrack restic attr
cd "$1/srv/packages"
rm -rf partial lock
for package in *.deb; do
  # apt cannot find a file whose name holds an escaped epoch.
  name="$(dpkg-deb --field "$package" Package).deb"
  mv "$package" "$name"
  dpkg-deb --field "$name"
  printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$name" "$(stat -c %s "$name")" "$(sha256sum <"$name" | cut -c1-64)"
done >Packages
cd "$1/.."
apt-get -qq -o APT::Sandbox::User=root download "$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2 }')"
HOOK
unshare --mount mmdebstrap --quiet --variant=apt \
  --include=systemd,systemd-sysv,dbus,udev,kmod,openssh-server,sudo,procps,e2fsprogs,iproute2,needrestart,systemd-container \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --dpkgopt='path-exclude=/usr/share/man/*' --customize-hook="sh $work/download \"\$1\"" "$suite" "$root"

dpkg-deb --extract "$work"/linux-image-*.deb "$work/kernel"
modules="$(find "$work/kernel" -type d -path '*/lib/modules/*' -prune)"
version="$(basename "$modules")"
mkdir -p "$root/usr/lib/modules"
cp -a "$modules" "$root/usr/lib/modules/"
depmod -b "$root" "$version"
cp "$work/kernel/boot/vmlinuz-$version" "$folder/kernel"

initrd="$work/initrd"
mkdir -p "$initrd"/{dev,root,modules}
dpkg-deb --extract "$root/srv/packages/busybox-static.deb" "$work/busybox"
cp "$(find "$work/busybox" -type f -path '*bin/busybox')" "$initrd/busybox"
{
  echo '#!/busybox sh'
  echo '/busybox mount -t devtmpfs dev /dev'
  modprobe -d "$root" -S "$version" --show-depends --all virtio_pci virtio_blk crc32c_generic ext4 |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
    cp "$module" "$initrd/modules/"
    echo "/busybox insmod /modules/$(basename "$module")"
  done
  echo '/busybox mount -t ext4 /dev/vda /root && exec /busybox switch_root /root /sbin/init'
} >"$initrd/init"
chmod +x "$initrd/init"
(cd "$initrd" && find . | cpio --quiet -o -H newc) >"$folder/initrd"

echo 'deb [trusted=yes] file:/srv/packages ./' >"$root/etc/apt/sources.list"
echo one >"$root/etc/hostname"
printf '127.0.0.1 localhost one two\n' >"$root/etc/hosts"
: >"$root/etc/resolv.conf"
# Addresses from the block for documentation. The second card is for a second machine, which systemd-nspawn boots.
for card in 1 2; do
  printf '[Match]\nMACAddress=52:54:00:00:00:1%s\n%s\n[Network]\nAddress=192.0.2.1%s/24\nLinkLocalAddressing=no\n' \
    "$card" "$([ "$card" = 1 ] || echo Virtualization=container)" "$card" >"$root/etc/systemd/network/card-$card.network"
done
systemctl --quiet --root "$root" enable systemd-networkd
systemctl --quiet --root "$root" mask {apt-daily,apt-daily-upgrade,e2scrub_all}.timer {e2scrub_reap,serial-getty@ttyS0}.service getty.target

# Root may log in, and so may an ordinary user with sudo.
ssh-keygen -q -t ed25519 -N '' -C '' -f "$folder/key"
chroot "$root" useradd --create-home --shell /bin/bash admin
echo 'admin ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/admin"
install -m 644 "$folder/key.pub" "$root/etc/ssh/authorized_keys"
echo 'AuthorizedKeysFile /etc/ssh/authorized_keys' >"$root/etc/ssh/sshd_config.d/test.conf"

mke2fs -q -t ext4 -d "$root" "$folder/disk" 8G >/dev/null
echo "$recipe" >"$folder/recipe"
