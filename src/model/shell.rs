//! Commands for the user to paste, in which names and paths stay text.

use std::ffi::OsStr;

/// An okaeri command about one session.
pub fn okaeri(verb: &str, name: &str, options: &[&str]) -> String {
    let mut words = [&["okaeri", verb], options].concat();
    if name.starts_with('-') {
        words.push("--");
    }
    words.push(name);
    line(words)
}

/// Quotes words for a shell. `$'…'` keeps control characters and stray bytes off the terminal.
pub fn line<W: AsRef<OsStr>>(words: impl IntoIterator<Item = W>) -> String {
    let quote = |word: W| match word.as_ref().to_str() {
        Some(text) if !text.contains(char::is_control) => {
            shlex::try_quote(text).unwrap_or_default().into_owned()
        }
        _ => format!("$'{}'", word.as_ref().as_encoded_bytes().escape_ascii()),
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}
