#!/usr/bin/env bash
# Build a minimal Debian guest as OUT/{root.img,vmlinuz,initrd.img}, from the mirrors
# that this host's apt uses. Needs root.
set -euo pipefail
(($# == 2)) || { echo "usage: build-image.sh RELEASE OUT" >&2; exit 2; }
release=$1 out=$2
mkdir -p "$out"

# shellcheck disable=SC2016  # $(...) is apt's own template syntax
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Created-By: Packages' 'Label: Debian' | sed -n 1p)
[[ $mirror ]] || { echo "apt knows no Debian mirror; run apt-get update" >&2; exit 1; }

# The initrd gets only what mounts a virtio disk: a small one boots faster under emulation.
# shellcheck disable=SC2016  # "$1" is the chroot, expanded by mmdebstrap
mmdebstrap --quiet --variant=apt --format=directory \
  --include=systemd,systemd-sysv,udev,dbus,dbus-user-session,libpam-systemd,polkitd,sudo,login \
  --include=tmux,curl,jq,procps,iproute2,openssh-server,openssh-client \
  --include=linux-image-cloud-amd64,zstd \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --dpkgopt=force-unsafe-io \
  --setup-hook='mkdir -p "$1/etc/initramfs-tools/conf.d"
    printf "MODULES=list\nRESUME=none\n" >"$1/etc/initramfs-tools/conf.d/lab"' \
  --customize-hook='printf "virtio_pci\nvirtio_blk\n" >>"$1/etc/initramfs-tools/modules"
    chroot "$1" update-initramfs -u' \
  --customize-hook='chroot "$1" sh -ec "
    install -d -m 700 /root/.ssh
    ssh-keygen -q -t ed25519 -N \"\" -f /root/.ssh/id_ed25519
    echo lab >/etc/hostname
    echo 127.0.0.1 localhost lab >/etc/hosts
    echo LANG=C.UTF-8 >/etc/default/locale
    echo /dev/vda / ext4 defaults 0 0 >/etc/fstab
    rm -f /etc/resolv.conf
    mkdir /lab
    systemd-machine-id-setup
    systemctl mask getty.target serial-getty@.service apt-daily.timer \
      apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer \
      e2scrub_reap.service fstrim.timer"' \
  "$release" "$out/rootfs" "$mirror"

mv "$out"/rootfs/boot/vmlinuz-* "$out/vmlinuz"
mv "$out"/rootfs/boot/initrd.img-* "$out/initrd.img"

units=$out/rootfs/etc/systemd/system
cat >"$units/lab.service" <<'UNIT'
[Unit]
Description=Run this boot's part of the scenario on the second disk
After=ssh.service systemd-logind.service systemd-user-sessions.service

[Service]
ExecStart=/bin/sh -c 'exec >/dev/ttyS1 2>&1; mount -o ro /dev/vdb /lab && exec bash /lab/main.sh'
UNIT
ln -s ../lab.service "$units/multi-user.target.wants/"

# Runs once every process is dead, which tells the host a clean shutdown from a crash.
install -D /dev/stdin "$out/rootfs/usr/lib/systemd/system-shutdown/lab" <<'HOOK'
#!/bin/sh
echo '@@ halted' >/dev/ttyS1
HOOK

mkfs.ext4 -q -E lazy_itable_init=0 -d "$out/rootfs" "$out/root.img" 1500M
rm -rf --one-file-system "$out/rootfs"
