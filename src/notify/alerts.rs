//! Decides when an alert is told: once, after it has lasted long enough. One that comes too soon
//! after another of its kind is held back, and told with the next if it is not over by then.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

use super::notices::Alert;
use super::wording;
use crate::model::ProblemKind;
use crate::store::outbox::{Message, Outbox, time_left};

/// How often to look whether somebody is still attached, since no event says that they left.
const RECHECK: Duration = Duration::from_secs(60);

/// The alerts that share a message and a throttle.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind {
    name: &'static str,
    /// The least time between two messages.
    throttle: Duration,
    /// How long to wait for more of the same burst.
    gather: Duration,
}

impl Kind {
    pub fn of(kind: ProblemKind) -> Self {
        const HOUR: u64 = 3600;
        let (name, throttle, gather) = match kind {
            ProblemKind::CrashLoop => ("crash loop", HOUR, 0),
            ProblemKind::Held => ("held", 60, 3),
            ProblemKind::Login => ("login", 6 * HOUR, 0),
            ProblemKind::Asking => ("asking", 0, 0),
            ProblemKind::AtRisk => ("at risk", 0, 0),
            ProblemKind::Link => ("link", 600, 0),
            ProblemKind::Limit => ("limit", 300, 0),
            ProblemKind::ApiError => ("api error", 300, 0),
            ProblemKind::LoginEnds => ("login ends", 6 * HOUR, 0),
            ProblemKind::Drift => ("drift", 24 * HOUR, 0),
            // The message after a boot tells of these itself, and has to get there first.
            _ => ("launch", 60, 3),
        };
        Self { name, throttle: Duration::from_secs(throttle), gather: Duration::from_secs(gather) }
    }

    fn held_for(self, outbox: &Outbox, now: Timestamp) -> Duration {
        let last = outbox.posted.get(self.name);
        last.map_or(Duration::ZERO, |last| time_left(self.throttle, *last, now))
    }

    /// Notes that a message of this kind is posted now. False if it is too soon for another.
    pub fn take_turn(self, outbox: &mut Outbox, now: Timestamp) -> bool {
        let is_allowed = self.held_for(outbox, now).is_zero();
        if is_allowed {
            outbox.posted.insert(self.name.into(), now);
        }
        is_allowed
    }
}

/// Returns the messages to post now, and the time until another may be due.
pub fn review(
    alerts: &[Alert],
    outbox: &mut Outbox,
    now: Timestamp,
) -> (Vec<Message>, Option<Duration>) {
    let present: BTreeSet<_> = alerts.iter().map(|alert| &alert.key).collect();
    outbox.told.retain(|key| present.contains(key));
    outbox.noticed.retain(|key, _| present.contains(key));

    let (mut ripe, mut waits) = (BTreeMap::<Kind, Vec<&Alert>>::new(), Vec::new());
    for alert in alerts.iter().filter(|alert| !outbox.told.contains(&alert.key)) {
        let noticed = outbox.noticed.entry(alert.key.clone()).or_insert(now);
        // The clock may have been set back.
        *noticed = now.min(*noticed);
        match time_left(alert.delay, *noticed, now) {
            Duration::ZERO if alert.is_in_sight => {
                waits.push(RECHECK.min(alert.delay.max(RECHECK / 60)))
            }
            Duration::ZERO => ripe.entry(Kind::of(alert.notice.kind)).or_default().push(alert),
            wait => waits.push(wait),
        }
    }

    let mut messages = Vec::new();
    for (kind, news) in ripe {
        let latest = news.iter().map(|new| new.notice.since).max().unwrap_or_default();
        let wait = time_left(kind.gather, latest, now).max(kind.held_for(outbox, now));
        if wait.is_zero() && kind.take_turn(outbox, now) {
            messages.extend(wording::alerts(&news));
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
    use crate::model::{Notice, Session};

    fn alert(kind: ProblemKind, session: &Session, delay: u64) -> Alert<'_> {
        let (key, delay) = (session.id.to_string(), Duration::from_secs(delay));
        let notice = Notice::new(kind, "it was sent SIGTERM", "okaeri restore NAME");
        Alert { notice, key, session, delay, is_in_sight: false, link: None }
    }

    /// The first lines of what is posted at that second, and the seconds until more may be due.
    fn at(second: i64, alerts: &[Alert], outbox: &mut Outbox) -> (String, Option<u64>) {
        let (messages, wait) = review(alerts, outbox, Timestamp::from_second(second).unwrap());
        let headlines = messages.iter().filter_map(|message| message.text.lines().next());
        (headlines.collect(), wait.map(|wait| wait.as_secs()))
    }

    #[test]
    fn a_burst_is_told_once_and_the_next_waits_for_the_throttle() {
        let sessions = ["a", "b", "c"].map(session);
        let alerts = sessions.each_ref().map(|session| alert(ProblemKind::Held, session, 0));
        let mut outbox = Outbox::default();
        let mut at = |second, count| at(second, &alerts[..count], &mut outbox);
        assert_eq!(at(1, 1), ("".into(), Some(2)));
        assert_eq!(at(5, 2), ("2 sessions were lost together: a, b.".into(), None));
        assert_eq!(at(6, 2), ("".into(), None));
        assert_eq!(at(15, 3), ("".into(), Some(50)));
        assert!(at(65, 3).0.starts_with("c was lost"));
    }

    #[test]
    fn a_question_is_told_once_it_has_lasted_and_nobody_is_there() {
        let (session, outbox) = (session("a"), &mut Outbox::default());
        let asking = [alert(ProblemKind::Asking, &session, 300)];
        let watched = [Alert { is_in_sight: true, ..alert(ProblemKind::Asking, &session, 300) }];
        assert_eq!(at(0, &asking, outbox), ("".into(), Some(300)));
        assert_eq!(at(200, &[], outbox), ("".into(), None));
        assert_eq!(at(250, &asking, outbox), ("".into(), Some(300)));
        assert_eq!(at(549, &asking, outbox), ("".into(), Some(1)));
        assert_eq!(at(550, &watched, outbox), ("".into(), Some(60)));
        assert_eq!(at(610, &asking, outbox), ("a is waiting for your answer.".into(), None));
        assert_eq!(at(9000, &asking, outbox), ("".into(), None));
    }
}
