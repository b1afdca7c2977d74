# shellcheck shell=bash
# A new user who has only the README. What is typed here is taken from it, or from okaeri's advice.

topic=http://127.0.0.1:8080/a-topic-nobody-can-guess

# readme START: the README's line that starts so, less its comment.
readme() {
  grep --max-count 1 "^$1" /lab/README.md | sed 's/ *#.*//' | grep . || fail "the README has no $1"
}

follow() {
  local command
  command=$(readme "$1")
  say "\$ $command"
  must login "cd /lab && $command"
}

# It starts later than okaeri, as a server across a network that is slow to come up would.
start_ntfy() {
  must systemd-run --quiet /lab/ntfy serve --listen-http 127.0.0.1:8080
  wait_until curl --silent --fail --output /dev/null "$topic/json?poll=1"
}

messages() { curl --silent "$topic/json?poll=1" | jq --raw-output '.title, .message'; }
message_count() { curl --silent "$topic/json?poll=1" | wc -l; }

boot1() {
  local advice
  # Without polkit, as on a minimal server, a user cannot turn lingering on.
  must systemctl mask --quiet --now polkit
  follow 'sudo apt install'
  start_by_hand blog:site
  login "$(readme 'okaeri install')"
  expect 'install says that something is left to do' 1 $?
  follow 'okaeri start'
  local started
  started=$(agents | grep -o '^app-[^ ]*')
  take_turn "$started" "first-$started"
  remember_sessions

  advice=$(login "$(readme 'okaeri check')")
  expect 'check holds the reboot back' 1 $?
  echo "$advice"
  must login "$(sed -n 's/^ *fix: //p' <<<"$advice")"

  start_ntfy
  configure "$(readme '\[notify]'; readme ntfy | sed 's|https://[^/]*|http://127.0.0.1:8080|')"
  must login 'okaeri notify'
  expect 'the test message arrives' 1 "$(message_count)"

  # The reboot comes during a turn, and has to wait for its end.
  type_into blog SLOW
  wait_until grep -q '"status":"busy"' ~ops/.claude/sessions/*.json
  (sleep 20 && touch ~ops/.stand-in/release && sync) &
  login "$(readme 'okaeri check')"
  (($? != 1 && $? != 2)) || fail 'check still objects' # ssh itself may be cut off by the reboot
  exec sleep infinity
}

boot2() {
  expect_all_back 'a reboot after check'
  must test -e ~ops/.stand-in/release
  say 'ok   the reboot waited for the turn'
  start_ntfy
  wait_until prints 1 message_count
  messages
  [[ $(messages) == *'2 of 2 sessions are back'* ]] || fail 'the message does not count the sessions'
  follow 'okaeri  '
}
