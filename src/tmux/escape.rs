//! Getting text into tmux and out again unchanged.

use std::ffi::OsStr;

use crate::model::OsText;

/// Any argument that ends in `;` ends the command, even after `--`.
pub fn argument(word: &OsStr) -> OsText {
    let word = OsText::new(word);
    match word.bytes().strip_suffix(b";") {
        Some(start) => OsText::from_bytes(&[start, b"\\;"].concat()),
        None => word,
    }
}

/// For arguments that tmux expands as formats, where `#(…)` would run a command.
pub fn literal(text: &str) -> String {
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        escaped.push(c);
        // A run that starts a style is left as it is.
        if c == '#' && !text[at..].trim_start_matches('#').starts_with('[') {
            escaped.push('#');
        }
    }
    escaped
}

/// A format that prints a variable without tabs, newlines or backslashes of its own.
pub fn encoded(variable: &str) -> String {
    format!("#{{s/%/%25/;s/\\\\/%5C/;s/\t/%09/;s/\n/%0A/:{variable}}}")
}

/// Undoes [`encoded`], and the escapes that tmux 3.4 and 3.5 add to what they print.
pub fn decode(field: &[u8]) -> Vec<u8> {
    unescape(&unvis(field), |rest| match rest {
        [b'%', b'2', b'5', ..] => Some((b'%', 3)),
        [b'%', b'5', b'C', ..] => Some((b'\\', 3)),
        [b'%', b'0', b'9', ..] => Some((b'\t', 3)),
        [b'%', b'0', b'A', ..] => Some((b'\n', 3)),
        _ => None,
    })
}

/// tmux keeps names with C-style escapes. Fed back in like that, they would grow at every boot.
pub fn unvis(text: &[u8]) -> Vec<u8> {
    unescape(text, read_c_escape)
}

fn read_c_escape(text: &[u8]) -> Option<(u8, usize)> {
    match text {
        [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
            Some(((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4))
        }
        [b'\\', mark @ (b'\\' | b'$'), ..] => Some((*mark, 2)),
        [b'\\', letter, ..] => {
            let position = b"abtnvfr".iter().position(|known| known == letter)?;
            Some((7 + position as u8, 2))
        }
        _ => None,
    }
}

/// `read_escape` gives the byte and the length of the escape that a text starts with, if any.
fn unescape(text: &[u8], read_escape: impl Fn(&[u8]) -> Option<(u8, usize)>) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some(&first) = rest.first() {
        let (byte, length) = read_escape(rest).unwrap_or((first, 1));
        plain.push(byte);
        rest = &rest[length..];
    }
    plain
}

/// Undoes the quoting of a value that `show-options` prints.
pub fn unquote(text: &[u8]) -> Vec<u8> {
    let inner = match text {
        [b'"', inner @ .., b'"'] | [b'\'', inner @ .., b'\''] => inner,
        _ => text,
    };
    unescape(inner, |rest| match rest {
        // tmux 3.4 escapes the `$` of a variable a second time as it prints it.
        [b'\\', b'\\', b'$', b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'{', ..] => Some((b'$', 3)),
        [b'\\', mark, ..] if mark.is_ascii_punctuation() || *mark == b' ' => Some((*mark, 2)),
        _ => read_c_escape(rest),
    })
}

/// `=name:`, the one form that neither matches a prefix nor globs, for a name that tmux keeps as
/// it is given.
pub fn exact_target(name: &str) -> Option<String> {
    let rewritten = |c: char| ".:\\$".contains(c) || c.is_control();
    (!name.contains(rewritten)).then(|| format!("={name}:"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_neither_a_format_nor_the_end_of_a_command() {
        assert_eq!(
            literal("C#Sharp #(touch x) ##{pid} #[red]#"),
            "C##Sharp ##(touch x) ####{pid} #[red]##"
        );
        assert_eq!(argument(OsStr::new("a;b;")), "a;b\\;");
    }

    #[test]
    fn both_layers_of_escapes_come_off() {
        assert_eq!(decode(br"100%2525%09\037\$x%5Cn"), b"100%25\t\x1f$x\\n");
        assert_eq!(unvis(br"a\\t\tb\$c\q"), b"a\\t\tb$c\\q");
    }
}
