# shellcheck shell=bash
# The real Claude Code of an ordinary user, started over ssh under the last release of okaeri:
# through a reboot, a package upgrade and a power cut. What it remembers is read off its screen,
# where the mock API lists the prompts that it was sent.

names=(api blog)
key=made-up-key-for-the-mock-api

# The agent's registry file has its keys in another order than the stand-in's.
agents() {
  local pid stat
  for pid in $(agent_pids); do
    read -ra stat <"/proc/$pid/stat" || continue
    jq --raw-output --arg start "${stat[21]}" \
      'select(.procStart == $start and .status) | "\(.tmux | split(":")[0]) \(.cwd) \(.sessionId) \(.pid)"' \
      "/home/ops/.claude/sessions/$pid.json"
  done 2>/dev/null | sort
}

new_session() {
  echo "new-session -d -x 200 -y 50 -s $1 -c /home/ops/git/$2 claude --dangerously-skip-permissions --remote-control $1"
}

shows() { as_user tmux capture-pane -p -J -t "=$1:" | grep -qF "$2"; }

# Enter follows the echo, or the agent takes it for part of a paste.
type_into() {
  wait_until shows "$1" 'bypass permissions on'
  must as_user tmux send-keys -t "=$1:" -l "$2"
  wait_until shows "$1" "$2"
  must as_user tmux send-keys -t "=$1:" Enter
}

start_mock_api() { must systemd-run --quiet --unit mock-api /lab/mock-api 127.0.0.1:8099; }

# The key is in the profile, so it has to come back from the login shell.
set_up_claude() {
  ln -sf /lab/claude ~ops/.local/bin/claude
  cat >>~ops/.profile <<PROFILE
export ANTHROPIC_BASE_URL=http://127.0.0.1:8099 ANTHROPIC_API_KEY=$key
export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
PROFILE
  local state
  state=$(jq --arg key "${key: -20}" \
    '.hasCompletedOnboarding = true | .customApiKeyResponses.approved = [$key]' ~ops/.claude.json)
  echo "$state" >~ops/.claude.json
  must as_user install -D -m 600 /dev/null ~ops/.claude/settings.json
  echo '{"skipDangerousModePermissionPrompt": true}' >~ops/.claude/settings.json
  configure 'restore.timeout = "10m"'
}

is_copied() { grep -rqF "$1]" ~ops/.local/state/okaeri/vault; }
watcher_program() { readlink "/proc/$(as_user systemctl --user show --value --property MainPID okaeri)/exe"; }

# expect_same_sessions LABEL
expect_same_sessions() {
  local name pid
  expect_all_back "$1"
  while read -r name _ _ pid; do
    [[ $(tr '\0' ' ' <"/proc/$pid/cmdline") == *"--remote-control $name"* ]] ||
      fail "$name lost --remote-control"
    expect "$name is the user's" ops "$(stat --format %U "/proc/$pid")"
    must shows "$name" 'bypass permissions on'
  done < <(agents)
}

boot1() {
  start_mock_api
  set_up_claude
  must dpkg --install /lab/last-release.deb >/dev/null
  must login 'okaeri install'
  start_by_hand api:app blog:site
  wait_until prints "${names[*]}" recorded running
  remember_sessions
  clean_reboot
}

boot2() {
  start_mock_api
  expect_same_sessions 'a reboot under the last release'

  # Nobody runs okaeri after the upgrade but this scenario's `status`.
  expect_same_pids 'an upgrade of the package' install_package
  local pid name
  pid=$(agents | awk '$1 == "api" { print $4 }')
  must kill -KILL "$pid"
  wait_until test ! -e "/proc/$pid"
  expect_same_sessions 'a crash after the upgrade'
  wait_until prints /usr/bin/okaeri watcher_program
  say 'ok   the watcher is the new one'

  for name in "${names[@]}"; do take_turn "$name" "last-$name"; done
  for name in "${names[@]}"; do wait_until is_copied "last-$name"; done
  sleep 1 # all that a power cut may cost
  power_cut
}

boot3() {
  start_mock_api
  expect_same_sessions 'a power cut'
  local name
  for name in "${names[@]}"; do
    [[ $(answer_to "$name" 'at-3.*') == *"|last-$name|"* ]] || fail "$name lost its last turn"
  done
  say 'ok   the turns just before the cut are there'
  must login 'okaeri check'
}
