#!/usr/bin/env bash
# Unpack Debian's QEMU into OUT, to be run as OUT/qemu. It is not installed, because apt
# would remove a backported qemu-utils to make room for it.
set -euo pipefail
out=${1:?usage: unpack-qemu.sh OUT}
mkdir -p "$out/debs"
cd "$out/debs"

# What apt would have to add to this host, which leaves out the libraries it has already.
mapfile -t packages < <(
  apt-get --simulate install --no-install-recommends qemu-system-x86 | awk '$1 == "Inst" { print $2 }'
)
apt-get -qq -o APT::Sandbox::User=root download "${packages[@]}"
for deb in *.deb; do dpkg-deb --extract "$deb" ..; done
cd ..
rm -r debs

cat >qemu <<'WRAPPER'
#!/bin/sh
root=$(dirname "$0")
export LD_LIBRARY_PATH="$root/usr/lib/x86_64-linux-gnu:$root/lib/x86_64-linux-gnu"
export QEMU_MODULE_DIR="$root/usr/lib/x86_64-linux-gnu/qemu"
exec "$root/usr/bin/qemu-system-x86_64" -L "$root/usr/share/qemu" -L "$root/usr/share/seabios" "$@"
WRAPPER
chmod +x qemu
