//! What happens to the sessions, and the checks after each return.

use std::collections::HashSet;

use jiff::Timestamp;
use okaeri_lab::{Signal, Value, wait_for, wait_until};

use crate::actions;
use crate::compare::{self, Observed};
use crate::launches::Limit;
use crate::walk::Walk;

/// More would make the watcher wait between revivals, and then give up.
const MOST_KILLS: usize = 2;

/// Ends one session or all of them, has okaeri bring them back, and checks each.
pub fn interrupt(walk: &mut Walk) {
    let index = walk.rng.usize(..walk.sessions.len());
    let session = &walk.sessions[index];
    // okaeri does not park or restart what it could not start again.
    let can_return = actions::can_return(session);
    match walk.rng.usize(..12) {
        0 | 1 if can_return && session.kills < MOST_KILLS => kill(walk, index),
        2 | 3 if can_return => by_command(walk, index, "park and wake", &["park", "wake"]),
        4 if can_return => by_command(walk, index, "restart", &["restart"]),
        5..=7 => boot(walk, index, "power cut"),
        8 if can_return => hold(walk, index),
        9 if can_return => cut_restart(walk, index),
        _ => boot(walk, index, "tidy boot"),
    }
    assert_nothing_extra(walk);
}

/// Looks at a session, and leaves it on the screen that it was on.
fn observe(walk: &Walk, index: usize) -> Observed {
    let session = &walk.sessions[index];
    let in_list = session.pane.try_mode().is_none() && session.is_in_worker();
    session.show_prompt();
    let observed = compare::observe(session, session.pane.mode());
    if in_list {
        session.pane.open_agents_view();
    }
    observed
}

/// Stands for the few seconds that the watcher may take to see what is only on a screen. What is
/// in the files that a crash leaves behind, okaeri has to find by itself.
fn let_okaeri_see_the_screens(walk: &mut Walk) {
    if walk.sessions.iter().any(|session| session.changed_on_screen) {
        // Of a prompt and a footer from the same second, okaeri takes the narrower mode.
        let second = Timestamp::now().as_second();
        wait_until("the next second", || Timestamp::now().as_second() > second);
        walk.sandbox.snapshot();
    }
    for session in &mut walk.sessions {
        session.changed_on_screen = false;
    }
}

/// Now and then the end comes in the middle of a turn.
fn perhaps_begin_turn(walk: &mut Walk, index: usize) {
    if walk.rng.u8(..4) == 0 && !walk.sessions[index].is_in_worker() {
        walk.note(&walk.sessions[index].name.clone(), "a turn is running");
        walk.sessions[index].begin_endless_turn();
    }
}

fn kill(walk: &mut Walk, index: usize) {
    let before = observe(walk, index);
    let_okaeri_see_the_screens(walk);
    perhaps_begin_turn(walk, index);
    let name = walk.sessions[index].name.clone();
    walk.note(&name, "SIGKILL");
    walk.sessions[index].kills += 1;
    let pid = walk.sessions[index].pid();
    walk.sandbox.kill(pid, Signal::KILL);
    walk.sandbox.wait_for_record(&name, |record| {
        record["state"] == "running" && record["run"]["process"]["pid"] != pid
    });
    check_return(walk, index, &before, &said_of(walk, &name));
}

/// A stray signal, after which the session has to be held with a remedy that works.
fn hold(walk: &mut Walk, index: usize) {
    let before = observe(walk, index);
    let_okaeri_see_the_screens(walk);
    let (name, pid) = (walk.sessions[index].name.clone(), walk.sessions[index].pid());
    let (what, signal) =
        if walk.rng.bool() { ("SIGTERM", Signal::TERM) } else { ("SIGHUP", Signal::HUP) };
    walk.note(&name, what);
    walk.sandbox.kill(pid, signal);
    walk.sandbox.apply_remedy(&name, "held");
    check_return(walk, index, &before, &said_of(walk, &name));
}

/// A restart whose connection is lost once it has begun to end the agent.
fn cut_restart(walk: &mut Walk, index: usize) {
    let before = observe(walk, index);
    let (name, pid) = (walk.sessions[index].name.clone(), walk.sessions[index].pid());
    walk.note(&name, "restart, cut off");
    let sandbox = walk.sandbox;
    let restart = sandbox.spawn(sandbox.command("okaeri").args(["restart", &name]));
    let is_new = |record: &Value| record["run"]["process"]["pid"] != pid;
    sandbox.wait_for_record(&name, |record| record["request"]["when"] == "begun" || is_new(record));
    restart.stop(Signal::HUP);
    sandbox.wait_for_record(&name, |record| record["state"] == "running" && is_new(record));
    check_return(walk, index, &before, &said_of(walk, &name));
}

fn by_command(walk: &mut Walk, index: usize, what: &str, commands: &[&str]) {
    let before = observe(walk, index);
    let name = walk.sessions[index].name.clone();
    walk.note(&name, what);
    for command in commands {
        walk.sandbox.okaeri(&[command, &name]).success();
    }
    check_return(walk, index, &before, &said_of(walk, &name));
}

/// A session's row in `status`, with the outcome of its last launch from the log.
fn said_of(walk: &Walk, name: &str) -> Value {
    let mut row = walk.sandbox.status().row(name);
    row["outcome"] = wait_for("the outcome in the log", || {
        let log = walk.sandbox.read(walk.sandbox.state_directory().join("events.jsonl"));
        let events = log.lines().rev().filter_map(|line| line.parse::<Value>().ok());
        let mut kinds =
            events.filter(|event| event["id"] == row["id"]).map(|mut event| event["what"].take());
        kinds.find(|what| {
            ["resumed", "new", "fresh", "blocked", "failed"].iter().any(|one| what == one)
        })
    });
    row
}

fn boot(walk: &mut Walk, index: usize, how: &str) {
    let before: Vec<_> = (0..walk.sessions.len()).map(|index| observe(walk, index)).collect();
    let mut second_pane = None;
    if walk.rng.u8(..8) == 0 && actions::is_plainly_open(&walk.sessions[index]) {
        walk.note(&walk.sessions[index].name.clone(), "second pane, left open");
        second_pane = Some(actions::open_second_pane(walk, index));
    }
    if how == "tidy boot" || second_pane.is_some() {
        walk.sandbox.snapshot();
    }
    let_okaeri_see_the_screens(walk);
    perhaps_begin_turn(walk, index);

    walk.note("all", how);
    if how == "tidy boot" {
        walk.sandbox.reboot();
    } else {
        walk.sandbox.power_cycle();
    }
    let restored = walk.sandbox.restore();
    walk.watcher = walk.sandbox.watch();
    assert_each_conversation_is_open_once(walk);
    if let Some(name) = second_pane {
        actions::remove(walk, &name);
    }
    for (index, before) in before.iter().enumerate().rev() {
        let said = restored.row(&walk.sessions[index].name);
        if let Limit::Refused(variable) = walk.sessions[index].way.limit {
            check_refusal(walk, index, variable, &said);
        } else {
            check_return(walk, index, before, &said);
        }
    }
}

fn check_refusal(walk: &mut Walk, index: usize, variable: &str, said: &Value) {
    let name = walk.sessions.remove(index).name;
    assert!(said["outcome"] == "failed" && said.to_string().contains(variable), "{name}: {said}");
    walk.note(&name, "announced: not started without its own key");
    actions::remove(walk, &name);
}

fn check_return(walk: &mut Walk, index: usize, before: &Observed, said: &Value) {
    walk.returns += 1;
    let session = &mut walk.sessions[index];
    let name = session.name.clone();
    let is_right = match said["outcome"].as_str() {
        Some("new") => session.history.is_empty(),
        outcome => outcome == Some("resumed"),
    };
    assert!(is_right, "{name} had the turns {:?}, and okaeri said {said}", session.history);

    session.pane = walk.sandbox.pane_of(said);
    let has_announced_difference = compare::check(session, before, said);
    // Otherwise the next interruption finds it as it came back, and a later prompt checks both.
    if !session.has_made_a_request() || walk.rng.u8(..3) > 0 {
        session.prompt();
    }
    if has_announced_difference {
        walk.note(&name, "announced: came back without its own secret");
    }
}

fn assert_each_conversation_is_open_once(walk: &Walk) {
    let mut open = HashSet::new();
    for agent in walk.sandbox.agents() {
        assert!(open.insert(agent.conversation()), "{} is open twice", agent.conversation());
    }
}

/// What the user has ended stays ended, and what was refused has not been started.
fn assert_nothing_extra(walk: &Walk) {
    for agent in walk.sandbox.agents().iter().filter(|agent| agent.entry["kind"] != "bg") {
        let is_known = walk.sessions.iter().any(|session| session.pid() == agent.pid);
        assert!(is_known, "nobody asked for {}", agent.entry);
    }
}
