//! What the user does.

use okaeri_lab::{is_alive, wait_until};

use crate::launches::{self, Limit, PLAIN, WAYS};
use crate::session::{SUMMARY, Session};
use crate::walk::Walk;

const SESSIONS: usize = 3;

/// An action, with its name, its weight, and the test of whether a session is in a state for it.
struct Action(&'static str, usize, fn(&Session) -> bool, fn(&mut Walk, usize));

const ACTIONS: &[Action] = &[
    Action("prompt", 4, |_| true, |walk, index| walk.sessions[index].prompt()),
    Action("shift-tab", 5, |_| true, shift_tab),
    Action("/clear", 2, |session| !session.history.is_empty(), clear),
    Action("/compact", 2, ends_in_two_prompts, compact),
    Action("/rewind", 2, ends_in_two_prompts, rewind),
    Action("/branch", 2, is_plainly_open, branch),
    Action("/resume", 3, |session| !session.earlier.is_empty() && !session.is_in_worker(), resume),
    Action("/cd", 2, |session| !session.is_in_worker(), change_directory),
    Action("/model", 2, is_plainly_open, change_model),
    Action(
        "/add-dir",
        2,
        |session| is_plainly_open(session) && session.added_directory.is_none(),
        add_directory,
    ),
    Action("change .envrc", 4, |session| session.way.has_envrc, change_envrc),
    Action("split", 2, |session| session.pane.format("#{window_panes}") == "1", split),
    Action("fork", 2, is_plainly_open, fork),
    Action("← and Esc", 1, can_have_worker, |walk, index| {
        walk.sessions[index].pane.move_to_worker();
    }),
    Action("←", 1, can_have_worker, |walk, index| {
        walk.sessions[index].pane.open_agents_view();
    }),
    Action("cancelled /exit", 2, can_schedule, cancel_exit),
    Action("second pane, /exit", 2, is_plainly_open, |walk, index| {
        let name = open_second_pane(walk, index);
        quit(walk, &name);
    }),
];

/// Whether the pane's own process holds the conversation, and has written turns of it.
pub fn is_plainly_open(session: &Session) -> bool {
    !session.history.is_empty()
        && !session.is_in_worker()
        && session.pane.holder().transcript().is_some()
}

/// As root, a worker may bypass permissions only if its daemon happens to have `IS_SANDBOX`.
fn can_have_worker(session: &Session) -> bool {
    is_plainly_open(session) && session.way.name != "bypass"
}

fn ends_in_two_prompts(session: &Session) -> bool {
    session.history.iter().rev().take_while(|word| *word != SUMMARY).count() >= 2
}

fn can_schedule(session: &Session) -> bool {
    !session.is_in_worker() && session.way.name != "okaeri start"
}

/// Does one thing in one session.
pub fn act(walk: &mut Walk) {
    let index = walk.rng.usize(..walk.sessions.len());
    let session = &walk.sessions[index];
    session.show_prompt();
    let possible = ACTIONS.iter().filter(|Action(_, _, is_possible, _)| is_possible(session));
    let tickets: Vec<_> =
        possible.flat_map(|action| std::iter::repeat_n(action, action.1)).collect();
    let Action(name, _, _, run) = tickets[walk.rng.usize(..tickets.len())];
    walk.note(&session.name.clone(), name);
    run(walk, index);
}

/// Now and then ends the oldest session, and starts as many as are missing.
pub fn renew_sessions(walk: &mut Walk) {
    while walk.sessions.len() > SESSIONS
        || (walk.sessions.len() == SESSIONS && walk.rng.u8(..4) == 0)
    {
        let session = walk.sessions.remove(0);
        walk.note(&session.name, "okaeri stop");
        remove(walk, &session.name);
    }
    while walk.sessions.len() < SESSIONS {
        if walk.ways_left.is_empty() {
            walk.ways_left = WAYS.iter().collect();
            walk.rng.shuffle(&mut walk.ways_left);
        }
        let way = walk.ways_left.pop().expect("there are ways");
        let name = walk.new_name();
        walk.note(&name, &format!("launch: {}", way.name));
        let pane = way.launch(walk.sandbox, &name);
        let mut session = Session::new(walk.sandbox, name, way, pane);
        session.prompt();
        if walk.rng.bool() {
            session.prompt();
        }
        walk.sessions.push(session);
    }
}

/// Ends a session for good, whatever state it is in.
pub fn remove(walk: &Walk, name: &str) {
    walk.sandbox.okaeri(&["stop", name]);
    let _ = walk.sandbox.tmux().try_run(&["kill-session", "-t", &format!("={name}:")]);
}

fn shift_tab(walk: &mut Walk, index: usize) {
    let session = &mut walk.sessions[index];
    for _ in 0..walk.rng.usize(1..=3) {
        session.pane.next_mode();
    }
    session.changed_on_screen = true;
}

/// Leaves the conversation by a command, and keeps it for a later `/resume`.
fn leave_by(session: &mut Session, command: &str) {
    let holder = session.pane.holder();
    if !session.history.is_empty() && holder.transcript().is_some() && !session.is_in_worker() {
        session.earlier.push((holder.conversation(), session.history.clone()));
    }
    session.pane.switch_conversation(command);
    session.note_new_context();
    // A conversation may bring a mode of its own.
    session.changed_on_screen = true;
}

fn clear(walk: &mut Walk, index: usize) {
    leave_by(&mut walk.sessions[index], "/clear");
    walk.sessions[index].history.clear();
}

fn branch(walk: &mut Walk, index: usize) {
    leave_by(&mut walk.sessions[index], "/branch");
    walk.sessions[index].pane.wait_for_text("Branched");
}

fn resume(walk: &mut Walk, index: usize) {
    let session = &mut walk.sessions[index];
    let (id, history) = session.earlier.remove(walk.rng.usize(..session.earlier.len()));
    leave_by(session, &format!("/resume {id}"));
    // Its mode is drawn with its turns, a moment after the registry has its id.
    let left = session.history.last().filter(|word| !history.contains(word));
    let wanted = history.last().filter(|word| *word != SUMMARY).map_or("ompact", |word| word);
    wait_until("the other conversation's turns", || {
        let screen = session.pane.screen();
        screen.contains(wanted) && left.is_none_or(|word| !screen.contains(&format!("❯ {word}")))
    });
    session.history = history;
}

fn compact(walk: &mut Walk, index: usize) {
    let session = &mut walk.sessions[index];
    let summaries = || {
        let text = session.pane.holder().transcript().map(|path| walk.sandbox.read(path));
        text.unwrap_or_default().matches("\"isCompactSummary\":true").count()
    };
    let before = summaries();
    session.pane.type_line("/compact");
    wait_until("the summary", || {
        summaries() > before && session.pane.holder().entry["status"] != "busy"
    });
    // A worker turns this tool on after a summary, and a resume by hand keeps it too.
    session.worker_tools.extend(session.is_in_worker().then(|| "EnterWorktree".into()));
    session.history = vec![SUMMARY.into()];
    session.note_new_context();
}

/// Claude Code writes a rewind down only with the next prompt, so one follows.
fn rewind(walk: &mut Walk, index: usize) {
    let session = &mut walk.sessions[index];
    let pane = &session.pane;
    let word = session.history.pop().expect("there is a prompt to withdraw");
    pane.type_line("/rewind");
    pane.wait_for_text("(current)");
    // What follows the last marker: the chosen entry of the list, or the text in the box.
    let chosen = || {
        let screen = pane.screen();
        let marked = screen.rsplit('❯').next().unwrap_or_default();
        marked.lines().next().unwrap_or_default().trim().to_owned()
    };
    // Commands are in the list too, and a key that is slow to show is pressed twice.
    let mut key = "Up";
    loop {
        let before = chosen();
        if before.starts_with(&word) {
            break;
        }
        if session.history.iter().any(|earlier| before.starts_with(earlier)) {
            key = "Down";
        } else if before.contains("(current)") {
            key = "Up";
        }
        let list = || pane.screen().split('❯').next_back().map(str::to_owned);
        let shown = list();
        pane.press_until(key, || list() != shown);
    }
    pane.press_until("Enter", || pane.screen().contains("Restore conversation"));
    pane.press_until("Enter", || !pane.screen().contains("Restore conversation"));
    // The withdrawn prompt is put back in the box.
    let is_in_box = || chosen().starts_with(&word);
    wait_until("the withdrawn prompt", is_in_box);
    pane.press_until("C-u", || !is_in_box());
    session.changed_on_screen = true;
    session.prompt();
}

fn change_directory(walk: &mut Walk, index: usize) {
    let session = &mut walk.sessions[index];
    // `/resume` finds only the conversations of the present directory.
    session.earlier.clear();
    let cwd = session.pane.holder().cwd;
    let target = match cwd.parent() {
        Some(parent) if cwd.ends_with("inner") => parent.to_owned(),
        _ => walk.sandbox.project(cwd.join("inner")),
    };
    let had_transcript = session.pane.holder().transcript();
    session.pane.type_line(&format!("/cd {}", target.display()));
    wait_until("the move", || {
        let holder = session.pane.holder();
        holder.entry["cwd"].as_str() == target.to_str()
            && (had_transcript.is_none() || holder.transcript() != had_transcript)
    });
}

fn change_model(walk: &mut Walk, index: usize) {
    let session = &mut walk.sessions[index];
    let others: Vec<_> =
        ["opus", "sonnet", "haiku"].into_iter().filter(|model| *model != session.model).collect();
    session.model = others[walk.rng.usize(..others.len())].into();
    session.pane.set_model(&session.model);
    // Each model has tools of its own, and may not have the mode that the session was in.
    session.forget_request();
    session.changed_on_screen = true;
}

fn add_directory(walk: &mut Walk, index: usize) {
    let session = &mut walk.sessions[index];
    let directory = walk.sandbox.project(format!("library-{}", session.name));
    session.pane.add_directory(&directory);
    session.added_directory = Some(directory);
}

fn change_envrc(walk: &mut Walk, index: usize) {
    let name = &walk.sessions[index].name;
    // A value that changes before okaeri has looked at the shell counts as set by hand.
    walk.sandbox
        .wait_for_record(name, |record| record["launch"]["variables"]["stage"] == "sourced");
    launches::write_envrc(walk.sandbox, &walk.sandbox.project(name), walk.rng.usize(..9));
}

/// Opens a pane beside the agent's, whose program has a password among its arguments.
fn split(walk: &mut Walk, index: usize) {
    let session = &mut walk.sessions[index];
    let how = ["split-window", "-h", "-l", "20", "-t", &session.pane.id];
    session.pane.tmux.new_pane(
        &how,
        walk.sandbox.home(),
        &["perl", "-e", "sleep", launches::MARKED],
    );
    session.changed_on_screen = true;
}

/// Starts a fork as a session of its own, and leaves it without a prompt.
fn fork(walk: &mut Walk, index: usize) {
    let name = walk.new_name();
    let parent = &walk.sessions[index];
    let line =
        format!("claude --resume {} --fork-session --model opus", parent.pane.conversation());
    let pane = launches::type_in_shell(walk.sandbox, &name, &walk.sandbox.project(&name), &line);
    let mut session = Session::new(walk.sandbox, name, &PLAIN, pane);
    session.history = parent.history.clone();
    (session.is_fork, session.model) = (true, "opus".into());
    walk.sessions.push(session);
}

/// `/exit` asks before it ends a scheduled task.
fn cancel_exit(walk: &mut Walk, index: usize) {
    let session = &mut walk.sessions[index];
    // These modes would have the server check the tool call, which the mock cannot.
    if matches!(session.pane.mode(), "auto" | "plan") {
        session.pane.switch_to_mode("default");
        session.changed_on_screen = true;
    }
    session.prompt_with(r#"TOOL CronCreate {"cron":"7 3 1 1 *","prompt":"x"}"#);
    session.pane.cancel_exit();
}

/// Opens a session's conversation once more, and returns the name of that tmux session.
pub fn open_second_pane(walk: &mut Walk, index: usize) -> String {
    let name = walk.new_name();
    let first = &walk.sessions[index].pane;
    let mode = if first.mode() == "bypassPermissions" { "auto" } else { first.mode() };
    let line = format!("claude --resume {} --permission-mode {mode}", first.conversation());
    launches::type_in_shell(walk.sandbox, &name, &first.holder().cwd, &line).mode();
    name
}

fn quit(walk: &Walk, name: &str) {
    let pane = walk.sandbox.pane(name);
    let pid = pane.agent().pid;
    pane.type_line("/exit");
    let asks = || pane.screen().contains("when you exit");
    wait_until("the agent to quit or ask", || !is_alive(pid) || asks());
    if asks() {
        pane.press_until("Enter", || !is_alive(pid) || !asks());
    }
    wait_until("the agent to quit", || !is_alive(pid));
    remove(walk, name);
}

/// Whether okaeri is expected to bring the session back at all.
pub fn can_return(session: &Session) -> bool {
    !matches!(session.way.limit, Limit::Refused(_))
}
