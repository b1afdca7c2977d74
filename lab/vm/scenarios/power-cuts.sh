# shellcheck shell=bash
# Type turns and start sessions until the host cuts the power, COUNT times over. What was complete
# more than three seconds before a cut has to be there after it. The stand-in never flushes its
# transcripts, so that rests on the vault. The guest is emulated, so the benchmark times the copy.
#
# The notes are "BOOT CENTISECONDS EVENT NAME [PROMPT]". A boot's last note dates its cut.

cuts=${COUNT:-20}
window=300

note() {
  local uptime
  read -r uptime _ </proc/uptime
  echo "@@ note $BOOT ${uptime/./} $*"
}

# notes EVENT: "AGE NAME [PROMPT]", with the age at the cut that followed.
notes() {
  awk -v event="$1" '
    NR == FNR { if ($2 + 0 > cut[$1]) cut[$1] = $2 + 0; next }
    $3 == event { print cut[$1] - $2, $4, $5 }' /lab/notes /lab/notes
}

# promised EVENT: "NAME [PROMPT]" for what is older than the window, in sessions that are still open.
promised() {
  notes "$1" | awk -v window=$window -v stopped=" $(notes stopped | cut -d ' ' -f 2 | xargs) " '
    $1 > window && !index(stopped, " " $2 " ") { print $2 ($3 ? " " $3 : "") }' | sort
}

# Copies the transcripts as each cut left them, before okaeri can repair them.
keep_evidence() {
  cat >/etc/systemd/system/evidence.service <<'UNIT'
[Unit]
Before=systemd-user-sessions.service

[Service]
Type=oneshot
ExecStart=-/bin/cp -r /home/ops/.claude/projects /run/evidence

[Install]
WantedBy=multi-user.target
UNIT
  must systemctl enable --quiet evidence
}

set_up() {
  local name
  install_package
  keep_evidence
  must login 'okaeri install'
  start_eight
  for name in s{1..8}; do
    note opened "$name"
    note turn "$name" "first-$name"
  done
  sync
}

# "NAME PROMPT" for each turn that a running agent knows of.
known_turns() {
  local name
  for name in $(agents | cut -d ' ' -f 1); do
    take_turn "$name" "probe-$BOOT"
    answer_to "$name" "probe-$BOOT" | sed 's/^seen=\[//; s/\]$//' | tr '|' '\n' | sed "s/^/$name /"
  done | sort
}

restore_is_over() {
  [[ -z $(recorded waiting) && $(agent_count) == "$(agent_pids | wc -w)" ]]
}

verify() {
  local known rescued
  wait_until restore_is_over
  expect 'no session is lost' '' "$(promised opened | comm -23 - <(agents | cut -d ' ' -f 1))"
  expect 'no stopped session is back' '' \
    "$(notes stopped | cut -d ' ' -f 2 | sort | comm -12 - <(agents | cut -d ' ' -f 1))"
  expect 'no conversation is open twice' '' "$(agents | cut -d ' ' -f 3 | sort | uniq -d)"
  known=$(known_turns)
  expect "none of $(promised turn | wc -l) turns is lost" '' \
    "$(promised turn | comm -23 - <(echo "$known"))"

  rescued=$(promised turn | cut -d ' ' -f 2 |
    grep -cvxFf <(grep -rahoP '"content":"\K[^"]+' /run/evidence 2>/dev/null))
  note rescued "$rescued"
  # How much of the window was used: the age of the oldest turn that the last cut took.
  note oldest-lost "$(notes turn | grep " t$((BOOT - 1))-" |
    awk 'NR == FNR { known[$2]; next } !($3 in known) && $1 > age { age = $1 } END { print age + 0 }' \
      <(echo "$known") -)"
}

report() {
  local rescued oldest
  rescued=$(notes rescued | awk '{ sum += $2 } END { print sum + 0 }')
  oldest=$(notes oldest-lost | cut -d ' ' -f 2 | sort -n | tail -n 1)
  say "$cuts power cuts, $(notes opened | wc -l) sessions, $(notes turn | wc -l) turns"
  say "turns that only the vault had: $rescued"
  say "oldest turn lost: $((oldest * 10)) ms before its cut"
  ((rescued > 0)) || fail 'no cut cost a transcript anything, so nothing was shown'
}

type_turn() {
  type_into "$1" "$2"
  until answer_to "$1" "$2" >/dev/null; do sleep 0.05; done
  note turn "$1" "$2"
}

work_until_cut() {
  local names turn
  mapfile -t names < <(agents | cut -d ' ' -f 1)
  if ((${#names[@]} >= 8)); then
    must as_user okaeri stop "${names[-1]}"
    note stopped "${names[-1]}"
    unset 'names[-1]'
  fi
  while sleep 0.1; do note tick; done &
  for ((turn = 1; ; turn++)); do
    type_turn "${names[turn % ${#names[@]}]}" "t$BOOT-$turn"
    if ((turn == 4)); then
      echo '@@ cut 3500 11000'
      # shellcheck disable=SC2046  # a tmux command, of several words
      must as_user env PATH=/home/ops/.local/bin:/usr/bin tmux $(new_session "n$BOOT" app)
      wait_until is_ready "n$BOOT"
      note opened "n$BOOT"
      names+=("n$BOOT")
    fi
  done
}

cut_during_restore() {
  wait_until pgrep --exact claude >/dev/null
  echo '@@ cut 0 2000'
  exec sleep infinity
}

each_boot() {
  if ((BOOT == 1)); then
    set_up
  elif ((BOOT % 5 == 4 && BOOT <= cuts)); then
    cut_during_restore
  else
    verify
  fi
  if ((BOOT > cuts)); then report; else work_until_cut; fi
}
