# shellcheck shell=bash
# Eight sessions under `okaeri install`, through reboots, a power cut and a logout.

grace=5

service() { as_user systemctl --user "$@" okaeri; }
watcher_pid() { service show --value --property MainPID; }
watcher_is_other_than() { service --quiet is-active && [[ $(watcher_pid) != "$1" ]]; }

# replacing_watcher COMMAND...: returns once a new watcher has taken over.
replacing_watcher() {
  local old
  old=$(watcher_pid)
  must "$@"
  wait_until watcher_is_other_than "$old"
}

boot1() {
  install_package
  configure "watch.close_after = $grace"
  start_eight
  remember_sessions
  expect_same_pids install login 'okaeri install'
  expect 'systemd has no complaint about the unit' '' \
    "$(as_user systemd-analyze --user --man=no verify okaeri.service 2>&1 || echo "status $?")"

  # A slow shutdown: s8 dies alone, well after the rest, and the watcher outlives it by more than
  # the grace period. Only the state of the system tells that from a deliberate close.
  install -D /dev/stdin ~ops/.stand-in/s8/slow-exit <<<12
  must systemd-run --quiet --unit slow --remain-after-exit --property After=user@1000.service \
    --property "ExecStop=/bin/sleep $((12 + 2 * grace))" true
  clean_reboot
}

boot2() {
  rm -r ~ops/.stand-in/s8
  expect_all_back 'a slow reboot, with tmux started from a login'
  expect 'nobody is logged in' 0 "$(logins)"

  expect_same_pids 'a restart of the service' replacing_watcher service restart
  expect_same_pids 'killing the service' replacing_watcher service kill --signal KILL
  expect_same_pids 'an upgrade of the package' install_package
  # The watcher that is still running has to start agents although its binary was replaced.
  local pid
  pid=$(agents | awk '$1 == "s1" { print $4 }')
  must kill -KILL "$pid"
  wait_until test ! -e "/proc/$pid"
  expect_all_back 'a crash after the upgrade'

  expect_same_pids uninstall login 'okaeri uninstall'
  expect 'the service is gone' 'not-found 0' "$(service show --value --property LoadState) $(watcher_pid)"
  expect_same_pids 'a second install' login 'okaeri install'
  clean_reboot
}

boot3() {
  local name
  expect_all_back 'a second reboot'
  type_into s1 /exit
  wait_until prints 's1' recorded closed
  must as_user okaeri stop s4
  must as_user tmux kill-session -t =s7
  wait_until prints 's1 s4 s7' recorded closed
  start_by_hand n1:app n4:site n7:日本語
  remember_sessions
  for name in n1 n4 n7; do
    wait_until grep -rqF "seen=[first-$name]" /home/ops/.local/state/okaeri/vault
  done
  sleep 3 # for the copies to be synced
  power_cut
}

boot4() {
  expect_all_back 'a power cut after three were replaced'
  expect 'the three stay closed' 's1 s4 s7' "$(recorded closed)"

  echo KillUserProcesses=yes >>/etc/systemd/logind.conf
  must systemctl restart systemd-logind
  must as_user tmux kill-server
  wait_until prints "$(remembered_names)" recorded waiting
  # This server belongs to the login, so the logout takes it along, with all that is restored in it.
  must login 'tmux new-session -d -s shell && okaeri restore'
  wait_until prints '' agent_pids
  sleep $((2 * grace))
  expect 'a logout that kills tmux closes no record' "$(remembered_names)" "$(recorded waiting)"

  must login 'okaeri restore'
  wait_until prints 0 logins
  expect_all_back 'a server that okaeri started outlives the logout'
}
