//! Tells a session what it has lost, and asks it to carry on.

use anyhow::{Result, bail, ensure};

use super::send::Sender;
use crate::context::Context;
use crate::format::{clock_time, local_time, printable, time_zone};
use crate::host::{self, parallel};
use crate::model::lifecycle::windows::CONTINUE_WITHIN;
use crate::model::{EventKind, LaunchResult, Notice, Outcome, ProblemKind, Session, SessionId};
use crate::scan::Scan;
use crate::sync::snapshot;

const REQUEST: &str = "Please carry on.";
const CAUTION: &str = "The work that is listed below was cut off, and may have been done in whole or in part. Check what is already done before you repeat anything.";
/// Work that has ended in a crash this often in a row may be what causes it.
const MOST_CONTINUATIONS: u32 = 3;

/// The prompt for a session, after the user's own words if there are any. Nothing if it has
/// neither lost anything nor been moved.
pub fn prompt(session: &Session, scan: &Scan, own_words: Option<&str>) -> Result<Option<String>> {
    let work: Vec<_> =
        session.open_notices().filter(|notice| notice.is_unfinished_work()).collect();
    let moved = session.moved_here.as_ref().map(|how| {
        format!("This session has been moved {}. Earlier messages may have the old paths. Ignored files and running programs may be missing.", printable(how))
    });
    if work.is_empty() {
        return Ok(moved.map(|moved| format!("{}\n\n{moved}", own_words.unwrap_or(REQUEST))));
    }
    let limit_end = scan.live_agent(session).and_then(|live| live.report.limit?.until);
    if let Some(end) = limit_end.filter(|end| *end > scan.observation.clock.now) {
        bail!("it is at a usage limit until {}; continue it then", clock_time(end));
    }
    let (used, zone) = (local_time(session.last_used), time_zone());
    let mut lines = vec![format!("{} {CAUTION}", own_words.unwrap_or(REQUEST)), String::new()];
    lines.push(match work.iter().find(|notice| !notice.cause.is_empty()) {
        Some(Notice { cause, since, .. }) => format!(
            "This session was interrupted: {cause}. It was last at work at {used} {zone}, and was resumed at {}. What happened to it:",
            local_time(*since)
        ),
        None => format!("This session stopped at {used} {zone}:"),
    });
    let panes = session.open_notices().filter(|notice| notice.kind == ProblemKind::Pane);
    let listed = work.into_iter().chain(panes);
    lines.extend(listed.map(|notice| format!("- {}", printable(&notice.text()))));
    lines.extend(moved);
    Ok(Some(lines.join("\n")))
}

/// Sends that prompt, and waits until its turn has begun. False if there was nothing to tell.
pub fn send(context: &Context, id: &SessionId, own_words: Option<&str>) -> Result<bool> {
    // Looked up only now, since a sender before this one may have told it.
    let sender = Sender::new(context, id)?;
    let now = snapshot::preview(context)?;
    let session = now.records.require(id)?;
    let Some(text) = prompt(session, &now.scan, own_words)? else { return Ok(false) };
    // Claude Code marks a paste of several lines as quoted, so the request is pasted by itself.
    let sent = sender.send_in_two(&text, text.find('\n').unwrap_or_default())?;
    context.store.change_session(id, |stored| {
        stored.moved_here = None;
        stored.notices.retain(|notice| !(notice.is_past && notice.is_unfinished_work()));
    })?;
    ensure!(sender.has_begun(&sent)?, "it took the prompt, but no turn began");
    Ok(true)
}

/// Continues the sessions that a launch has just brought back with lost work, if the config says to.
pub fn unasked(context: &Context, results: &mut [LaunchResult]) {
    let Some(words) = context.config.restore.continue_prompt.as_deref() else { return };
    let is_due = |result: &&mut LaunchResult| {
        result.outcome == Outcome::Resumed && result.lost.iter().any(Notice::is_cut_off_work)
    };
    let mut due: Vec<_> = results.iter_mut().filter(is_due).collect();
    for some in due.chunks_mut(4) {
        let tried = parallel::map(some, |result| try_unasked(context, result, words));
        for (result, tried) in some.iter_mut().zip(tried) {
            let (label, now) = (result.session.label(), host::clock().now);
            match tried {
                Ok(()) => {
                    log::info!("{label} was prompted to go on");
                    for lost in result.lost.iter_mut().filter(|lost| lost.is_unfinished_work()) {
                        lost.fix = Notice::DISMISS.into();
                    }
                }
                Err(error) => {
                    let why = format!("it was not prompted to go on: {error:#}");
                    log::info!("{label}: {why}");
                    context.store.log(&[result.session.event(EventKind::Refused, why, now)]);
                }
            }
        }
    }
}

fn try_unasked(context: &Context, result: &LaunchResult, words: &str) -> Result<()> {
    let session = &result.session;
    ensure!(result.differences().is_empty(), "it has come back different");
    let age = host::clock().age_of(session.last_used);
    ensure!(age < CONTINUE_WITHIN, "its work is more than a day old");
    ensure!(
        session.continuations < MOST_CONTINUATIONS,
        "it has ended three times in a row after such a prompt"
    );
    // Counted first, since the work may end the machine at once.
    context.store.change_session(&session.id, |stored| stored.continuations += 1)?;
    Sender::new(context, &session.id)?.wait_for_prompt()?;
    send(context, &session.id, Some(words)).map(drop)
}
