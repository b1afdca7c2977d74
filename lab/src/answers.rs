//! How a prompt is answered, by the mock API and the stand-in alike.

use serde_json::Value;

/// How much of each prompt an answer quotes, in characters.
const QUOTED: usize = 24;

/// Lists the prompts of a conversation, which shows whether a resume brought them back:
/// `turns=2 seen=[apple|banana]`.
pub fn listing(prompts: &[impl AsRef<str>]) -> String {
    let seen: Vec<_> = prompts.iter().map(|prompt| quote(prompt.as_ref())).collect();
    format!("turns={} seen=[{}]", seen.len(), seen.join("|"))
}

/// How a prompt appears in a listing.
pub fn quote(prompt: &str) -> String {
    let words: Vec<_> = prompt.split_whitespace().collect();
    words.join(" ").chars().take(QUOTED).collect()
}

/// Whether the turn is to be held until the test releases it.
pub fn is_slow(prompt: &str) -> bool {
    prompt.contains("SLOW")
}

/// The tool and its input, if the prompt ends in `TOOL <name> <json>`.
pub fn tool_call(prompt: &str) -> Option<(&str, Value)> {
    let (name, input) = prompt.split_once("TOOL ")?.1.split_once(' ')?;
    Some((name, serde_json::from_str(input).ok()?))
}

/// When the usage limit ends, in seconds since 1970, if the prompt ends in `LIMIT <that time>`.
pub fn limit(prompt: &str) -> Option<i64> {
    prompt.split_once("LIMIT ")?.1.trim().parse().ok()
}

/// Whether the API is to be overloaded for this prompt.
pub fn is_overloaded(prompt: &str) -> bool {
    prompt.contains("OVERLOAD")
}
