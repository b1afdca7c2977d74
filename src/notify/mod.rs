//! Notifications. They are posted to an outbox on disk, and a process of its own sends them.

mod alerts;
mod channels;
pub mod heartbeat;
mod notices;
mod wording;

use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;

use self::alerts::Kind;
use self::channels::{Channel, proxies};
use crate::context::Context;
use crate::host;
use crate::model::lifecycle::Task;
use crate::model::{LaunchResult, Meaning, Outcome, ProblemKind, Session};
use crate::ops::check::login;
use crate::store::outbox::{Message, Outbox};
use crate::sync::snapshot::Snapshot;

/// Puts what `compose` gives in the queue of every channel, and says whether that was anything.
fn post(context: &Context, compose: impl FnOnce(&mut Outbox) -> Vec<Message>) -> bool {
    let channels = Channel::all(&context.config);
    let posted = context.store.edit_outbox(&context.machine, |outbox| {
        let messages = compose(outbox);
        for (message, channel) in messages.iter().cartesian_product(&channels) {
            outbox.queues.entry(channel.name().into()).or_default().push(message.clone());
        }
        !messages.is_empty()
    });
    posted.unwrap_or_else(|error| {
        log::warn!("cannot post a notification: {error:#}");
        false
    })
}

/// The time until a message is due to be sent, if one is waiting.
fn next_delivery(context: &Context) -> Option<Duration> {
    let (outbox, now) = (context.store.outbox(&context.machine), Timestamp::now());
    let due_in = |channel: &Channel| outbox.queues.get(channel.name())?.due_in(now);
    Channel::all(&context.config).iter().filter_map(due_in).min()
}

/// Reports a restore of all that was waiting, if it is the first of this boot.
pub fn after_restore(context: &Context, results: &[LaunchResult]) {
    let was_restored = |result: &LaunchResult| match result.outcome {
        Outcome::Running => false,
        Outcome::Blocked => result.session.live_run().is_none_or(|run| run.by_okaeri),
        _ => true,
    };
    let records = context.store.read().unwrap_or_default();
    let report = |outbox: &mut Outbox| {
        let last_boot = std::mem::replace(&mut outbox.boot, host::boot_id().into());
        let went_with_it = |session: &&Session| {
            let ending = session.ending().filter(|ending| ending.meaning() == Meaning::WentDown);
            session.is_parked_from_outside()
                && ending.is_some_and(|ending| {
                    ending.found.boot == host::boot_id()
                        || ending.found.boot == *last_boot && !ending.evidence.rebooted
                })
        };
        let parked = records.on(&context.machine).filter(went_with_it).count();
        let is_news =
            last_boot != host::boot_id() && (parked > 0 || results.iter().any(was_restored));
        for session in results.iter().map(|result| &result.session).filter(|_| is_news) {
            let of_launch = session.open_notices().filter(|notice| {
                notice.is_past || !session.is_live() || notice.kind == ProblemKind::Blocked
            });
            outbox.told.extend(of_launch.map(|notice| notices::key(session, notice)));
        }
        Vec::from_iter(is_news.then(|| wording::boot(results, parked, context.config.web.url())))
    };
    let dispatch =
        || host::detach(Task::Deliver, &[]).unwrap_or_else(|error| log::warn!("{error:#}"));
    if !context.config.notify.has_channel() || !post(context, report) {
        return;
    }
    dispatch();
    let sessions = login::logged_out(context, results.iter().map(|result| &result.session));
    let warning = |outbox: &mut Outbox| {
        let is_allowed = Kind::of(ProblemKind::Login).take_turn(outbox, Timestamp::now());
        Vec::from_iter(is_allowed.then(|| wording::logged_out(&sessions)))
    };
    if !sessions.is_empty() && post(context, warning) {
        dispatch();
    }
}

/// Posts what the watcher's scan shows, and gives the time until there is more to do.
pub fn after_scan(context: &Context, snapshot: &Snapshot) -> Option<Duration> {
    let seen = &snapshot.scan.observation;
    if !context.config.notify.has_channel() || seen.stopping {
        return None;
    }
    // The restore after a boot has a message of its own, for the notices that it leaves.
    let is_being_restored =
        |session: &Session| seen.claimed.contains(&session.id) && !seen.ran_in_this_boot(session);
    if snapshot.records.sessions.iter().any(is_being_restored) {
        return next_delivery(context);
    }
    let ((alerts, next_cause), mut held_back) = (notices::find(context, snapshot), None);
    post(context, |outbox| {
        let (messages, wait) = alerts::review(&alerts, outbox, Timestamp::now());
        held_back = wait;
        messages
    });
    [next_delivery(context), held_back, next_cause].into_iter().flatten().min()
}

/// Sends what is due. Trying again is the watcher's business, or else this process stays for it.
pub fn deliver(context: &Context) -> Result<()> {
    let channels = Channel::all(&context.config);
    loop {
        // Each channel in a thread, so that one that is down does not hold up another.
        let results = host::parallel::map(&channels, |channel| drain(context, channel));
        results.into_iter().collect::<Result<()>>()?;
        match next_delivery(context) {
            Some(wait) if !context.has_watcher() => std::thread::sleep(wait),
            _ => return Ok(()),
        }
    }
}

/// Fails only if the outbox cannot be written.
fn drain(context: &Context, channel: &Channel) -> Result<()> {
    let (store, name) = (&context.store, channel.name());
    let _lock = store.become_sender(name)?;
    let proxies = std::cell::LazyCell::new(|| proxies(context));
    let due = |outbox: &mut Outbox| {
        let (queue, now) = (outbox.queues.get_mut(name)?, Timestamp::now());
        queue.due_in(now).filter(Duration::is_zero)?;
        // Noted beforehand: with an outbox that cannot be written, it would be sent for ever.
        queue.note_failure(now);
        queue.messages.front().cloned()
    };
    while let Some(message) = store.edit_outbox(&context.machine, due)? {
        if let Err(error) = channel.send(&message, &proxies) {
            log::warn!("cannot notify through {name}, and will try again: {error:#}");
            // Only after a failure: a clock that has jumped must not cost a message that could be sent.
            store.edit_outbox(&context.machine, |outbox| {
                outbox.queues.entry(name.into()).or_default().drop_stale(Timestamp::now())
            })?;
            break;
        }
        store.edit_outbox(&context.machine, |outbox| {
            outbox.queues.entry(name.into()).or_default().note_sent(&message)
        })?;
    }
    Ok(())
}

/// Sends a test message at once, and says how each channel did.
pub fn test(context: &Context) -> Vec<(&'static str, Result<()>)> {
    let mut results = host::parallel::map(&Channel::all(&context.config), |channel| {
        (channel.name(), channel.send(&wording::test(), &proxies(context)))
    });
    // With no watcher to postpone it, the message would be a false alarm.
    if heartbeat::due_in(context).is_some() && context.has_watcher() {
        results.push(("heartbeat", heartbeat::send(context, heartbeat::Occasion::Test)));
    }
    results
}

/// Tells of backups that keep failing, or keep lacking something, once.
pub fn after_backup(context: &Context) {
    const FAILURES: u32 = 3;
    let backups = context.store.backups(&context.machine);
    let in_a_row = if backups.failures > 0 { backups.failures } else { backups.incomplete };
    if in_a_row == FAILURES && context.config.notify.has_channel() {
        post(context, |_| vec![wording::backup_fails(&backups)]);
    }
}
