//! The alerts that are worth a message between boots. One that comes too soon after another of
//! its kind is held back, and told with the next if it is not over by then.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;

use super::wording;
use crate::context::Context;
use crate::model::{ProblemKind, Session, WaitCause};
use crate::snapshot::Snapshot;
use crate::store::outbox::{Message, Outbox, time_left};

pub struct Kind {
    name: &'static str,
    /// The least time between two messages.
    throttle: Duration,
    /// How long to wait for more of the same burst.
    gather: Duration,
    wording: fn(&[&Session]) -> Message,
}

const CRASH_LOOP: Kind = Kind {
    name: "crash loop",
    throttle: Duration::from_secs(3600),
    gather: Duration::ZERO,
    wording: wording::crash_loop,
};
const TOGETHER: Kind = Kind {
    name: "lost together",
    throttle: Duration::from_secs(900),
    gather: Duration::from_secs(5),
    wording: wording::lost_together,
};
pub const LOGIN: Kind = Kind {
    name: "login",
    throttle: Duration::from_secs(6 * 3600),
    gather: Duration::ZERO,
    wording: wording::logged_out,
};

pub struct Alert<'a> {
    kind: &'static Kind,
    /// Tells this occurrence from any other.
    key: String,
    session: &'a Session,
}

pub fn find<'a>(context: &Context, snapshot: &'a Snapshot) -> Vec<Alert<'a>> {
    let scan = &snapshot.scan;
    let alert = |session: &'a Session| {
        session.process().filter(|process| process.boot == scan.observation.clock.boot)?;
        let key = format!("{} {}", session.id, session.since());
        let (kind, key) = if session.failed_because(ProblemKind::CrashLoop) {
            (&CRASH_LOOP, key)
        } else if session.waits_because(WaitCause::EndedTogether) {
            (&TOGETHER, key)
        } else if scan.live_agent(session)?.report.logged_out {
            (&LOGIN, session.agent.to_string())
        } else {
            return None;
        };
        Some(Alert { kind, key, session })
    };
    let own = snapshot.records.sessions.iter().filter(|session| session.machine == context.machine);
    own.filter_map(alert).collect()
}

impl Kind {
    fn held_for(&self, outbox: &Outbox, now: Timestamp) -> Duration {
        let last = outbox.posted.get(self.name);
        last.map_or(Duration::ZERO, |last| time_left(self.throttle, *last, now))
    }

    /// Nothing if it is too soon for another.
    pub fn message(
        &self,
        sessions: &[&Session],
        outbox: &mut Outbox,
        now: Timestamp,
    ) -> Option<Message> {
        self.held_for(outbox, now).is_zero().then(|| {
            outbox.posted.insert(self.name.into(), now);
            (self.wording)(sessions)
        })
    }
}

/// The messages to post now, and the time until one that is held back is due.
pub fn review(
    alerts: &[Alert],
    outbox: &mut Outbox,
    now: Timestamp,
) -> (Vec<Message>, Option<Duration>) {
    let present: BTreeSet<_> = alerts.iter().map(|alert| &alert.key).collect();
    outbox.told.retain(|key| present.contains(key));
    let (mut messages, mut waits) = (Vec::new(), Vec::new());
    for kind in [&CRASH_LOOP, &TOGETHER, &LOGIN] {
        let is_news = |new: &&Alert| new.kind.name == kind.name && !outbox.told.contains(&new.key);
        let news: Vec<_> = alerts.iter().filter(is_news).collect();
        let Some(latest) = news.iter().map(|new| new.session.since()).max() else {
            continue;
        };
        let wait = time_left(kind.gather, latest, now).max(kind.held_for(outbox, now));
        if wait.is_zero() {
            let sessions: Vec<_> = news.iter().map(|new| new.session).collect();
            messages.extend(kind.message(&sessions, outbox, now));
            outbox.told.extend(news.iter().map(|new| new.key.clone()));
        } else {
            waits.push(wait);
        }
    }
    (messages, waits.into_iter().min())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::samples::session;

    #[test]
    fn a_burst_is_told_once_and_the_next_waits_for_the_throttle() {
        let sessions = ["a", "b", "c"].map(session);
        let alerts = sessions.each_ref().map(|session| Alert {
            kind: &TOGETHER,
            key: session.id.to_string(),
            session,
        });
        let mut outbox = Outbox::default();
        let mut at = |second, count| {
            let (messages, wait) =
                review(&alerts[..count], &mut outbox, Timestamp::from_second(second).unwrap());
            let headlines = messages.iter().filter_map(|message| message.text.lines().next());
            (headlines.collect::<String>(), wait.map(|wait| wait.as_secs()))
        };
        assert_eq!(at(1, 1), ("".into(), Some(4)));
        assert_eq!(at(5, 2), ("2 sessions were lost together: a, b.".into(), None));
        assert_eq!(at(6, 2), ("".into(), None));
        assert_eq!(at(105, 3), ("".into(), Some(800)));
        assert!(at(905, 3).0.starts_with("c was lost"));
    }
}
