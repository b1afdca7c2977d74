# shellcheck shell=bash
# Starting agents and seeing which are there. What runs is read from the agents' own registry,
# never from okaeri.

# The ready agents, as "NAME DIRECTORY CONVERSATION PID". A power cut leaves registry files
# behind whose pids may be in use again. Under emulation jq takes a second to start, hence the regex.
agents() {
  local pid stat entry fields='"cwd":"([^"]*)".*"sessionId":"([^"]*)".*"status":.*"tmux":"([^:]*)'
  for pid in $(agent_pids); do
    read -ra stat <"/proc/$pid/stat" || continue
    entry=
    read -r entry <"/home/ops/.claude/sessions/$pid.json"
    [[ $entry == *"\"procStart\":\"${stat[21]}\""* && $entry =~ $fields ]] &&
      echo "${BASH_REMATCH[3]} ${BASH_REMATCH[1]} ${BASH_REMATCH[2]} $pid"
  done 2>/dev/null | sort
}

agent_pids() { pgrep --uid ops --exact claude | xargs; }
agent_count() { agents | wc -l; }
is_ready() { agents | grep -q "^$1 "; }
sessions() { agents | cut -d ' ' -f 1-3; }

# The tmux command that starts an agent as its owner would: new_session NAME REPOSITORY.
new_session() { echo "new-session -d -s $1 -c /home/ops/git/$2 claude --remote-control $1"; }

# start_by_hand NAME:REPOSITORY...: start agents from a login, and give each a turn.
start_by_hand() {
  local session command='tmux start-server'
  for session; do command+=" \; $(new_session "${session%:*}" "${session#*:}")"; done
  must login "$command"
  for session; do wait_until is_ready "${session%:*}"; done
  for session; do take_turn "${session%:*}" "first-${session%:*}"; done
}

start_eight() { start_by_hand s{1,2,3}:app s{4,5,6}:site s{7,8}:日本語; }

type_into() { must as_user tmux send-keys -t "=$1:" "$2" Enter; }

# The stand-in answers with every prompt of its conversation: "turns=2 seen=[apple|banana]".
answer_to() { as_user tmux capture-pane -p -J -S - -t "=$1:" | grep -oE "seen=\[(.*\|)?$2\]"; }

take_turn() {
  type_into "$1" "$2"
  wait_until answer_to "$1" "$2" >/dev/null
}

# The names that okaeri has on record in a state.
recorded() {
  as_user okaeri status --all --json |
    jq --raw-output --arg state "$1" '[.sessions[] | select(.state == $state).name] | sort | join(" ")'
}

remember_sessions() {
  sessions >/var/lab/sessions
  sync /var/lab/sessions /var/lab
}

remembered_names() { cut -d ' ' -f 1 /var/lab/sessions | xargs; }

# Exactly the remembered sessions run, each with its name, directory, conversation and history.
expect_all_back() {
  local name count
  count=$(wc -l </var/lab/sessions)
  wait_until prints "$count" agent_count
  wait_until prints "$(remembered_names)" recorded running
  expect "$1: $count of $count" "$(</var/lab/sessions)" "$(sessions)"
  expect 'nothing else runs or is still to come' "$count" "$(agent_pids | wc -w)$(recorded waiting)"
  for name in $(remembered_names); do
    take_turn "$name" "at-$BOOT-$SECONDS"
    [[ $(answer_to "$name" 'at-.*') == "seen=[first-$name|"* ]] || fail "$name lost its history"
  done
}

# expect_same_pids LABEL COMMAND...
expect_same_pids() {
  local before
  before=$(agent_pids)
  [[ $before ]] || fail "no agent runs before: $1"
  must "${@:2}"
  expect "$1 changes no pid" "$before" "$(agent_pids)"
}
