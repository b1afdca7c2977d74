#!/usr/bin/env bash
# Boot a fresh copy of IMAGE again and again until SCENARIO ends, and exit with its status.
# The guest sees guest/, the scenario and each FILE under /lab. It steers this script with
# lines on its second serial port:
#   @@ halted       it has shut down cleanly; boot it again
#   @@ cut MIN MAX  cut the power after a random number of milliseconds in that range
#   @@ exit STATUS  the scenario is over
#   @@ note TEXT    keep this where no power cut reaches: the next boots find it in /lab/notes
set -euo pipefail
(($# >= 3)) || { echo "usage: run.sh QEMU IMAGE SCENARIO [FILE...]" >&2; exit 2; }
qemu=$1 image=$2 scenario=$3
shift 3
boot_timeout=${OKAERI_BOOT_TIMEOUT:-600}
read -ra hardware <<<"${OKAERI_HARDWARE:--m 1024}"
RANDOM=${OKAERI_SEED:-1}

work=$(mktemp -d)
guest=
trap '[[ -z $guest ]] || kill -KILL "$guest"; rm -rf "$work"' EXIT
mkdir -m 755 "$work/lab"
cp "$(dirname "$0")"/guest/* "$@" "$work/lab/"
cp "$scenario" "$work/lab/scenario.sh"
: >"$work/lab/notes"
chmod -R a+rX "$work/lab"
cp --sparse=always "$image/root.img" "$work/root.img"
mkfifo "$work/serial"

# Some virtual hosts have a /dev/kvm that cannot run a guest, so ask the processor too.
accelerator=(-accel tcg)
if [[ -w /dev/kvm ]] && grep -qwE 'vmx|svm' /proc/cpuinfo; then
  accelerator=(-accel kvm -accel tcg)
fi

kernel_options="root=/dev/vda rw console=ttyS0 quiet panic=-1 mitigations=off no_timer_check"
kernel_options+=" cryptomgr.notests fsck.mode=skip lab_patience=$((boot_timeout * 2 / 5))"
kernel_options+=" lab_count=${OKAERI_COUNT:-}"
for unit in systemd-{udev-trigger,udevd,random-seed,binfmt}.service kmod-static-nodes.service \
  modprobe@.service {dev-{hugepages,mqueue},sys-kernel-{config,debug,tracing},sys-fs-fuse-connections}.mount; do
  kernel_options+=" systemd.mask=$unit" # slow under emulation, and not needed
done

# cache=unsafe only spares the host's disk: a write that the guest has flushed is in the
# host's page cache, and outlives QEMU all the same.
power_on() {
  rm -f "$work/lab.img"
  mkfs.ext4 -q -O ^has_journal -d "$work/lab" "$work/lab.img" 900M >/dev/null
  "$qemu" "${accelerator[@]}" -smp 1 "${hardware[@]}" -nic none -nodefaults -display none -no-reboot \
    -kernel "$image/vmlinuz" -initrd "$image/initrd.img" -append "$kernel_options lab_boot=$boot" \
    -drive "file=$work/root.img,format=raw,if=virtio,cache=unsafe" \
    -drive "file=$work/lab.img,format=raw,if=virtio,readonly=on" \
    -serial "file:$work/console" -serial file:/dev/stdout </dev/null >"$work/serial" &
  guest=$!
  disown "$guest" # or bash reports each power cut as a killed job
}

cut_power_after() {
  (sleep "$(($1 / 1000)).$(printf %03d $(($1 % 1000)))" && kill -KILL "$guest") &
}

# Follows one boot to its end, and leaves in $ending how it ended.
follow() {
  local line first second left status
  ending=
  while true; do
    left=$((started + boot_timeout - SECONDS))
    status=0
    IFS= read -r -t $((left > 0 ? left : 1)) line || status=$?
    if ((status == 1)); then break; fi # QEMU is gone
    if ((status > 1 || left <= 0)); then
      ending=
      kill -KILL "$guest"
      break
    fi
    line=${line%$'\r'}
    case $line in
      '@@ note '*) echo "${line#@@ note }" >>"$work/lab/notes" ;;
      '@@ halted') ending=${ending:-reboot} ;;
      '@@ cut '*)
        read -r _ _ first second <<<"$line"
        ending='power cut'
        cut_power_after $((first + RANDOM % (second - first + 1)))
        ;;
      '@@ exit '*)
        ending=${line#@@ }
        kill -KILL "$guest"
        ;;
      *) echo "$line" ;;
    esac
  done <"$work/serial"
  guest=
}

for ((boot = 1; ; boot++)); do
  started=$SECONDS
  power_on
  follow
  echo "-- boot $boot: ${ending:-crashed or timed out} after $((SECONDS - started)) s"
  case $ending in
    exit*) exit "${ending#exit }" ;;
    '')
      tail -n 40 "$work/console" >&2
      exit 1
      ;;
  esac
done
