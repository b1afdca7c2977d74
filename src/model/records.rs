//! All that is on record: the contents of `records.json`.

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::{BootId, MachineId, ProcessId, SessionId};
use super::session::Session;
use super::workspace::Workspace;

const FORGOTTEN: &str = "it has been forgotten";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Records {
    pub version: u32,
    pub generation: u64,
    /// The boot in which this generation was written, and when.
    pub boot: BootId,
    pub saved: Timestamp,
    pub sessions: Vec<Session>,
    /// The tmux sessions that hold more than one agent's pane.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workspaces: Vec<Workspace>,
    /// Live processes that must not be adopted again.
    pub forgotten: Vec<ProcessId>,
    /// The registry files of dead agents that have been dealt with.
    pub seen_leftovers: Vec<String>,
}

impl Records {
    /// Those that are set aside do not count.
    pub const MAX_SESSIONS: usize = 2000;

    pub fn get(&self, id: &SessionId) -> Option<&Session> {
        self.sessions.iter().find(|session| session.id == *id)
    }

    pub fn get_mut(&mut self, id: &SessionId) -> Option<&mut Session> {
        self.sessions.iter_mut().find(|session| session.id == *id)
    }

    /// For a session that a command has chosen earlier.
    pub fn require(&self, id: &SessionId) -> Result<&Session> {
        self.get(id).context(FORGOTTEN)
    }

    pub fn require_mut(&mut self, id: &SessionId) -> Result<&mut Session> {
        self.get_mut(id).context(FORGOTTEN)
    }

    pub fn on<'a>(&'a self, machine: &'a MachineId) -> impl Iterator<Item = &'a Session> {
        self.sessions.iter().filter(move |session| session.machine == *machine)
    }

    /// The session that has this conversation, unless that is closed. A parked one comes last.
    pub fn owner_of(&self, conversation: &str) -> Option<&Session> {
        let owners =
            self.sessions.iter().filter(|s| !s.is_closed() && s.conversation.is(conversation));
        owners.min_by_key(|session| (!session.is_live(), !session.is_down()))
    }

    /// A random id, for a session or a workspace, that no session has.
    pub fn new_id<Id: From<String>>(&self) -> Id {
        loop {
            let id = format!("{:08x}", fastrand::u32(..));
            if self.sessions.iter().all(|session| session.id != *id) {
                return id.into();
            }
        }
    }

    pub fn open_count(&self) -> usize {
        self.sessions.iter().filter(|session| !session.is_set_aside()).count()
    }

    pub fn add(&mut self, session: Session) -> Result<()> {
        if self.open_count() >= Self::MAX_SESSIONS {
            bail!(
                "cannot keep {}: the limit of 2,000 sessions is reached; make room with `okaeri stop`",
                session.name
            );
        }
        self.sessions.push(session);
        Ok(())
    }

    /// Replaces the session of the same id, or adds it.
    pub fn put(&mut self, session: Session) -> Result<()> {
        match self.get_mut(&session.id) {
            Some(known) => *known = session,
            None => self.add(session)?,
        }
        Ok(())
    }

    /// Removes a session, and its workspace if it was the last in it. False if there was none.
    pub fn erase(&mut self, id: &SessionId) -> bool {
        let Some(index) = self.sessions.iter().position(|session| session.id == *id) else {
            return false;
        };
        let workspace = self.sessions.remove(index).place.workspace;
        if self.sessions.iter().all(|session| session.place.workspace != workspace) {
            self.workspaces.retain(|stored| stored.id != workspace);
        }
        true
    }
}
