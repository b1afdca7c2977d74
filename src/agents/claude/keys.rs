//! The keys that okaeri presses: one to send a prompt, and those that accept a folder.

use std::path::Path;

use serde_json::Value;

use crate::agents::files;

const SUBMIT: &str = "chat:submit";

/// What to type to send a prompt, which `keybindings.json` may have changed. An error names a key that okaeri cannot press.
pub fn submit(home: &Path) -> Result<String, String> {
    let file: Value = files::json(&home.join("keybindings.json")).unwrap_or_default();
    let blocks = files::items(&file["bindings"]).filter(|block| block["context"] == "Chat");
    let bindings: Vec<_> =
        blocks.filter_map(|block| block["bindings"].as_object()).flatten().collect();
    let is_enter = |key: &str| ["enter", "return"].contains(&&*key.to_lowercase());
    if bindings.iter().rfind(|(key, _)| is_enter(key)).is_none_or(|(_, action)| *action == SUBMIT) {
        return Ok("\r".into());
    }
    let keys: Vec<_> = bindings
        .iter()
        .filter(|(_, action)| *action == SUBMIT)
        .map(|(key, _)| key.to_lowercase())
        .collect();
    let typed =
        keys.iter().find_map(|chord| chord.split(' ').map(bytes).collect::<Option<String>>());
    typed.ok_or_else(|| keys.first().map_or("no key".into(), Clone::clone))
}

/// The next key towards "Yes", if the screen ends in the folder-trust dialog.
pub fn to_trust(screen: &str) -> Option<&'static str> {
    let lines: Vec<_> = screen.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    // Its two choices and the line of keys come last.
    let [.., first, second, _] = lines[..] else { return None };
    let is_yes = |line: &str| {
        line.trim_start_matches(|c: char| !c.is_alphabetic()) == "Yes, I trust this folder"
    };
    match [first, second].map(|line| (is_yes(line), line.starts_with('❯'))) {
        [(true, true), _] | [_, (true, true)] => Some("\r"),
        [(false, true), (true, _)] => Some("\x1b[B"),
        [(true, _), (false, true)] => Some("\x1b[A"),
        _ => None,
    }
}

/// What a terminal sends for a key such as `meta+enter`.
fn bytes(key: &str) -> Option<String> {
    let (modifier, name) = key.rsplit_once('+').unwrap_or(("", key));
    Some(match (modifier, name.replace("return", "enter").as_bytes()) {
        ("", b"enter") => "\r".into(),
        ("meta" | "alt" | "opt" | "option", b"enter") => "\x1b\r".into(),
        ("shift", b"enter") => "\x1b[13;2u".into(),
        ("ctrl" | "control", b"enter") => "\x1b[13;5u".into(),
        ("ctrl" | "control", &[letter @ b'a'..=b'z']) => char::from(letter & 0x1f).into(),
        ("meta" | "alt" | "opt" | "option", &[letter]) => format!("\x1b{}", char::from(letter)),
        _ => return None,
    })
}
