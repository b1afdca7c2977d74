//! `outbox/<machine>.json`: the notifications that wait for each channel, and what has been told.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::File;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::directory::Store;
use super::files;
use crate::model::MachineId;

const MAX_MESSAGES: usize = 20;
const MAX_AGE: SignedDuration = SignedDuration::from_hours(24);
const LONGEST_BACKOFF: Duration = Duration::from_secs(300);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outbox {
    /// The last boot whose restore has been reported.
    pub boot: String,
    /// By kind: when the last message of it was posted.
    pub posted: BTreeMap<String, Timestamp>,
    /// The troubles that have been told of, and are not over.
    pub told: BTreeSet<String>,
    /// When each trouble that is not over was first seen.
    pub noticed: BTreeMap<String, Timestamp>,
    /// When the machine last reported that it is up, and the settings that it did so with.
    pub heartbeat: Option<(Timestamp, String)>,
    /// The same for the message that ntfy holds back, if it holds one.
    pub postponed: Option<(Timestamp, String)>,
    /// By channel.
    pub queues: BTreeMap<String, Queue>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Queue {
    pub messages: VecDeque<Message>,
    failures: u32,
    failed: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub at: Timestamp,
    pub text: String,
    pub needs_attention: bool,
    /// What a tap on it opens. It is in the text too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
}

/// What is left of `span` after `start`. Nothing, if the clock has been set back past it.
pub fn time_left(span: Duration, start: Timestamp, now: Timestamp) -> Duration {
    Duration::try_from(now.duration_since(start))
        .map_or(Duration::ZERO, |passed| span.saturating_sub(passed))
}

impl Queue {
    /// The oldest message makes way, and the channel gets a try at once.
    pub fn push(&mut self, message: Message) {
        if self.messages.len() >= MAX_MESSAGES {
            self.messages.pop_front();
        }
        self.messages.push_back(message);
        self.failures = 0;
    }

    pub fn note_sent(&mut self, message: &Message) {
        self.messages.retain(|waiting| waiting != message);
        self.failures = 0;
    }

    pub fn note_failure(&mut self, now: Timestamp) {
        self.failures = self.failures.saturating_add(1);
        self.failed = now;
    }

    pub fn drop_stale(&mut self, now: Timestamp) {
        self.messages.retain(|message| now.duration_since(message.at) < MAX_AGE);
    }

    /// The time until the next try, if there is anything to send.
    pub fn due_in(&self, now: Timestamp) -> Option<Duration> {
        let backoff = match self.failures {
            0 => Duration::ZERO,
            failures => Duration::from_secs(2u64.saturating_pow(failures)).min(LONGEST_BACKOFF),
        };
        (!self.messages.is_empty()).then(|| time_left(backoff, self.failed, now))
    }
}

impl Store {
    /// An unreadable one counts as empty: it holds nothing that cannot be done without.
    pub fn outbox(&self, machine: &MachineId) -> Outbox {
        files::read_json(&self.machine_file("outbox", machine)).unwrap_or_default()
    }

    /// `change` runs under a lock, so it must not wait for anything.
    pub fn edit_outbox<T>(
        &self,
        machine: &MachineId,
        change: impl FnOnce(&mut Outbox) -> T,
    ) -> Result<T> {
        self.directory("outbox")?;
        let _lock = self.lock("outbox/edit")?;
        let before = self.outbox(machine);
        let mut outbox = before.clone();
        let answer = change(&mut outbox);
        if outbox != before {
            let path = self.machine_file("outbox", machine);
            files::replace(&path, &serde_json::to_vec_pretty(&outbox)?)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(answer)
    }

    /// Held while sending, so that no message goes out twice.
    pub fn become_sender(&self, channel: &str) -> Result<File> {
        self.directory("outbox")?;
        self.lock(&format!("outbox/{channel}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(seconds: i64) -> Timestamp {
        Timestamp::from_second(seconds).unwrap()
    }

    fn message(seconds: i64) -> Message {
        Message { at: at(seconds), ..Message::default() }
    }

    #[test]
    fn a_queue_is_bounded_in_size_and_age() {
        let mut queue = Queue::default();
        (0..50).for_each(|second| queue.push(message(second)));
        assert_eq!((queue.messages.len(), queue.messages[0].at), (20, at(30)));
        queue.drop_stale(at(24 * 3600 + 48));
        assert_eq!(queue.messages, [message(49)]);
        queue.note_sent(&message(49));
        assert_eq!(queue.due_in(at(50)), None);
    }

    #[test]
    fn retries_slow_down_to_a_limit_and_survive_a_clock_set_back() {
        let mut queue = Queue::default();
        queue.push(message(0));
        let waits = [(); 10].map(|()| {
            queue.note_failure(at(100));
            queue.due_in(at(100)).unwrap().as_secs()
        });
        assert_eq!(waits, [2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
        assert_eq!(queue.due_in(at(5)), Some(Duration::ZERO));
    }
}
