//! What the footer and `/proc` show of a session, and how that may differ after a return.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use okaeri_lab::Value;

use crate::launches::Limit;
use crate::session::Session;

/// Variables that belong to one terminal, shell or boot, and so are new with each.
const OF_THE_TERMINAL: &[&str] =
    &["TMUX", "TMUX_PANE", "SHLVL", "_", "PWD", "OLDPWD", "PS1", "OKAERI_BOOT_ID"];

pub struct Observed {
    fixed: Fixed,
    variables: BTreeMap<String, String>,
}

/// What must never differ.
#[derive(Debug, PartialEq)]
struct Fixed {
    mode: &'static str,
    cwd: PathBuf,
    /// The lines of `/proc/PID/status` with the user, the groups and the umask.
    identity: Vec<String>,
    nice: String,
}

pub fn observe(session: &Session, mode: &'static str) -> Observed {
    let pid = session.pid();
    let read = |file: &str| fs::read_to_string(format!("/proc/{pid}/{file}")).expect("it is alive");
    let is_identity =
        |line: &&str| ["Uid:", "Gid:", "Groups:", "Umask:"].iter().any(|key| line.starts_with(key));
    let stat = read("stat");
    let fixed = Fixed {
        mode,
        cwd: session.pane.holder().cwd,
        identity: read("status").lines().filter(is_identity).map(From::from).collect(),
        nice: stat.rsplit(") ").next().and_then(|rest| rest.split(' ').nth(16)).unwrap().into(),
    };
    let mut variables = BTreeMap::new();
    for (name, value) in read("environ").split('\0').filter_map(|pair| pair.split_once('=')) {
        if !OF_THE_TERMINAL.contains(&name) && !name.starts_with("DIRENV_") {
            variables.insert(name.into(), value.into());
        }
    }
    Observed { fixed, variables }
}

/// Checks a session that is back against what it was, and against what okaeri has `said` of it.
/// Returns whether there is an announced difference.
pub fn check(session: &Session, before: &Observed, said: &Value) -> bool {
    let name = &session.name;
    let after = observe(session, session.pane.mode());
    assert_eq!(after.fixed, before.fixed, "{name} differs, and okaeri said {said}");

    let is_changed = |name: &&String| after.variables.get(*name) != before.variables.get(*name);
    let mut changed: BTreeSet<_> = before.variables.keys().filter(is_changed).collect();
    changed.extend(after.variables.keys().filter(is_changed));
    let announced = said["differences"].as_array().filter(|list| !list.is_empty());
    let announced = announced.map(|list| Value::from(list.clone()).to_string());
    for variable in &changed {
        assert!(
            announced.as_ref().is_some_and(|text| text.contains(*variable)),
            "{name}: {variable} was {:?} and is {:?}, and okaeri said {said}",
            before.variables.get(*variable),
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
    !changed.is_empty()
}
