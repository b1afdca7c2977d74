//! The one way in which an agent is ended: to stop it, to park it or to restart it.
//!
//! The wish goes on record first and is then carried out, so the watcher can finish what a killed
//! command has begun. It calls the same function.

use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use derive_more::{Display, Error};

use super::carry_on;
use super::pending::{self, InUse, Loss};
use crate::context::Context;
use crate::environment::Shells;
use crate::format::key;
use crate::host::{self, Process, wait};
use crate::launch::{self, LaunchOptions};
use crate::model::lifecycle::{Step, Task, next_step};
use crate::model::{
    Ending, EventKind, LaunchResult, Move, Notice, Outcome, ProblemKind, Request, Session,
    SessionId, Want, When, Wish, reconcile,
};
use crate::scan::{self, Scan, Sightings};
use crate::sync::claims::{self, Claimed, IfUnsaved};
use crate::sync::snapshot;
use crate::{agents, copies, workspace};

/// What carrying out a request has done.
pub enum Done {
    /// The session is stopped or parked, and this ended with its agent.
    Ended(Vec<Loss>),
    Restarted(Box<LaunchResult>),
    /// This command runs inside the session, so it is done when the turn is over.
    AfterTurn,
}

/// The error for a request that is no longer on record.
#[derive(Debug, Display, Error)]
#[display("it has ended, or something else has been asked of it meanwhile")]
pub struct Withdrawn;

/// The wish of this command, to be carried out at once.
pub fn wish(want: Want, when: When, why: &str) -> Wish {
    let by = Process::find(std::process::id()).map(|own| own.id());
    Wish::requested(want, why, Request { when, asked: host::clock(), by, ..Request::default() })
}

/// The wish to move an agent into tmux.
pub fn wish_into_tmux(when: When) -> Wish {
    let mut wish = wish(Want::Up, when, "it was asked to move into tmux");
    wish.request.iter_mut().for_each(|request| request.into_tmux = true);
    wish
}

/// Records a wish for one session, and carries it out.
pub fn request(context: &Context, id: &SessionId, wish: &Wish) -> Result<Done> {
    record(context, std::slice::from_ref(id), wish)?.remove(0)?;
    carry_out(context, id)
}

/// Records a wish for all these sessions at once. Returns for each whether it applies.
pub fn record(context: &Context, ids: &[SessionId], wish: &Wish) -> Result<Vec<Result<()>>> {
    let mut verdicts = Vec::new();
    let changes_launch = wish.request.as_ref().is_some_and(Request::changes_launch);
    let into_tmux = wish.request.as_ref().is_some_and(|request| request.into_tmux);
    claims::claim(context, IfUnsaved::Fail, |records, scan, events| {
        let mut record = |id| {
            let session = records.require_mut(id)?;
            let is_here = session.machine == context.machine;
            match wish.want {
                Want::Up if let Some(moved) = &session.wish.moved => {
                    bail!("it was moved to {}, and may be running there", moved.host)
                }
                Want::Up if !is_here || !session.is_live() && !changes_launch => {
                    bail!("it is {}, not running here", session.state().word())
                }
                Want::Up if into_tmux && session.outside().is_none() => {
                    bail!("it is in tmux already")
                }
                Want::Up if !into_tmux => session.ensure_in_tmux().map_err(anyhow::Error::msg)?,
                Want::Parked if session.is_closed() => bail!("it is closed"),
                _ if !is_here && session.is_live() => {
                    bail!("it runs on another machine; do this there")
                }
                _ => {}
            }
            let mut wish = wish.clone();
            if let Some(request) = wish.request.as_mut().filter(|_| scan.is_caller(session)) {
                // It is in use by this very command, and its other work is spared all the same.
                let spares_work = matches!(request.when, When::OnceIdle | When::UnlessInUse)
                    && scan.activity(session).is_some();
                request.names_losses = false;
                request.when = if spares_work { When::OnceIdle } else { When::AfterTurn };
            }
            // Another machine may be running it, whatever is asked of it here.
            let moved = session.wish.moved.clone().map(|moved| Move { by: None, ..*moved });
            wish.moved = wish.moved.or(moved.map(Box::new));
            let event = session.set_wish(wish, scan.observation.clock.now);
            events.extend((!session.is_live()).then_some(event));
            Ok(())
        };
        verdicts = ids.iter().map(&mut record).collect();
        Ok(ids.to_vec())
    })?;
    Ok(verdicts)
}

/// Carries out the request that is on record for a session, after waiting for its moment. A request
/// that is refused is taken back.
pub fn carry_out(context: &Context, id: &SessionId) -> Result<Done> {
    let (mut said, mut asked) = (Vec::new(), None);
    loop {
        let mut now = snapshot::preview(context)?;
        let session = now.records.require(id)?;
        let request = session.wish.request.as_ref().ok_or(Withdrawn)?;
        // A later request is for its own command to carry out.
        ensure!(*asked.get_or_insert(request.asked.clone()) == request.asked, Withdrawn);
        let waits_for_turn = matches!(request.when, When::AfterTurn | When::OnceIdle);
        if waits_for_turn && now.scan.is_caller(session) && !is_chore(request) {
            // A watcher takes over when this command ends.
            if !context.has_watcher() {
                host::detach(Task::Finish, std::slice::from_ref(id))?;
            }
            return Ok(Done::AfterTurn);
        }
        now.scan.observation.watched = true;
        let step = next_step(session, &now.scan.observation, &context.config.policy());
        let is_due = !session.is_live() || matches!(step, Step::Act { after: Duration::ZERO, .. });
        let awaited = awaited(request, session, &now.scan);
        if awaited.is_empty() && is_due {
            let is_just_over = host::clock().age_of(session.last_used) < Duration::from_secs(1);
            if request.when == When::AfterTurn || waits_for_turn && is_just_over {
                // The answer is still on its way to the transcript and the phone.
                std::thread::sleep(Duration::from_secs(1));
            }
            match end(context, session) {
                Ok(None) => continue,
                Ok(Some(done)) => return Ok(done),
                Err(error) => return Err(take_back(context, session, error)),
            }
        } else if awaited != said && !awaited.is_empty() {
            log::info!("waiting for {}: it has {}", session.label(), pending::list(&awaited));
            said = awaited;
        }
        std::thread::sleep(Duration::from_millis(400));
    }
}

/// Whether another command made the request, so that nobody reads this one's output.
fn is_chore(request: &Request) -> bool {
    request.by.as_ref().is_none_or(|by| by.pid != std::process::id())
}

/// What a request that waits for an idle agent is still waiting for.
fn awaited(request: &Request, session: &Session, scan: &Scan) -> Vec<Loss> {
    let waits = request.when == When::OnceIdle;
    let mut losses = if waits { pending::losses(session, scan) } else { Vec::new() };
    losses.retain(Loss::is_worth_waiting_for);
    losses
}

/// Ends the agent, and starts the next one if that is wanted. Nothing if the session is no longer
/// as it was `seen`.
fn end(context: &Context, seen: &Session) -> Result<Option<Done>> {
    let (want, request) = (seen.wish.want, seen.wish.request.clone().unwrap_or_default());
    // One restart at a time: a login refreshes a token that works once.
    let _turn = (want == Want::Up).then(|| context.store.lock("restart")).transpose()?;
    let mut shells = if want == Want::Up { Shells::new(context) } else { Shells::at_boot(context) };
    ensure!(
        !request.fresh_env || shells.answers_in(seen.cwd.path()),
        "your shell gave no environment in its directory, so nothing was changed"
    );
    if let Some(process) = seen.live_run().and_then(|run| Process::identified(&run.process)) {
        if want == Want::Up {
            // What was exported by hand is in no file, but the running agent still has it.
            shells.add(process.env().clone());
        }
        // Asking the shell may take seconds, so it is done before the records are locked.
        if want != Want::Closed && request.when != When::Begun && request.conversation.is_none() {
            let differences = launch::ensure_it_would_return(context, seen, &shells)?;
            for difference in differences.iter().filter(|_| want == Want::Parked) {
                log::warn!("{} will differ when it is woken: {}", seen.label(), difference.problem);
            }
        }
    }

    let mut losses = Vec::new();
    let mut claimed = claims::claim(context, IfUnsaved::Fail, |records, scan, events| {
        let is_same =
            |now: &&mut Session| (&now.wish, now.process()) == (&seen.wish, seen.process());
        let Some(session) = records.get_mut(&seen.id).filter(is_same) else { return Ok(vec![]) };
        if !session.is_live() || scan.observation.claimed.contains(&seen.id) {
            return Ok(vec![seen.id.clone()]);
        }
        losses = pending::losses(session, scan);
        match request.when {
            When::OnceIdle if losses.iter().any(Loss::is_worth_waiting_for) => {
                return Ok(Vec::new());
            }
            When::UnlessInUse
                if !losses.is_empty() && request.agreed != Some(key(&pending::list(&losses))) =>
            {
                return Err(InUse(losses.clone()).into());
            }
            When::Now | When::UnlessWorking
                if want != Want::Closed && losses.contains(&Loss::Rewind) =>
            {
                bail!("it has {}, so it was left running; send it a prompt first", Loss::Rewind)
            }
            When::UnlessWorking => pending::ensure_not_working(session, scan)?,
            _ => {}
        }
        match want {
            Want::Up => workspace::keep_pane(scan, session)?,
            // If its pane cannot be kept, it is ended all the same.
            Want::Parked => _ = workspace::keep_pane(scan, session),
            Want::Closed => {}
        }
        session.wish.request = Some(Request { when: When::Begun, ..request.clone() });
        if losses.contains(&Loss::Draft) {
            // It comes back, or is a notice, at the next launch.
            let is_whole = session.draft.as_ref().is_some_and(|draft| draft.is_whole);
            losses.retain(|loss| *loss != Loss::Draft || want == Want::Closed || !is_whole);
            session.draft.get_or_insert_default();
        }
        if want == Want::Up {
            // The result says that a turn was cut off, and a schedule comes back with the conversation.
            losses.retain(|loss| !matches!(loss, Loss::Turn | Loss::ScheduledTask(_)));
            let why = [Some(session.wish.why.clone()), pending::describe_ended(losses.clone())];
            let why = why.into_iter().flatten().collect::<Vec<_>>().join("; ");
            events.push(session.event(EventKind::Restarting, why, scan.observation.clock.now));
        }
        Ok(vec![seen.id.clone()])
    })?;
    let Some(session) = claimed.sessions.first_mut() else { return Ok(None) };

    let (scan, mut events) = (&claimed.snapshot.scan, Vec::new());
    if let Some(run) = session.live_run() {
        Process::end(&run.processes())?;
        // A launcher takes a moment to follow its agent.
        let root = scan.pane(run).filter(|_| !session.launch.from_shell).map(|pane| pane.pid);
        wait::until(Duration::from_secs(2), || root.and_then(Process::find).is_none());
        let ending = Ending { found: host::clock(), ..Ending::default() };
        // No screen has shown its mode, which it may have written down as it ended.
        if run.outside.is_some() {
            let left = agents::named(&session.agent)?.exit_evidence(session);
            let (report, now) = (left.report.as_ref(), ending.found.now);
            events.extend(reconcile::apply_last_report(session, report, left.trace, true, now));
        }
        let event = reconcile::record_ending(session, ending, &context.config.policy());
        events.extend((want != Want::Up).then_some(event));
    }
    copies::back_up(context, session);
    match want {
        Want::Up => return restart(context, claimed, shells).map(Some),
        Want::Parked => workspace::keep_parked_pane(scan, session),
        Want::Closed => workspace::close_empty_pane(scan, session),
    }
    session.wish.request = None;
    session.notices.retain(|notice| notice.is_past);
    let mut edit = context.store.edit()?;
    edit.records.put(session.clone())?;
    edit.commit(&events)?;
    Ok(Some(Done::Ended(losses)))
}

/// Launches the one claimed session, whose agent has been ended.
fn restart(context: &Context, mut claimed: Claimed, shells: Shells) -> Result<Done> {
    let (old, snapshot) = (claimed.sessions[0].clone(), &mut claimed.snapshot);
    snapshot.scan = scan::scan(context, &snapshot.records, &Sightings::default())?;
    let options = LaunchOptions { shells, first_arguments: None };
    let mut results = launch::launch_all(context, claimed, &options, &mut |_, _| {});
    let mut result = results.pop().context("it has been forgotten")?;
    // Its conversation had gone to the background, and the old process there goes on.
    if result.outcome == Outcome::Running {
        result.outcome = Outcome::Failed;
    }
    if result.outcome.is_failure() {
        call_off_restarts(context, &old.wish)?;
    }
    let version = |session: &Session| session.run.as_ref()?.version.clone();
    let change = match version(&old).zip(version(&result.session)) {
        _ if !result.session.is_live() => None,
        _ if old.outside().is_some() => Some("it is in tmux now".into()),
        Some((old, new)) if old == new => Some(format!("still {old}")),
        versions => versions.map(|(old, new)| format!("from {old} to {new}")),
    };
    result.notes.splice(..0, change);
    carry_on::unasked(context, std::slice::from_mut(&mut result));
    Ok(Done::Restarted(Box::new(result)))
}

/// Takes back the other restarts that were asked for together with one that has failed.
pub fn call_off_restarts(context: &Context, failed: &Wish) -> Result<()> {
    let asked = |wish: &Wish| Some(wish.request.as_ref()?.asked.clone());
    let mut edit = context.store.edit()?;
    for Session { wish, .. } in edit.records.sessions.iter_mut().filter(|one| one.is_live()) {
        if wish.want == Want::Up && !wish.has_begun() && asked(wish) == asked(failed) {
            *wish = Wish::default();
        }
    }
    edit.commit(&[])
}

/// Takes back a request that was refused, and leaves a notice if no person is there to be told.
/// One that has begun is left to the watcher.
fn take_back(context: &Context, seen: &Session, error: anyhow::Error) -> anyhow::Error {
    let write = || {
        let mut edit = context.store.edit()?;
        let session = edit.records.require_mut(&seen.id)?;
        let (now, mut events) = (host::clock().now, Vec::new());
        if session.wish.has_begun() {
            session.wish.request.iter_mut().for_each(|request| request.by = None);
        } else if session.wish == seen.wish {
            if session.wish.request.as_ref().is_some_and(is_chore) {
                let (verb, done) = session.wish.verb();
                let what = format!("it was not {done}: {error:#}");
                events.push(session.event(EventKind::Refused, &what, now));
                let notice = Notice::new(ProblemKind::Refused, what, format!("okaeri {verb} NAME"));
                session.notices.push(notice.happened(now));
            }
            session.wish = Wish::default();
        }
        edit.commit(&events)?;
        drop(edit);
        match seen.wish.want {
            Want::Up if !error.is::<InUse>() => call_off_restarts(context, &seen.wish),
            _ => Ok(()),
        }
    };
    write().unwrap_or_else(|unsaved| log::warn!("{unsaved:#}"));
    error
}
