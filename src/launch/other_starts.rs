//! Waits for agents that something other than okaeri is starting, so that nothing is opened twice.

use std::time::{Duration, Instant};

use super::panes::PaneAllocator;
use crate::context::Context;
use crate::host::Process;
use crate::model::{LiveAgent, Records};
use crate::scan::Scan;
use crate::sync::snapshot::{self, Snapshot};
use crate::tmux::Pane;

/// How long a pane that tmux.conf has opened gets to run an agent…
const OTHERS_APPEAR: Duration = Duration::from_secs(2);
/// …and that agent to open its conversation.
const OTHERS_READY: Duration = Duration::from_secs(30);

/// Whether agents that okaeri did not launch may be about to open a conversation: one is starting,
/// or a new server's config has opened panes.
pub fn others_are_starting(scan: &Scan, servers: &[&PaneAllocator]) -> bool {
    let has_own_panes = |server: &&PaneAllocator| {
        scan.server(&server.server).is_none() && !server.panes.iter().all(Pane::is_placeholder)
    };
    scan.observation.live.iter().any(is_starting_by_itself) || servers.iter().any(has_own_panes)
}

fn is_starting_by_itself(agent: &LiveAgent) -> bool {
    let is_young = |process: Process| process.age() < OTHERS_READY;
    agent.is_starting()
        && agent.launched_for.is_none()
        && Process::identified(&agent.process).is_some_and(is_young)
}

/// Scans again, if `wait` only when the agents of others have had time to say what they have open.
pub fn scan_again(context: &Context, records: &Records, wait: bool) -> Option<Snapshot> {
    let began = Instant::now();
    loop {
        let now = snapshot::preview_from(context, records.clone()).ok()?;
        let is_early = began.elapsed() < OTHERS_APPEAR
            || began.elapsed() < OTHERS_READY
                && now.scan.observation.live.iter().any(is_starting_by_itself);
        if !wait || !is_early {
            return Some(now);
        }
        std::thread::sleep(Duration::from_millis(250));
    }
}
