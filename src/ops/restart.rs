//! Ends a session's agent and opens its conversation again.

use anyhow::{Context as _, Result, ensure};

use crate::context::Context;
use crate::environment::Shells;
use crate::launch::{self, LaunchOptions};
use crate::model::{EventKind, LaunchResult, Outcome, Session, SessionId, Transition, WaitCause};
use crate::scan::{self, Scan, WatcherInfo};
use crate::snapshot::{self, IfUnsaved};

/// Restarts a session. One that could not come back is left running.
pub fn restart(context: &Context, id: &SessionId) -> Result<LaunchResult> {
    restart_if(context, id, "it was asked to restart", |_, _| Ok(()))
}

/// Restarts a session that has not regained its link, unless somebody has used it meanwhile.
pub fn relink(context: &Context, id: &SessionId) -> Result<LaunchResult> {
    restart_if(context, id, "it had no Remote Control link", |session, scan| {
        let is_in_use = session.run().is_some_and(|run| run.used || run.was_linked);
        ensure!(!is_in_use && !scan.is_working(session), "it has been used or linked meanwhile");
        session.relinks += 1;
        Ok(())
    })
}

/// `allow` may refuse by the latest scan, or change the session.
pub fn restart_if(
    context: &Context,
    id: &SessionId,
    why: &str,
    allow: impl Fn(&mut Session, &Scan) -> Result<()>,
) -> Result<LaunchResult> {
    let mut shells = Shells::new(context);
    let mut claimed = snapshot::claim(context, IfUnsaved::Fail, |records, scan, events| {
        let session = records.get_mut(id).context("it has been forgotten")?;
        if scan.observation.claimed.contains(id) {
            return Ok(vec![id.clone()]);
        }
        let process = session.live_run().and_then(|run| scan.processes.identified(&run.process));
        let process = process
            .with_context(|| format!("it is {}, not running here", session.state().word()))?;
        // What was exported by hand is in no file, but the running agent still has it.
        shells.add(process.env().clone());
        launch::ensure_it_would_return(context, session, &shells)?;
        allow(session, scan)?;
        let now = scan.observation.clock.now;
        session.apply(Transition::Wait(WaitCause::Interrupted, why.into()), now);
        events.push(session.event(EventKind::Restarting, why, now));
        Ok(vec![id.clone()])
    })?;
    let snapshot = &mut claimed.snapshot;
    for session in &claimed.sessions {
        launch::empty_pane(context, &snapshot.scan, session)?;
    }
    snapshot.scan = scan::scan(context, &snapshot.records, &WatcherInfo::from_outside(context))?;
    let options = LaunchOptions { shells, anyway: false, fall_back: false, first_arguments: None };
    let mut results = launch::launch_all(context, claimed, &options, &mut |_, _| {});
    let mut result = results.pop().context("it has been forgotten")?;
    // Its conversation had gone to the background, and the old process there goes on.
    if result.outcome == Outcome::Running {
        result.outcome = Outcome::Failed;
    }
    Ok(result)
}
