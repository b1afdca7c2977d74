//! Ends a session's agent and opens its conversation again.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};

use super::pending::{self, InUse, Loss};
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

/// Restarts a session, unless that would lose anything.
pub fn restart_unless_in_use(context: &Context, id: &SessionId) -> Result<LaunchResult> {
    restart_if(context, id, "it was asked to restart", |session, scan| {
        pending::ensure_nothing_would_be_lost(session, scan)
    })
}

/// Restarts a session once it has no turn, background job or draft, and says what it waits for.
pub fn restart_when_idle(context: &Context, id: &SessionId) -> Result<LaunchResult> {
    let awaited = |session: &Session, scan: &Scan| {
        let mut losses = pending::losses(session, scan);
        losses.retain(Loss::is_worth_waiting_for);
        losses
    };
    let mut said = Vec::new();
    loop {
        let now = snapshot::preview(context)?;
        let session = now.records.get(id).context("it has been forgotten")?;
        let losses = awaited(session, &now.scan);
        if losses.is_empty() {
            // The user may begin again while the restart is being prepared.
            let result = restart_if(context, id, "it was asked to restart", |session, scan| {
                let losses = awaited(session, scan);
                if losses.is_empty() { Ok(()) } else { Err(InUse(losses).into()) }
            });
            if !result.as_ref().is_err_and(|error| error.is::<InUse>()) {
                return result;
            }
        } else if losses != said {
            log::info!("waiting for {}: it has {}", session.label(), pending::list(&losses));
            said = losses;
        }
        std::thread::sleep(Duration::from_millis(500));
    }
}

/// Restarts a session that has not regained its link, unless somebody has used it meanwhile.
pub fn relink(context: &Context, id: &SessionId) -> Result<LaunchResult> {
    restart_if(context, id, "it had no Remote Control link", |session, scan| {
        let is_in_use = session.run().is_some_and(|run| run.used || run.was_linked);
        ensure!(!is_in_use && !scan.is_working(session), "it has been used or linked meanwhile");
        pending::ensure_nothing_would_be_lost(session, scan)?;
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
    let (mut old_version, mut ended) = (None, None);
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
        old_version = session.run().and_then(|run| run.version.clone());
        // The result says that a turn was cut off, and a schedule comes back with the conversation.
        let mut losses = pending::losses(session, scan);
        losses.retain(|loss| !matches!(loss, Loss::Turn | Loss::ScheduledTask(_)));
        ended = pending::describe_ended(losses);
        let now = scan.observation.clock.now;
        session.apply(Transition::Wait(WaitCause::Interrupted, why.into()), now);
        let why = ended.as_ref().map_or(why.into(), |ended| format!("{why}; {ended}"));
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
    let new_version = result.session.live_run().and_then(|run| run.version.clone());
    if let (Some(old), Some(new)) = (old_version, new_version) {
        let change =
            if old == new { format!("still {old}") } else { format!("from {old} to {new}") };
        result.notes.insert(0, change);
    }
    result.notes.extend(ended);
    Ok(result)
}
