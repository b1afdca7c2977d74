//! Every length of time on which a session's life cycle depends.

use std::time::Duration;

use crate::model::outside::OutsidePolicy;

const MINUTE: Duration = Duration::from_secs(60);
pub const DAY: Duration = Duration::from_secs(24 * 3600);

/// A crash after a run this long is not part of a crash loop.
pub const STABLE_RUN: Duration = Duration::from_secs(600);
/// An agent ends within this time of the keys or the `/exit` that quit it. A later end is not
/// put down to them.
pub const QUIT_TAKES: Duration = Duration::from_secs(10);
/// A session whose terminal has gone is listed for this long, and then only with `--all`.
pub const FOLD_AFTER: Duration = DAY.saturating_mul(3);
/// An agent that never says whether it is in a turn gets this long to finish the one that asked
/// for its own end.
pub const SILENT_TURN: Duration = Duration::from_secs(20);
/// A session that was used more recently than this may be about to be used again.
pub const IDLE_BEFORE_RESTART: Duration = Duration::from_secs(300);
/// An agent's idea of when a usage limit ends is not exact.
pub const LIMIT_MARGIN: Duration = MINUTE;
/// The agent has tried many times by itself before it gives an API error up.
pub const AFTER_API_ERROR: Duration = Duration::from_secs(5);
/// Work that has lain for longer is not taken up unasked.
pub const CONTINUE_WITHIN: Duration = DAY;
pub const KEEP_CLOSED: Duration = DAY.saturating_mul(30);

/// The lengths of time and the limits that the config sets.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// How long the machine has to stay up after a pane was closed, where the service manager did
    /// not say whether it was shutting down.
    pub close_after: Duration,
    pub outside_tmux: OutsidePolicy,
    pub revive_limit: u32,
    pub relink_after: Duration,
    pub relink_limit: u32,
    /// How long a session that has been used may be without its link, if it is ever relinked.
    pub relink_used_after: Option<Duration>,
    pub park_after: Option<Duration>,
    pub continues_after_limit: bool,
    pub continues_after_error: bool,
    pub restart_above_bytes: Option<u64>,
}

/// The pause after that many failures in a row: none after the first, then 1 s, 2 s, 4 s… up to a
/// minute.
pub fn back_off(failures: u32) -> Duration {
    let seconds = failures.checked_sub(2).map_or(0, |doublings| 2u64.saturating_pow(doublings));
    Duration::from_secs(seconds).min(MINUTE)
}
