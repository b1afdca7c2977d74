//! Notifications. They are posted to an outbox on disk, and a process of its own sends them.

mod channels;
mod troubles;
mod wording;

use std::time::Duration;

use anyhow::Result;
use channels::Channel;
use jiff::Timestamp;

use crate::host;
use crate::keeper::chores::Chore;
use crate::keeper::{Keeper, Survey};
use crate::model::{LaunchResult, Outcome};
use crate::store::outbox::{Message, Outbox};

/// Puts what `compose` gives in the queue of every channel, and says whether that was anything.
fn post(keeper: &Keeper, compose: impl FnOnce(&mut Outbox) -> Vec<Message>) -> bool {
    let channels = Channel::all(&keeper.config);
    let posted = keeper.store.edit_outbox(&keeper.machine, |outbox| {
        let messages = compose(outbox);
        for message in &messages {
            for channel in &channels {
                let queue = outbox.queues.entry(channel.name().into()).or_default();
                queue.push(message.clone());
            }
        }
        !messages.is_empty()
    });
    posted.unwrap_or_else(|error| {
        log::warn!("cannot post a notification: {error:#}");
        false
    })
}

/// The time until a message is due to be sent, if one is waiting.
fn next_delivery(keeper: &Keeper) -> Option<Duration> {
    let (outbox, now) = (keeper.store.outbox(&keeper.machine), Timestamp::now());
    let due_in = |channel: &Channel| outbox.queues.get(channel.name())?.due_in(now);
    Channel::all(&keeper.config).iter().filter_map(due_in).min()
}

/// Reports a restore of all that was waiting, if it is the first of this boot.
pub fn after_restore(keeper: &Keeper, verdicts: &[LaunchResult]) {
    let was_restored = |verdict: &LaunchResult| match verdict.outcome {
        Outcome::Running => false,
        Outcome::Blocked => verdict.record.live_run().is_none_or(|run| run.by_okaeri),
        _ => true,
    };
    let report = |outbox: &mut Outbox| {
        let first = std::mem::replace(&mut outbox.boot, host::boot_id().into()) != host::boot_id();
        Vec::from_iter(
            (first && verdicts.iter().any(was_restored)).then(|| wording::boot(verdicts)),
        )
    };
    let dispatch = || Chore::Deliver.detach().unwrap_or_else(|error| log::warn!("{error:#}"));
    if !keeper.config.notify.has_channel() || !post(keeper, report) {
        return;
    }
    dispatch();
    let records = keeper.without_login(verdicts.iter().map(|verdict| &verdict.record));
    let warning = |outbox: &mut Outbox| {
        Vec::from_iter(troubles::LOGIN.message(&records, outbox, Timestamp::now()))
    };
    if !records.is_empty() && post(keeper, warning) {
        dispatch();
    }
}

/// The watcher's listener: posts what a look shows, and gives the time until there is more to do.
pub fn after_look(keeper: &Keeper, survey: &Survey) -> Option<Duration> {
    if !keeper.config.notify.has_channel() || survey.look.seen.stopping {
        return None;
    }
    let (troubles, mut held_back) = (troubles::of(keeper, survey), None);
    post(keeper, |outbox| {
        let (messages, wait) = troubles::review(&troubles, outbox, Timestamp::now());
        held_back = wait;
        messages
    });
    next_delivery(keeper).into_iter().chain(held_back).min()
}

/// Each channel in a thread, so that one that is down does not hold up another.
fn on_every_channel(
    keeper: &Keeper,
    work: impl Fn(&Channel) -> Result<()> + Sync,
) -> Vec<(&'static str, Result<()>)> {
    let channels = Channel::all(&keeper.config);
    let mut results: Vec<_> = channels.iter().map(|channel| (channel.name(), Ok(()))).collect();
    std::thread::scope(|scope| {
        for (channel, (_, result)) in channels.iter().zip(&mut results) {
            scope.spawn(|| *result = work(channel));
        }
    });
    results
}

/// Sends what is due. Trying again is the watcher's business, or else this process stays for it.
pub fn deliver(keeper: &Keeper) -> Result<()> {
    loop {
        let results = on_every_channel(keeper, |channel| drain(keeper, channel));
        results.into_iter().try_for_each(|(_, result)| result)?;
        match next_delivery(keeper) {
            Some(wait) if !keeper.has_watcher() => std::thread::sleep(wait),
            _ => return Ok(()),
        }
    }
}

/// Fails only if the outbox cannot be written.
fn drain(keeper: &Keeper, channel: &Channel) -> Result<()> {
    let (store, name) = (&keeper.store, channel.name());
    let _lock = store.become_sender(name)?;
    let due = |outbox: &mut Outbox| {
        let (queue, now) = (outbox.queues.get_mut(name)?, Timestamp::now());
        queue.drop_stale(now);
        queue.due_in(now).filter(Duration::is_zero)?;
        // Noted beforehand: with an outbox that cannot be written, it would be sent for ever.
        queue.note_failure(now);
        queue.messages.front().cloned()
    };
    while let Some(message) = store.edit_outbox(&keeper.machine, due)? {
        if let Err(error) = channel.send(&message) {
            log::warn!("cannot notify through {name}, and will try again: {error:#}");
            break;
        }
        store.edit_outbox(&keeper.machine, |outbox| {
            outbox.queues.entry(name.into()).or_default().note_sent(&message)
        })?;
    }
    Ok(())
}

/// Sends a test message at once, and says how each channel did.
pub fn test(keeper: &Keeper) -> Vec<(&'static str, Result<()>)> {
    on_every_channel(keeper, |channel| channel.send(&wording::test()))
}
