#!/bin/bash
# The guest's entry point: prepare the machine, then run this boot's part of the scenario.
set -u
# shellcheck source=lab/vm/guest/machine.sh
. /lab/machine.sh
# shellcheck source=lab/vm/guest/sessions.sh
. /lab/sessions.sh

create_user() {
  useradd --create-home --uid 1000 --shell /bin/bash --password '*' ops
  echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops
  install -D -m 600 /root/.ssh/id_ed25519.pub ~ops/.ssh/authorized_keys
  install -D /lab/stand-in ~ops/.local/bin/claude
  install -D /dev/null ~ops/.stand-in/network-up
  mkdir -p ~ops/git/{app,site,日本語}/.git ~ops/.config/okaeri
  local trusted
  printf -v trusted '"%s": {"hasTrustDialogAccepted": true},' ~ops/git/*
  echo "{\"projects\": {${trusted%,}}}" >~ops/.claude.json
  chown -R ops: ~ops
  mkdir /var/lab
}

# The guest has no network, but a restore waits for a default route.
pretend_online() {
  ip link add wan type dummy
  ip link set wan up
  ip route add default dev wan
}

# A scenario may define this itself, in place of boot1, boot2 and so on.
each_boot() { "boot$BOOT"; }

run_scenario() {
  # shellcheck source=/dev/null
  . /lab/scenario.sh
  say "== boot $BOOT"
  ((BOOT > 1)) || create_user
  pretend_online
  each_boot
}

# In a subshell, so that a mistake in a scenario ends the run at once.
(run_scenario) || fail "the scenario ended with status $?"
echo '@@ exit 0'
