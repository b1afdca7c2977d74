//! What the footer and `/proc` show of a session, and how that may differ after a return.

use std::collections::BTreeSet;
use std::path::PathBuf;

use okaeri_lab::Value;
use okaeri_lab::process::{self, Variables};

use crate::by_hand;
use crate::launches::Limit;
use crate::session::Session;

pub struct Observed {
    fixed: Fixed,
    variables: Variables,
}

/// What must never differ.
#[derive(Debug, PartialEq)]
struct Fixed {
    mode: &'static str,
    cwd: PathBuf,
    identity: Vec<String>,
    /// Its own window and pane, and all those of its tmux session.
    place: String,
}

pub fn observe(session: &Session, mode: &'static str) -> Observed {
    let pid = session.pid();
    let fixed = Fixed {
        mode,
        cwd: session.pane.holder().cwd,
        place: session.pane.format("#I.#P of #{W:#I:#{window_panes} }"),
        identity: process::identity(pid),
    };
    let variables = process::variables(pid, &session.pane.format("#{pane_tty}"));
    Observed { fixed, variables }
}

/// Checks a session that is back against what it was, and against what okaeri has `said` of it.
/// Returns whether there is an announced difference.
pub fn check(session: &mut Session, before: &Observed, said: &Value) -> bool {
    // What it had from the shell is to be as in a new pane, and the rest as it was.
    let now = by_hand::variables(session.sandbox, &session.sandbox.project(&session.name));
    let (then, mut expected) =
        (std::mem::replace(&mut session.by_hand, now.clone()), before.variables.clone());
    let is_of_login = |name: &str| ["LS_COLORS", "SSH_AUTH_SOCK"].contains(&name);
    let follows =
        |name: &&String| before.variables.get(*name) == then.get(*name) || is_of_login(name);
    for name in then.keys().chain(now.keys()).filter(follows) {
        expected.remove(name);
        expected.extend(now.get(name).map(|value| (name.clone(), value.clone())));
    }
    let name = &session.name;
    if let Some(directory) = &session.added_directory {
        assert!(
            session.pane.has_directory(directory),
            "{name} lacks {directory:?}, and okaeri said {said}"
        );
    }
    let after = observe(session, session.pane.mode());
    assert_eq!(after.fixed, before.fixed, "{name} differs, and okaeri said {said}");

    let is_changed = |name: &&String| after.variables.get(*name) != expected.get(*name);
    let mut changed: BTreeSet<_> = expected.keys().filter(is_changed).collect();
    changed.extend(after.variables.keys().filter(is_changed));
    let announced = said["differences"].as_array().filter(|list| !list.is_empty());
    let announced = announced.map(|list| Value::from(list.clone()).to_string());
    for variable in &changed {
        assert!(
            announced.as_ref().is_some_and(|text| text.contains(*variable)),
            "{name}: {variable} should be {:?} and is {:?}, and okaeri said {said}",
            expected.get(*variable),
            after.variables.get(*variable),
        );
        assert!(
            matches!(session.way.limit, Limit::Loses(lost) if lost == *variable),
            "{name}: {variable} could have come back, and okaeri said {said}"
        );
    }
    assert!(
        announced.is_none() || session.way.limit != Limit::None,
        "{name} is as it was, yet okaeri said {said}"
    );
    let is_alarm =
        |notice: &&Value| notice["kind"] != "difference" || session.way.limit == Limit::None;
    let alarm = said["notices"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|notice| notice["kind"] != "at_risk" && notice["kind"] != "pane")
        .filter(|notice| notice["kind"] != "mid_turn" || !session.is_mid_turn)
        .find(is_alarm);
    assert_eq!(alarm, None, "{name} is as it was, yet it has a notice");
    !changed.is_empty()
}
