//! `claude remote-control`: a server whose sessions are started from a phone. It has no registry
//! entry of its own; each session is a child that has one.

use std::path::Path;

use serde_json::Value;

use super::{registry, report, transcript};
use crate::agents::adapter::ServerExit;
use crate::agents::description::Description;
use crate::agents::probe::Probe;
use crate::agents::{command_line, files};
use crate::host::Process;
use crate::model::{Activity, Conversation, ConversationState, Link, OsText, Report, is_valid_id};

const VERB: &str = "remote-control";
const ADDRESS: &str = "https://claude.ai/code?environment=";
/// The options with which it takes up one earlier session.
const TAKES_UP: &[&str] = &["-c", "--continue", "--session-id"];
/// What it prints when it exits for a reason that only a person can remove, in lower case.
const REFUSALS: &[&str] = &[
    "must be logged in",
    "claude auth login",
    "requires a claude.ai",
    "only available with",
    "organization's policy",
    "is disabled",
    "not yet enabled",
    "workspace not trusted",
    "unknown argument",
    "unknown option",
];

/// Whether these arguments start the server.
pub fn is_server(description: &Description, args: &[OsText]) -> bool {
    let words = description.options.positionals(args);
    let is_verb = |word: &OsText| word == VERB || word == "rc";
    // After `--` the word is a prompt.
    words.first().is_some_and(is_verb)
        && args.iter().take_while(|word| *word != "--").any(is_verb)
        && !description.options.has(args, &["-h", "--help", "-p", "--print"])
}

/// The arguments for a new server. Without `--spawn`, or a mode that the user has saved for the
/// directory, it would stop to ask for one.
pub fn for_start(
    description: &Description,
    name: &str,
    args: Vec<OsText>,
    has_saved_mode: bool,
) -> Vec<OsText> {
    let mut words = vec![OsText::from(VERB)];
    if !description.options.has(&args, &["--name"]) {
        words.push(OsText::new(format!("--name={name}")));
    }
    if !has_saved_mode && !description.options.has(&args, &[&["--spawn"], TAKES_UP].concat()) {
        words.push("--spawn=same-dir".into());
    }
    [words, args].concat()
}

/// The arguments of a server that starts a new session in the place of taking up an earlier one.
pub fn without_session(description: &Description, args: &[OsText]) -> Vec<OsText> {
    let kept =
        description.options.parse(args).into_iter().filter(|argument| !argument.is(TAKES_UP));
    [command_line::words(kept), vec!["--spawn=same-dir".into()]].concat()
}

pub fn exit(last_words: &[String]) -> ServerExit {
    let said = last_words.join(" ").to_lowercase();
    if said.contains("no recent session found") {
        ServerExit::SessionExpired
    } else if REFUSALS.iter().any(|words| said.contains(words)) {
        ServerExit::Refused
    } else {
        ServerExit::Temporary
    }
}

/// Whether the last status line on the screen says that it is connected. Nothing if there is none.
fn is_connected(screen: &str) -> Option<bool> {
    let mut parts = screen.lines().rev().flat_map(|line| line.split('·').skip(1));
    parts.find_map(|part| match part.trim().split(' ').next()? {
        "Connected" | "Ready" => Some(true),
        "Connecting" | "Reconnecting" | "Disconnected" => Some(false),
        _ => None,
    })
}

/// The server's address, from its screen or else from the file in which it notes its environment.
fn address(probe: &Probe, screen: &str, cwd: &OsText) -> Option<String> {
    let shown = screen.rsplit_once(ADDRESS).and_then(|(_, rest)| rest.split_whitespace().next());
    let noted = || {
        let path = probe.home().join(transcript::project(cwd)).join("bridge-pointer.json");
        files::json::<Value>(&path)?["environmentId"].as_str().map(str::to_owned)
    };
    let id = shown.map(str::to_owned).or_else(noted).filter(|id| is_valid_id(id))?;
    Some(format!("{ADDRESS}{id}"))
}

pub fn report(probe: &Probe) -> Report {
    let screen = (probe.screen)().unwrap_or_default();
    let (connected, was_ready) = (is_connected(&screen), probe.ready_session().is_some());
    let cwd = probe.process.cwd().map(OsText::new);
    if !was_ready && connected != Some(true) {
        let conversation = match probe.session {
            Some(_) => ConversationState::Unseen,
            None => ConversationState::Serving { served: Vec::new() },
        };
        return Report { conversation, cwd, ..Report::default() };
    }
    let address = address(probe, &screen, &cwd.clone().unwrap_or_default());
    Report {
        ready: true,
        link: address.filter(|_| connected != Some(false)).map_or(Link::None, Link::Connected),
        cwd,
        ..children(&probe.home(), probe.process)
    }
}

/// Sums up a server's sessions. Those with no transcript have nothing to lose, and are left out.
fn children(home: &Path, server: &Process) -> Report {
    let is_child = |process: Process| process.parent == server.pid;
    let mut entries: Vec<_> =
        registry::entries(home).filter(|entry| entry.process().is_some_and(is_child)).collect();
    entries.sort_by(|one, other| one.session_id.cmp(&other.session_id));
    let reports: Vec<_> = entries.iter().map(|entry| report::brief(home, entry)).collect();

    let written = |entry: &registry::Entry| {
        let path = entry.transcript(home);
        path.exists().then(|| Conversation::at(&entry.session_id, Some(&path)))
    };
    let served = entries.iter().filter_map(written).collect();
    let any_is = |activity| reports.iter().any(|report| report.activity == activity);
    // One whose state is not known may be working.
    let most_urgent =
        [Some(Activity::Asking), Some(Activity::Busy), Some(Activity::Background), None];
    Report {
        conversation: ConversationState::Serving { served },
        activity: most_urgent.into_iter().find(|&one| any_is(one)).unwrap_or(Some(Activity::Idle)),
        version: reports.iter().find_map(|report| report.version.clone()),
        used: reports.iter().any(|report| report.used),
        last_used: reports.iter().filter_map(|report| report.last_used).max(),
        ..Report::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::samples::words;

    #[test]
    fn both_spellings_start_a_server_and_a_value_or_a_prompt_does_not() {
        let description = Description::shipped(include_str!("claude.toml"));
        for (args, expected) in [
            ("remote-control --spawn worktree -v", true),
            ("--verbose rc", true),
            ("rc --help", false),
            ("--remote-control rc", false),
            ("--resume X -- rc", false),
        ] {
            assert_eq!(is_server(&description, &words(args)), expected, "{args}");
        }
    }

    #[test]
    fn the_last_status_line_counts() {
        let connected = "·✔︎· Connected · app · main\n    Capacity: 1/32 · New sessions\n";
        assert_eq!(is_connected(connected), Some(true));
        assert_eq!(is_connected(&format!("{connected}·|· Reconnecting · retrying")), Some(false));
        assert_eq!(is_connected("Ready to go\n"), None);
    }

    #[test]
    fn only_an_exit_that_needs_a_person_is_final() {
        for (words, expected) in [
            ("Error: You must be logged in to use Remote Control.", ServerExit::Refused),
            ("This folder is already served by another", ServerExit::Temporary),
            ("Error: No recent session found in this directory", ServerExit::SessionExpired),
            ("Error: Server unreachable for 10 minutes", ServerExit::Temporary),
        ] {
            assert_eq!(exit(&[words.into()]), expected, "{words}");
        }
    }
}
