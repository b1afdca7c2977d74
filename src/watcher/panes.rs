//! Finds out what a key press or a tmux command has changed, from one listing of the panes.

use std::collections::HashMap;
use std::path::PathBuf;

use jiff::Timestamp;

use super::pace::START_UP;
use crate::host::Process;
use crate::model::{ProcessId, SessionId};
use crate::scan::{Scan, Screens};
use crate::sync::snapshot::Snapshot;
use crate::tmux::Pane;

#[derive(Default)]
pub struct PaneChanges {
    /// Something has changed that is on record: a name, a layout, a pane or an agent.
    pub needs_scan: bool,
    /// A pane without an agent has another program, directory or title.
    pub other_pane_changed: bool,
    /// The sessions whose window has printed something.
    pub printed: Vec<SessionId>,
    /// The screens of those sessions.
    pub screens: Screens,
    /// A pane without an agent runs something that has just started.
    pub is_starting: bool,
}

/// The pid, name and directory of what is in the foreground of a pane.
type Foreground = (u32, String, Option<PathBuf>);

#[derive(Default)]
pub struct PaneWatch {
    /// When the panes were last listed here, in seconds since the epoch.
    listed_at: i64,
    /// By the pid of the pane.
    foreground: HashMap<u32, Foreground>,
    /// How long each server had run when the watcher last used it.
    server_times: Vec<(ProcessId, Option<u64>)>,
}

impl PaneWatch {
    pub fn note_server_times(&mut self, scan: &Scan) {
        let time = |id: &ProcessId| (id.clone(), cpu_time(id));
        self.server_times = scan.servers.iter().map(|server| time(&server.id)).collect();
    }

    /// Whether any server has run since then. The tmux program is run for other servers too.
    pub fn any_server_has_run(&self) -> bool {
        self.server_times.iter().any(|(id, before)| before.is_none() || cpu_time(id) != *before)
    }

    /// Lists the panes, and updates the snapshot's listing unless it takes a scan to do so.
    pub fn check(&mut self, snapshot: &mut Snapshot) -> PaneChanges {
        let now = Timestamp::now();
        let since = std::mem::replace(&mut self.listed_at, now.as_second());
        // The clock may have been set back.
        let has_printed = |pane: &Pane| pane.window_activity >= since || since > now.as_second();
        let mut changes = PaneChanges::default();
        let mut foreground = HashMap::new();
        let agents: HashMap<_, _> = (snapshot.records.sessions.iter())
            .filter_map(|session| session.live_run().map(|run| ((&run.server, &run.pane), session)))
            .collect();

        for server in &mut snapshot.scan.servers {
            let (panes, screens) = match (server.list_again(&snapshot.records), &server.panes) {
                (Some((new, screens)), Ok(old)) if is_same(&new, old) => (new, screens),
                (None, Err(_)) => continue,
                _ => return PaneChanges { needs_scan: true, ..changes },
            };
            let mut to_read = Vec::new();
            for (old, pane) in server.listed().iter().zip(&panes) {
                if let Some(session) = agents.get(&(&server.id, &pane.id)) {
                    changes.printed.extend(has_printed(pane).then(|| session.id.clone()));
                    to_read.extend(has_printed(pane).then(|| pane.id.clone()));
                } else if let Some(process) = foreground_of(pane) {
                    let now = (process.pid, process.name.clone(), process.cwd());
                    changes.other_pane_changed |=
                        old.title != pane.title || self.foreground.get(&pane.pid) != Some(&now);
                    changes.is_starting |=
                        process.age() < START_UP && !process.is_interactive_shell();
                    foreground.insert(pane.pid, now);
                }
            }
            changes.screens.add(&server.id, to_read, (now, screens));
            server.panes = Ok(panes);
        }
        self.foreground = foreground;
        changes.needs_scan = snapshot.scan.has_new_agent(has_printed);
        changes
    }
}

/// Lists the panes, and tells whether a name, a layout or a pane is not as the scan has it.
pub fn have_changed(Snapshot { records, scan, .. }: &Snapshot) -> bool {
    scan.servers.iter().any(|server| {
        let Ok(old) = &server.panes else { return false };
        !server.list_again(records).is_some_and(|(new, _)| is_same(&new, old))
    })
}

fn is_same(new: &[Pane], old: &[Pane]) -> bool {
    new.iter().map(outline).eq(old.iter().map(outline))
}

/// A pane without what changes as programs print and run.
fn outline(pane: &Pane) -> Pane {
    let window_name = if pane.window_automatic { String::new() } else { pane.window_name.clone() };
    Pane { title: String::new(), window_activity: 0, window_name, ..pane.clone() }
}

fn foreground_of(pane: &Pane) -> Option<Process> {
    let root = Process::find(pane.pid).filter(|_| !pane.dead)?;
    root.foreground.filter(|&group| group != root.pid).and_then(Process::find).or(Some(root))
}

fn cpu_time(server: &ProcessId) -> Option<u64> {
    Process::identified(server)?.cpu_time()
}
