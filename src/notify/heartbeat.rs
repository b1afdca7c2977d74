//! Lets the user hear of a machine that has gone silent: by a message on ntfy that keeps being
//! postponed, or by a service that expects pings.

use std::cell::LazyCell;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};

use super::channels::{ask_ntfy, curl, proxies};
use crate::context::Context;
use crate::format::key;
use crate::host;
use crate::model::Environment;
use crate::store::outbox::time_left;

/// Stands for the keys of the config that are about this. Nothing if it is turned off.
fn settings(context: &Context) -> Option<String> {
    let notify = &context.config.notify;
    let is_on = notify.dead_after.is_some() || notify.ping.is_some();
    is_on.then(|| key(&format!("{:?} {:?} {:?}", notify.dead_after, notify.ping, notify.ntfy)))
}

pub fn due_in(context: &Context) -> Option<Duration> {
    // Two in a row may fail before the user is alarmed.
    let every =
        context.config.notify.dead_after.map_or(Duration::from_mins(5), |silence| silence.0 / 3);
    match (context.store.outbox(&context.machine).heartbeat, settings(context)) {
        (None, None) => None,
        (Some((at, sent_with)), Some(settings)) if sent_with == settings => {
            Some(time_left(every, at, Timestamp::now()))
        }
        _ => Some(Duration::ZERO),
    }
}

/// Why a heartbeat is sent.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Timer,
    /// A person wants to see that it works.
    Test,
    Uninstall,
}

/// Sends one. The postponed message is withdrawn if it is no longer wanted.
pub fn send(context: &Context, occasion: Occasion) -> Result<()> {
    let (notify, now) = (&context.config.notify, Timestamp::now());
    let (is_last, proxies) = (occasion == Occasion::Uninstall, LazyCell::new(|| proxies(context)));
    let postponed = postpone(context, occasion, &|| &proxies);
    if let Some(ping) = notify.ping.as_ref().filter(|_| !is_last) {
        let status = curl(&ping.0, &[], &proxies)?;
        ensure!(
            status.starts_with('2'),
            "the ping was answered with HTTP {status}; check notify.ping"
        );
    }
    postponed?;
    let settings = settings(context).filter(|_| !is_last);
    context.store.edit_outbox(&context.machine, |outbox| {
        outbox.heartbeat = settings.map(|settings| (now, settings))
    })
}

/// Has ntfy send its message after the silence in the config, or withdraws the one that it holds.
fn postpone<'p>(
    context: &Context,
    occasion: Occasion,
    proxies: &dyn Fn() -> &'p Environment,
) -> Result<()> {
    let notify = &context.config.notify;
    let silence =
        notify.dead_after.filter(|_| occasion != Occasion::Uninstall).map(|after| after.0);
    let Some(topic) = &notify.ntfy else { return Ok(()) };
    // A message replaces the one of the same name. A server that cannot do that refuses this path.
    let url = format!("{}/{}/okaeri-{}", topic.server, topic.topic, context.installation());
    let ask =
        |options: &[(&str, &str)]| ask_ntfy(&url, notify.ntfy_token.as_deref(), options, proxies());
    let (last, now) = (context.store.outbox(&context.machine).postponed, Timestamp::now());
    if let Some(silence) = silence {
        // A ping that fails is tried again every minute, and ntfy limits the number of messages.
        let is_recent =
            |at| occasion == Occasion::Timer && !time_left(silence / 6, at, now).is_zero();
        if last.is_some_and(|(at, with)| Some(with) == settings(context) && is_recent(at)) {
            return Ok(());
        }
        let (host, length) = (host::hostname(), SignedDuration::try_from(silence)?);
        let text = format!(
            "{host} has been silent for {length:#}. It is down or offline, or okaeri is not running."
        );
        ask(&[
            ("header", &format!("In: {}s", silence.as_secs())),
            ("header", &format!("Title: okaeri on {host}")),
            ("header", "Priority: 4"),
            ("data-raw", &text),
        ])?;
    } else if last.is_some() {
        ask(&[("request", "DELETE")])?;
    }
    // With a silence there are always settings.
    let postponed = silence.and(settings(context)).map(|settings| (now, settings));
    context.store.edit_outbox(&context.machine, |outbox| outbox.postponed = postponed)
}
