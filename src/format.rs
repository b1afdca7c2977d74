//! Formats text, paths, times and sizes for people.

use std::path::Path;

use itertools::Itertools;
use jiff::Timestamp;
use sha2::{Digest, Sha256};
use textwrap::{Options, WordSplitter};
use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

/// Escapes all that a terminal would act on in a user's text.
pub fn printable(text: &str) -> String {
    let is_active =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut plain = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) {
            plain.extend(c.escape_default());
        } else {
            plain.push(c);
        }
    }
    plain
}

/// The same for text of several lines, whose newlines and tabs stay.
pub fn printable_lines(text: &str) -> String {
    text.lines().map(|line| line.split('\t').map(printable).join("\t")).join("\n")
}

/// Cuts a line to `width` cells, with an ellipsis.
pub fn cut(line: &str, width: usize) -> String {
    match width {
        _ if line.width() <= width => line.into(),
        0 => String::new(),
        _ => format!("{}…", line.unicode_truncate(width - 1).0),
    }
}

/// Makes a text printable, and breaks it between words into lines of at most `width` cells, all but
/// the first with `indent`. A word that is longer than a line is broken too.
pub fn wrap(text: &str, width: usize, indent: &str) -> Vec<String> {
    // This selector makes the character before it a wide emoji, which textwrap counts as one cell.
    let room = width.saturating_sub(text.matches('\u{fe0f}').count()).max(width / 2);
    let options =
        Options::new(room).subsequent_indent(indent).word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).into_iter().map(String::from).collect()
}

/// A path as people write it, from `~`.
pub fn short_path(path: &Path) -> String {
    let in_home = std::env::home_dir()
        .and_then(|home| Some(Path::new("~").join(path.strip_prefix(home).ok()?)));
    in_home.as_deref().unwrap_or(path).components().as_path().display().to_string()
}

pub fn age(since: Timestamp) -> String {
    match Timestamp::now().duration_since(since).as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m", seconds / 60),
        seconds @ 3600..86400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86400),
    }
}

pub fn local_time(at: Timestamp) -> String {
    at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %T").to_string()
}

/// The short name of this machine's time zone, such as "CET".
pub fn time_zone() -> String {
    Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Z").to_string()
}

/// A time to the minute, with its date unless that is today's: "15:00", "Dec 28 09:00".
pub fn clock_time(at: Timestamp) -> String {
    let local = |at: Timestamp| at.to_zoned_datetime(jiff::tz::TimeZone::system());
    let form = match (local(at).date(), local(Timestamp::now()).date()) {
        (day, today) if day == today => "%H:%M",
        (day, today) if day.year() == today.year() => "%b %-d %H:%M",
        _ => "%b %-d %Y %H:%M",
    };
    local(at).strftime(form).to_string()
}

/// A short name for a text, by which a later request can say which text it means.
pub fn key(text: &(impl AsRef<[u8]> + ?Sized)) -> String {
    hex::encode(&Sha256::digest(text.as_ref())[..8])
}

pub fn size(bytes: u64) -> String {
    match bytes {
        ..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{} kB", bytes / 1_000),
        1_000_000..1_000_000_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}

/// "1 session", "2 sessions".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few of a list, and how many more there are.
pub fn some_of(all: &[impl ToString]) -> String {
    let first = all.iter().take(5).map(ToString::to_string).join(", ");
    if all.len() > 5 { format!("{first} and {} more", all.len() - 5) } else { first }
}
