//! Parses the values of options.

use std::time::Duration;

use crate::config;

pub fn duration(text: &str) -> Result<Duration, &'static str> {
    config::parse_duration(text).ok_or("expected a length of time, such as 90s, 15m or 12h")
}
