//! Ends sessions on purpose: stop, park and forget.

use anyhow::{Context as _, Result, bail, ensure};
use jiff::Timestamp;

use super::pending;
use super::restore::leftovers;
use crate::context::Context;
use crate::environment::{self, Shells};
use crate::host::Process;
use crate::model::{EventKind, Run, Session, SessionId, Transition};
use crate::scan::Scan;
use crate::snapshot::{self, IfUnsaved};
use crate::workspace::{self, scrollback};
use crate::{backup, launch};

/// Closes a session, whatever it is doing.
pub fn stop(context: &Context, id: &SessionId) -> Result<()> {
    close_or_park(context, id, Transition::Close("it was stopped".into()), |_, _| Ok(()))
}

/// Parks a session, unless it is working or might not wake.
pub fn park(context: &Context, id: &SessionId, why: &str) -> Result<()> {
    park_if(context, id, why, |_, _| Ok(()))
}

/// Parks a session that nobody has named, unless that would lose anything.
pub fn park_unused(context: &Context, id: &SessionId, why: &str) -> Result<()> {
    park_if(context, id, why, pending::ensure_nothing_would_be_lost)
}

/// `allow` may refuse too, by the latest scan.
pub fn park_if(
    context: &Context,
    id: &SessionId,
    why: &str,
    allow: impl Fn(&Session, &Scan) -> Result<()>,
) -> Result<()> {
    let shells = Shells::at_boot(context);
    close_or_park(context, id, Transition::Park(why.into()), |session, scan| {
        ensure!(!session.is_closed(), "it is closed");
        allow(session, scan)?;
        ensure!(!scan.is_working(session), "it is working; try again when it is idle");
        if session.is_live() {
            launch::ensure_it_would_return(context, session, &shells)?;
        }
        Ok(())
    })
}

/// Records a transition, and then ends the agent. `allow` may refuse, by the latest scan.
pub fn close_or_park(
    context: &Context,
    id: &SessionId,
    transition: Transition,
    allow: impl Fn(&Session, &Scan) -> Result<()>,
) -> Result<()> {
    let mut processes = Vec::new();
    // The record says so first: a power cut in between then leaves it closed, as was meant.
    let claimed = snapshot::claim(context, IfUnsaved::Fail, |records, scan, events| {
        let session = records.get_mut(id).context("it has been forgotten")?;
        if session.machine != context.machine && session.is_live() {
            bail!("it runs on another machine; do this there");
        }
        allow(session, scan)?;
        processes = session.live_run().map(Run::processes).unwrap_or_default();
        session.mid_turn = false;
        events.push(session.apply(transition.clone(), scan.observation.clock.now));
        Ok(vec![id.clone()])
    })?;
    let (scan, is_parked) = (&claimed.snapshot.scan, matches!(transition, Transition::Park(_)));
    for session in claimed.sessions.iter().filter(|_| is_parked && !processes.is_empty()) {
        // If its pane cannot be kept, it is ended all the same.
        _ = launch::empty_pane(context, scan, session);
    }
    Process::end(&processes)?;
    for session in &claimed.sessions {
        backup::back_up(context, session);
        if is_parked {
            workspace::keep_parked_pane(scan, session);
        } else {
            workspace::close_empty_pane(scan, session);
        }
    }
    Ok(())
}

/// Erases a session's record and copies. Its agent, if it runs, goes on and is no longer kept.
pub fn forget(context: &Context, id: &SessionId) -> Result<()> {
    let claimed = snapshot::claim(context, IfUnsaved::Fail, |_, _, _| Ok(vec![id.clone()]))?;
    let mut edit = context.store.edit()?;
    edit.records.erase(id);
    let mut events = Vec::new();
    for session in &claimed.sessions {
        workspace::close_empty_pane(&claimed.snapshot.scan, session);
        if let Some(process) = session.process() {
            edit.records.forgotten.push(process.clone());
            // Should it leave a registry file, that is not to be taken for an unknown session.
            let key = session.conversation.id().map(|id| leftovers::key(id, process.pid));
            edit.records.seen_leftovers.extend(key);
        }
        events.push(session.event(EventKind::Forgotten, "", Timestamp::now()));
    }
    edit.commit(&events)?;
    let erased = context.store.erase_from_generations(id);
    erased.context("cannot erase it from the earlier generations")?;
    backup::erase(context, &claimed.sessions, &edit.records);
    environment::update_kept_values(context, &edit.records)?;
    scrollback::erase_unwanted(context, &edit.records);
    Ok(())
}
