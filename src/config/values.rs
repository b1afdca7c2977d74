//! The kinds of value that config keys take.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use glob::Pattern;
use serde::{Deserialize, Deserializer, Serialize, de};
use smart_default::SmartDefault;

/// `~` and `~/…` start at the home directory.
pub fn expand_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest).components().collect(),
        _ => path.into(),
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Glob(#[serde(serialize_with = "pattern_text")] pub Pattern);

fn pattern_text<S: serde::Serializer>(pattern: &Pattern, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(pattern.as_str())
}

impl TryFrom<String> for Glob {
    type Error = glob::PatternError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim_end_matches('/');
        let pattern =
            match text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
                Some(rest) => Pattern::escape(&expand_home("~").to_string_lossy()) + rest,
                None => text.into(),
            };
        Pattern::new(&pattern).map(Self)
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct TopicUrl {
    pub server: String,
    pub topic: String,
}

impl TryFrom<String> for TopicUrl {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        let (server, topic) = url.trim().trim_end_matches('/').rsplit_once('/').unwrap_or_default();
        let on_the_web = server.starts_with("https://") || server.starts_with("http://");
        let plain = topic.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
        let url = Self { server: server.into(), topic: topic.into() };
        (on_the_web && plain)
            .then_some(url)
            .ok_or("expected a topic's address, such as \"https://ntfy.sh/my-topic\"")
    }
}

/// Where the page is served. A bare port, or one after `localhost:`, is on loopback.
#[derive(Clone, Copy, Debug, SmartDefault, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Listen(#[default((Ipv4Addr::LOCALHOST, 7420).into())] pub SocketAddr);

impl TryFrom<String> for Listen {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim().to_ascii_lowercase();
        let port = text.strip_prefix("localhost:").unwrap_or(&text).parse();
        let address = port.map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse());
        address.map(Self).or(Err("expected an IP address and a port, such as \"127.0.0.1:7420\""))
    }
}

/// An address on the web, as it was written.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct WebAddress(pub String);

impl TryFrom<String> for WebAddress {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        let uri = url.to_ascii_lowercase().parse::<hyper::Uri>();
        let is_web = uri.is_ok_and(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        is_web
            .then_some(Self(url))
            .ok_or("expected an address that starts with https:// or http://")
    }
}

/// A length of time: whole seconds, or text such as "90s" or "12h".
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Span(pub Duration);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let span = match toml::Value::deserialize(deserializer)? {
            toml::Value::Integer(seconds) => u64::try_from(seconds).ok().map(Duration::from_secs),
            toml::Value::String(text) => parse_duration(&text),
            _ => None,
        };
        let span = span.filter(|span| span.as_secs() <= 366 * 24 * 3600).map(Self);
        span.ok_or_else(|| {
            de::Error::custom("expected a length of time up to a year, such as \"90s\" or \"12h\"")
        })
    }
}

/// Parses a sum of amounts such as `1h 30m`, in any order. `M` is months.
pub fn parse_duration(text: &str) -> Option<Duration> {
    let one = |unit: &str| {
        let span: jiff::Span = format!("1{}", unit.replace('M', "mo")).parse().ok()?;
        Some(span.to_duration(jiff::civil::date(1970, 1, 1)).ok()?.as_secs_f64())
    };
    let (mut rest, mut seconds) = (text.trim(), 0.0);
    while rest != "0" {
        let (amount, after) = rest.split_at(rest.find(char::is_alphabetic)?);
        let (unit, after) =
            after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
        seconds += amount.trim().parse::<f64>().ok()? * one(unit)?;
        rest = if after.is_empty() { "0" } else { after };
    }
    Duration::try_from_secs_f64(seconds).ok()
}

/// A host as ssh knows it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Host(pub String);

impl TryFrom<String> for Host {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim();
        let is_plain = text.chars().all(|c| c.is_alphanumeric() || "-_.@:/[]%+".contains(c));
        (is_plain && !text.is_empty() && !text.starts_with('-'))
            .then(|| Self(text.into()))
            .ok_or("expected a host as ssh knows it, such as \"box\" or \"me@box\"")
    }
}

/// A length of time by which ntfy can postpone a message.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "Span")]
pub struct Silence(pub Duration);

impl TryFrom<Span> for Silence {
    type Error = &'static str;

    fn try_from(Span(length): Span) -> Result<Self, Self::Error> {
        let is_possible = (12..=3 * 24 * 3600).contains(&length.as_secs());
        is_possible.then_some(Self(length)).ok_or("expected 12 seconds to 3 days, such as \"30m\"")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_of_time_are_read_as_people_write_them() {
        for (text, seconds) in [
            ("90s", 90.0),
            ("2m", 120.0),
            ("1h30m", 5400.0),
            ("30min 1hour", 5400.0),
            ("3 days", 259_200.0),
            ("2w", 1_209_600.0),
            ("1M", 2_678_400.0),
            ("1.5h", 5400.0),
            ("0.5d", 43_200.0),
            ("500ms", 0.5),
            ("0", 0.0),
        ] {
            assert_eq!(parse_duration(text), Some(Duration::from_secs_f64(seconds)), "{text}");
        }
        for text in ["", "soon", "5", "-3s"] {
            assert_eq!(parse_duration(text), None, "{text}");
        }
    }
}
