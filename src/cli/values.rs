//! Parses the values of options.

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::config;

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    config::parse_duration(text).ok_or("expected a length of time, such as 90s, 15m or 12h")
}

/// A moment: by the calendar, or that long ago. A bare date means the end of that day.
pub fn time(text: &str) -> Result<Timestamp, &'static str> {
    let text = if text.len() == "2026-03-01".len() && text.contains('-') {
        &format!("{text} 23:59:59")
    } else {
        text
    };
    let local = || {
        Some(text.parse::<DateTime>().ok()?.to_zoned_datetime(TimeZone::system()).ok()?.timestamp())
    };
    let ago = || Timestamp::now().checked_sub(config::parse_duration(text)?).ok();
    text.parse()
        .ok()
        .or_else(local)
        .or_else(ago)
        .ok_or("expected a time such as \"2026-03-01 14:00\", or one ago such as 2h")
}
