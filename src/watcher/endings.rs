//! Gathers what only a watcher can know of how agents end: their statuses, the keys before, and
//! whether tmux was told to exit.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use crate::host::Wakeup;
use crate::model::{Ending, Outside, ProcessId, Session};
use crate::scan::{KeysRead, Sightings};
use crate::sync::snapshot::Snapshot;
use crate::tmux::Hold;
use crate::{agents, host};

#[derive(Default)]
pub struct EndingWatch {
    pub sightings: Sightings,
    /// The terminals of the agents whose exit status would not tell a quit from a signal, or whose
    /// screen cannot be read.
    terminals: HashMap<PathBuf, ProcessId>,
    /// By tmux server.
    pub holds: HashMap<ProcessId, Hold>,
}

impl EndingWatch {
    pub fn terminals(&self) -> impl Iterator<Item = PathBuf> {
        self.terminals.keys().cloned()
    }

    /// Notes the keys that agents have read, and takes their terminals out of the wakeup. Returns
    /// whether that has to go on record, as the first key after a prompt outside tmux does.
    pub fn note_keys(&mut self, wakeup: &mut Wakeup, snapshot: &Snapshot) -> bool {
        let (typed, after, mut is_news) = (&mut wakeup.typed, wakeup.typed_after, false);
        for terminal in typed.extract_if(.., |terminal| self.terminals.contains_key(terminal)) {
            let process = &self.terminals[&terminal];
            self.sightings.keys.insert(process.clone(), KeysRead { after, before: host::clock() });
            is_news |= snapshot.records.sessions.iter().any(|session| {
                session.process() == Some(process)
                    && session.outside().is_some_and(|outside| !outside.has_unread_keys())
            });
        }
        is_news
    }

    /// Follows a scan that has been saved.
    pub fn renew(&mut self, Snapshot { records, scan, .. }: &Snapshot) {
        // What is known of an end is kept until that is on record, and explained.
        let is_open = |process: &ProcessId| {
            let mut runs = records.sessions.iter().filter_map(|session| session.run.as_ref());
            runs.any(|run| {
                run.process == *process && run.ending.as_ref().is_none_or(Ending::may_be_explained)
            })
        };
        self.sightings.exits.retain(|process, _| is_open(process));
        self.sightings.keys.retain(|process, _| is_open(process));

        let tells_status = host::tells_exit_status();
        let needs_keys = |session: &&Session| {
            if let Some(outside) = session.outside() {
                return *outside != Outside::Background;
            }
            let has_status =
                tells_status || session.run.as_ref().is_some_and(|run| run.is_pane_command);
            !has_status
                || !agents::named(&session.agent)
                    .is_ok_and(|agent| agent.description().exit_0_means_quit)
        };
        let terminal = |session: &Session| {
            let process = scan.processes.identified(session.process()?)?;
            Some((process.terminal()?, process.id()))
        };
        // The terminal of an agent that has ended since the scan cannot be looked up any more, and
        // its last key is still to be heard.
        let live = || records.sessions.iter().filter(|session| session.live_run().is_some());
        let processes: HashSet<_> = live().filter_map(Session::process).collect();
        self.terminals.retain(|_, process| processes.contains(process));
        self.terminals.extend(live().filter(needs_keys).filter_map(terminal));

        let has_agent = |server: &ProcessId| {
            records.sessions.iter().filter_map(Session::live_run).any(|run| run.server == *server)
        };
        self.holds.retain(|server, hold| has_agent(server) && hold.is_connected());
        for server in scan.servers.iter().filter(|server| server.panes.is_ok()) {
            if !self.holds.contains_key(&server.id) && has_agent(&server.id) {
                self.holds.extend(server.tmux.hold().map(|hold| (server.id.clone(), hold)));
            }
        }
    }
}
