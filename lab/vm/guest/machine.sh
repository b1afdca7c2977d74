# shellcheck shell=bash
# What a scenario can do to the machine, and how it asserts. The first failure ends the run.

[[ $(</proc/cmdline) =~ lab_count=([0-9]*)\ .*lab_boot=([0-9]+) ]]
export COUNT=${BASH_REMATCH[1]} BOOT=${BASH_REMATCH[2]}
[[ $(</proc/cmdline) =~ lab_patience=([0-9]+) ]]
patience=${BASH_REMATCH[1]}

say() {
  local uptime
  read -r uptime _ </proc/uptime
  echo "[$uptime] $*"
}

fail() {
  say "FAIL $*"
  as_user timeout 20 okaeri status --all
  as_user timeout 20 okaeri log | tail -n 40
  journalctl --no-pager --lines 60 --output short-monotonic
  echo '@@ exit 1'
  exec sleep infinity
} >/dev/ttyS1 2>&1

# expect LABEL WANTED GOT
expect() {
  [[ $2 == "$3" ]] || fail "$1"$'\n'"wanted: $2"$'\n'"got: $3"
  say "ok   $1"
}

must() { "$@" || fail "status $? from: $*"; }

# wait_until COMMAND...: under emulation asking is dear, so it rests three times as long as it took
# to ask, and leaves the processor to what it waits for.
wait_until() {
  local deadline=$((SECONDS + patience)) asked
  until asked=${EPOCHREALTIME/./} && "$@"; do
    ((SECONDS < deadline)) || fail "timed out waiting for: $*"
    sleep "$((3 * (${EPOCHREALTIME/./} - asked) + 100000))e-6"
  done
}

# prints TEXT COMMAND...
prints() { [[ $("${@:2}") == "$1" ]]; }

# login COMMAND: run as the user in a real logind session, through sshd on the loopback.
login() {
  ssh -n -o BatchMode=yes -o StrictHostKeyChecking=accept-new -o LogLevel=ERROR \
    -o KexAlgorithms=curve25519-sha256 ops@127.0.0.1 "bash -lc ${1@Q}"
}

# as_user COMMAND...: run as the user without opening a session.
as_user() {
  setpriv --reuid=ops --regid=ops --init-groups env --ignore-environment HOME=/home/ops USER=ops \
    SHELL=/bin/bash PATH=/usr/bin:/bin LANG=C.UTF-8 XDG_RUNTIME_DIR=/run/user/1000 "$@"
}

# Newer versions of logind also list a session for the user's service manager.
logins() { loginctl list-sessions --no-legend | grep -cv manager; }

# configure TOML
configure() { as_user tee /home/ops/.config/okaeri/config.toml <<<"$1" >/dev/null; }

install_package() { must dpkg --install /lab/okaeri_*.deb >/dev/null; }

clean_reboot() {
  say reboot
  must systemctl reboot
  exec sleep infinity
}

# Whatever has not been flushed is lost.
power_cut() {
  echo '@@ cut 0 0'
  exec sleep infinity
}
