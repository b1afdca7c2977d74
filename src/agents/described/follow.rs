//! Finds out which conversation a process is in, in the way that its description names.

use std::io;
use std::path::Path;

use sha2::{Digest, Sha256};

use super::file_ties::{self, Logged};
use super::finding::Finding;
use super::screen::Screen;
use super::screen_tie::ScreenTie;
use super::store::{self, Store};
use crate::agents::command_line::{arguments_of, options_in};
use crate::agents::probe::Probe;
use crate::agents::recognition::runs_program;
use crate::agents::tie::Tie;
use crate::host::{Process, Processes};

pub fn follow(probe: &Probe, screen: &Screen, home: &Path) -> io::Result<Finding> {
    let tie = match (&probe.description.tie, &Store::of_process(probe)) {
        (None, Some(store)) if !probe.description.has_ids() => {
            return only_conversation(probe, store);
        }
        (None, _) => return Ok(without_tie(probe, screen)),
        (Some(Tie::Shown { key, file }), store) => {
            let store = store.as_ref().expect("a description with this tie has a store");
            return ScreenTie { store, key, file: file.as_ref() }.follow(probe, screen);
        }
        (Some(tie), _) => tie,
    };
    let mut ids = Vec::new();
    let mut has_ended = false;
    for holder in file_ties::holders(probe, home) {
        match tie {
            Tie::Open { path, except } => ids = holder.ids_in_open_files(path, except),
            Tie::File { path, text } => ids = holder.ids_in_files(path, text)?,
            Tie::Log { path, text, ended } => match holder.id_in_log(path, text, ended.as_ref())? {
                Logged::Open(id) => ids.push(id),
                Logged::Ended => has_ended = true,
                Logged::Nothing => {}
            },
            Tie::Shown { .. } => unreachable!("that tie has been followed above"),
        }
        // The nearest process that has any ids counts: one further down may be another agent's.
        if !ids.is_empty() {
            break;
        }
    }
    ids.sort();
    ids.dedup();
    Ok(match &ids[..] {
        [] if screen.is_empty() => Finding::Empty,
        [] if has_ended => {
            let why = "it has left its conversation, and has not logged another";
            Finding::doubt(why, "send it a prompt", Vec::new())
        }
        [] => Finding::Absent(format!("{} does not name its conversation", tie.in_words())),
        [id] => Finding::One(id.clone()),
        _ => Finding::doubt("it has several conversations open", "close all but one", ids),
    })
}

/// Whether the tie is a file that does not name this very process, which may then be a launcher.
pub fn may_be_launcher(probe: &Probe, home: &Path) -> bool {
    let Some(Tie::File { path, text }) = &probe.description.tie else { return false };
    let itself = &file_ties::holders(probe, home)[0];
    itself.ids_in_files(path, text).is_ok_and(|ids| ids.is_empty())
}

fn without_tie(probe: &Probe, screen: &Screen) -> Finding {
    if screen.is_empty() {
        Finding::Empty
    } else if probe.session.is_some_and(|session| session.conversation.id().is_some()) {
        Finding::Unchanged
    } else {
        let remedy = format!("add a `tie` to the description of {}", probe.description.name);
        Finding::doubt("nothing ties it to a conversation", &remedy, Vec::new())
    }
}

/// For an agent that has one conversation in a home, which all its processes there write to.
fn only_conversation(probe: &Probe, store: &Store) -> io::Result<Finding> {
    let is_written = |path: &Path| store::modified(path) >= Some(probe.started());
    let Some(path) = store.all()?.pop().map(|found| found.path).filter(|path| is_written(path))
    else {
        return Ok(Finding::Absent(format!("it does not write to {}", store.pattern.source())));
    };
    // An imported conversation keeps the id that it had on the other machine.
    let recorded = probe.session.and_then(|session| session.conversation.id());
    let id = recorded.map_or_else(|| id_of_path(&path), ToString::to_string);
    if has_better_claim_than_others(probe, &store.home)? {
        return Ok(Finding::One(id));
    }
    let why = format!("another {} writes to {} too", probe.description.name, path.display());
    Ok(Finding::doubt(why, "quit one of the two, or give it a worktree of its own", Vec::new()))
}

fn id_of_path(path: &Path) -> String {
    let hash = Sha256::digest(path.as_os_str().as_encoded_bytes());
    hex::encode(&hash[..8])
}

/// Of the processes in one home, the oldest that has resumed the conversation owns it, or else the
/// oldest of all.
fn has_better_claim_than_others(probe: &Probe, home: &Path) -> io::Result<bool> {
    let description = probe.description;
    let rank = |process: &Process| {
        let is_given = |word: &String| arguments_of(process).iter().any(|given| given == &**word);
        (!options_in(&description.resume).iter().all(is_given), process.start, process.pid)
    };
    let processes = Processes::all().map_err(io::Error::other)?;
    let own_parents: Vec<_> = processes.ancestors(probe.process).map(|above| above.pid).collect();
    let is_rival = |other: &Process| {
        other.has_terminal
            && !own_parents.contains(&other.pid)
            && runs_program(description, other)
            && !other.is_shell()
            && description.is_interactive(arguments_of(other))
            && rank(other) < rank(probe.process)
            && other.cwd().is_some_and(|cwd| {
                store::home(description, other.env(), arguments_of(other), &cwd) == home
            })
    };
    Ok(!processes.iter().any(is_rival))
}
