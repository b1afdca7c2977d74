# shellcheck shell=bash
# The two ways to run from the system manager: `install --system`, and a oneshot unit of one's own.

unit() { basename /etc/systemd/system/multi-user.target.wants/okaeri*.service; }

boot1() {
  install_package
  start_eight
  remember_sessions
  expect_same_pids 'install --system' login 'sudo okaeri install --system'
  expect 'systemd has no complaint about the units' '' \
    "$(systemd-analyze --man=no verify /etc/systemd/system/okaeri*.service 2>&1 || echo "status $?")"
  clean_reboot
}

boot2() {
  expect_all_back 'a reboot under the system unit'
  expect 'nobody is logged in' 0 "$(logins)"
  expect_same_pids 'a restart of the service' systemctl restart "$(unit)"
  expect_same_pids uninstall login 'sudo okaeri uninstall'
  wait_until prints 0 pgrep --count --exact okaeri
  expect 'no unit is left' '' "$(find /etc/systemd/system -name 'okaeri*')"

  cat >/etc/systemd/system/sessions.service <<'UNIT'
[Service]
Type=oneshot
RemainAfterExit=yes
User=ops
ExecStart=/usr/bin/okaeri restore
ExecStop=/usr/bin/okaeri snapshot
SuccessExitStatus=1
KillMode=process

[Install]
WantedBy=multi-user.target
UNIT
  expect_same_pids 'starting a oneshot unit' systemctl enable --quiet --now sessions
  start_by_hand s9:app
  expect_same_pids 'restarting it' systemctl restart sessions
  expect 'its ExecStop adopts a new session' "$(remembered_names) s9" "$(recorded running)"

  # Two sessions cannot come back, so the next restore exits 1.
  remember_sessions
  mv ~ops/git/日本語{,.unmounted}
  # Only now, since ten seconds later it ends the user's manager, and with that tmux.
  must loginctl disable-linger ops
  clean_reboot
}

boot3() {
  must systemctl start sessions
  expect 'the oneshot unit survives a partial restore' 'active 1' \
    "$(systemctl is-active sessions) $(systemctl show --value --property ExecMainStatus sessions)"
  expect 'the other seven are back' "$(grep -v 日本語 /var/lab/sessions)" "$(sessions)"
  mv ~ops/git/日本語{.unmounted,}
  must systemctl restart sessions
  expect_all_back 'a snapshot after a failed restore loses nothing'
}
