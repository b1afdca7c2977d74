//! Commands for the user to paste, in which names and paths stay text.

use std::ffi::OsStr;

/// An okaeri command about one session.
pub fn okaeri(verb: &str, name: &str, options: &[&str]) -> String {
    format!("{} {}", line([&["okaeri", verb], options].concat()), last_argument(name))
}

/// A name at the end of a command, where it must not be taken for an option.
pub fn last_argument(name: &str) -> String {
    line(name.starts_with('-').then_some("--").into_iter().chain([name]))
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
