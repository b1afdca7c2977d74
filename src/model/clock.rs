//! A moment, by the calendar and by the time since boot.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::BootId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clock {
    pub now: Timestamp,
    pub boot: BootId,
    pub uptime_ms: u64,
}

impl Clock {
    /// The time since `then`, whatever the calendar was set to. Endless if there was a boot between.
    pub fn since(&self, then: &Self) -> Duration {
        if self.boot != then.boot {
            return Duration::MAX;
        }
        Duration::from_millis(self.uptime_ms.saturating_sub(then.uptime_ms))
    }

    /// The time since `then` by the calendar. Zero if `then` lies ahead.
    pub fn age_of(&self, then: Timestamp) -> Duration {
        self.now.duration_since(then).try_into().unwrap_or_default()
    }
}
