//! Finds the conversations that a reboot ended before okaeri was there, and reopens them.

use std::cmp::Reverse;
use std::collections::HashSet;

use anyhow::{Context as _, Result, bail};
use jiff::{SignedDuration, Timestamp};

use super::restore::leftovers;
use super::start::is_name_on_record;
use crate::agents::{Agent, Interrupted};
use crate::context::{Context, tmux_program};
use crate::model::{
    Arrival, ConversationState, Environment, EventKind, OsText, Records, Session, SessionId, names,
};
use crate::scan::{self, Scan};
use crate::sync::claims::{self, IfUnsaved};
use crate::sync::snapshot;
use crate::tmux;

/// The longest pause between two ends that had one cause. systemd gives a process 90 s to stop.
const MAX_GAP: SignedDuration = SignedDuration::from_secs(120);

/// A conversation that ended without the user quitting, and that no session has.
#[derive(Clone)]
pub struct Candidate {
    pub agent: &'static dyn Agent,
    env: Environment,
    pub found: Interrupted,
}

/// Both lists have the latest first.
pub struct Candidates {
    /// The latest group that ended together. If no two did, the last that ended.
    pub together: Vec<Candidate>,
    /// Those that have ended since, each alone.
    pub later: Vec<Candidate>,
}

pub fn list(context: &Context) -> Result<Candidates> {
    let now = snapshot::preview(context)?;
    let sessions = now.records.sessions.iter();
    let known: HashSet<_> = sessions.flat_map(Session::conversations).map(|c| &c.id).collect();
    let open = scan::open_conversations(&now.records, &now.scan);
    let mut ends: Vec<(Timestamp, Option<Candidate>)> = Vec::new();
    for (agent, env) in scan::agent_homes(&now.records) {
        let failure = || format!("cannot read {}", agent.description().home(&env).display());
        for found in agent.interrupted(&env).with_context(failure)? {
            let id = &found.conversation.id;
            if !known.contains(id) && !open.contains_key(id) {
                ends.push((found.ended, Some(Candidate { agent, env: env.clone(), found })));
            }
        }
    }
    // Those that were rescued still count, or a second `--all` would go on to an older group.
    for event in context.store.events().iter().filter(|event| event.what == EventKind::Rescued) {
        ends.extend(now.records.get(&event.id).map(|session| (session.created, None)));
    }
    let (together, later) = latest_group(ends);
    Ok(Candidates { together, later })
}

/// Returns the members of the latest group, and what ended after it.
fn latest_group<T: Clone>(mut ends: Vec<(Timestamp, Option<T>)>) -> (Vec<T>, Vec<T>) {
    ends.sort_by_key(|(ended, _)| Reverse(*ended));
    let groups: Vec<_> = ends.chunk_by(|a, b| a.0.duration_since(b.0) <= MAX_GAP).collect();
    let index = groups.iter().position(|group| group.len() > 1).unwrap_or(0);
    let members = |groups: &[&[(Timestamp, Option<T>)]]| {
        groups.iter().copied().flatten().filter_map(|(_, member)| member.clone()).collect()
    };
    (members(groups.get(index..=index).unwrap_or_default()), members(&groups[..index]))
}

impl Candidates {
    /// The one whose conversation id starts with `word`, or whose directory has that name.
    pub fn find(&self, word: &str) -> Result<&Candidate> {
        let is_meant = |candidate: &&Candidate| {
            let Interrupted { conversation, cwd, .. } = &candidate.found;
            (word.len() >= 4 && conversation.id.starts_with(word)) || cwd.file_name() == word
        };
        match self.together.iter().chain(&self.later).filter(is_meant).collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            [] => bail!("{word} is not one of the conversations that `okaeri rescue` lists"),
            _ => bail!("{word} means several conversations; give an id from `okaeri rescue`"),
        }
    }
}

/// Makes a waiting session of each, for a restore to open.
pub fn adopt(context: &Context, chosen: &[&Candidate]) -> Result<Vec<SessionId>> {
    let mut ids = Vec::new();
    claims::claim(context, IfUnsaved::Fail, |records, scan, events| {
        tmux_program(records)?;
        let now = scan.observation.clock.now;
        for candidate in chosen {
            // Another command may have been quicker.
            if let Some(owner) = records.owner_of(&candidate.found.conversation.id) {
                ids.push(owner.id.clone());
                continue;
            }
            let session = candidate.session(context, records, scan);
            events.push(session.event(EventKind::Rescued, Arrival::FLAGS_UNKNOWN, now));
            ids.push(session.id.clone());
            records.add(session)?;
        }
        Ok(Vec::new())
    })?;
    Ok(ids)
}

impl Candidate {
    /// The session counts as created when its conversation ended.
    fn session(&self, context: &Context, records: &Records, scan: &Scan) -> Session {
        let Self { agent, env, found } = self;
        let mut launch = leftovers::assumed_launch(context, *agent, env);
        launch.args.clone_from(&found.cautious_args);
        launch.directory.clone_from(&found.cwd);
        launch.at = scan.observation.clock.now;
        let is_taken = |name: &str| {
            let mut panes = scan.servers.iter().flat_map(|server| server.listed());
            panes.any(|pane| pane.session_name == name) || is_name_on_record(records, name)
        };
        let name = names::first_free(&names::of_directory(&found.cwd), is_taken);
        let agent = agent.description().name.clone();
        let mut session = Session::new(records.new_id(), &name, agent, launch, found.ended);
        session.conversation = ConversationState::Known(found.conversation.clone());
        session.title.clone_from(&found.title);
        session.arrival = Some(Arrival::Unrecorded);
        session.machine = context.machine.clone();
        session.place.socket = OsText::new(tmux::default_socket());
        session.place.workspace = records.new_id();
        session
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn group(ends: &[(i64, Option<char>)]) -> (String, String) {
        let at = |&(minute, member)| (Timestamp::from_second(minute * 60).unwrap(), member);
        let (together, later) = latest_group(ends.iter().map(at).collect());
        (together.into_iter().collect(), later.into_iter().collect())
    }

    #[test]
    fn the_latest_group_is_found_behind_single_ends_and_never_an_older_one() {
        let [a, b, c, d, e] = ['a', 'b', 'c', 'd', 'e'].map(Some);
        let pair = |together: &str, later: &str| (together.into(), later.into());
        assert_eq!(group(&[(0, a), (1, b), (50, c), (52, d), (90, e)]), pair("dc", "e"));
        assert_eq!(group(&[(0, a), (1, b), (50, None), (52, d)]), pair("d", ""));
        assert_eq!(group(&[(0, a), (1, b), (50, None), (52, None)]), pair("", ""));
        assert_eq!(group(&[(0, a), (50, b)]), pair("b", ""));
        assert_eq!(group(&[]), pair("", ""));
    }
}
