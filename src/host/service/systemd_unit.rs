//! The text of the unit.

use std::path::Path;

use super::manager::Definition;
use crate::model::OsText;

pub struct Owner {
    pub name: String,
    pub uid: u32,
}

/// The text of a user unit or, with an owner, of a system unit.
pub fn text(definition: &Definition, owner: Option<&Owner>) -> String {
    let mut unit = String::from("[Unit]\nDescription=Bring AI coding agents back after a reboot\n");
    // The watcher must come back however often it has failed.
    unit += "StartLimitIntervalSec=0\n";
    if let Some(Owner { uid, .. }) = owner {
        // tmux servers are started in the user's manager, out of this unit's reach.
        let manager = format!("user@{uid}.service");
        unit += &format!("Wants={manager}\n");
        unit += &format!("After={manager} systemd-user-sessions.service remote-fs.target\n");
    }
    unit += "\n[Service]\nType=notify\n";
    unit.extend(owner.map(|owner| format!("User={}\n", owner.name.replace('%', "%%"))));
    unit += &format!("ExecStart={}\n", command(&definition.program));
    for (name, value) in &definition.env {
        let assignment = [name.as_bytes(), b"=", value.bytes()].concat();
        unit += &format!("Environment={}\n", quote(&assignment));
    }
    unit += "Restart=always\nRestartSec=2\n";
    // Should a tmux server end up in this unit after all, stopping the watcher leaves it alone.
    unit += "KillMode=process\nOOMPolicy=continue\n";
    unit + &format!("\n[Install]\nWantedBy={}\n", wanted_by(owner.is_some()))
}

/// The target that starts a system unit, or a user unit.
pub fn wanted_by(system: bool) -> &'static str {
    if system { "multi-user.target" } else { "default.target" }
}

fn command(program: &Path) -> String {
    let is_plain = |path: &&str| path.chars().all(|c| c.is_alphanumeric() || "/._-+".contains(c));
    match program.to_str().filter(is_plain) {
        Some(path) => format!("{path} watch"),
        // systemd refuses a program whose path holds a quote or a backslash, but not an argument.
        None => {
            let path = quote(OsText::new(program).bytes()).replace('$', "$$");
            format!("/bin/sh -c 'exec \"$$0\" watch' {path}")
        }
    }
}

/// Quotes bytes as one word, with no specifier or escape left for systemd to act on.
fn quote(bytes: &[u8]) -> String {
    let mut quoted = String::from('"');
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match c {
                '"' | '\\' => quoted.extend(['\\', c]),
                '%' => quoted.push_str("%%"),
                _ if c.is_ascii_control() => quoted.push_str(&format!("\\x{:02x}", c as u32)),
                _ => quoted.push(c),
            }
        }
        quoted.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    quoted + "\""
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::samples::seeded;

    /// Reads a quoted word by the rules of systemd.syntax(7), refusing what systemd would act on.
    fn unquote(word: &str) -> Option<Vec<u8>> {
        let mut bytes = word.strip_prefix('"')?.strip_suffix('"')?.bytes();
        let mut plain = Vec::new();
        while let Some(byte) = bytes.next() {
            plain.push(match byte {
                b'"' | b'\n' | b'\r' => return None,
                b'%' => bytes.next().filter(|&next| next == b'%')?,
                b'\\' => match bytes.next()? {
                    b'x' => hex::decode([bytes.next()?, bytes.next()?]).ok()?[0],
                    escaped @ (b'"' | b'\\') => escaped,
                    _ => return None,
                },
                plain => plain,
            });
        }
        Some(plain)
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_bytes_stay_one_word(text in "[a %\"'\\\\$;#\n\r\t日x]{0,12}", raw in prop::collection::vec(1..=255u8, 0..3)) {
            let bytes = [text.as_bytes(), &raw].concat();
            prop_assert_eq!(unquote(&quote(&bytes)), Some(bytes));
        }
    }

    #[test]
    fn an_awkward_path_is_an_argument_and_not_code() {
        let definition =
            Definition { program: "/a b/100%/$x/okaeri".into(), ..Definition::default() };
        let line = "\nExecStart=/bin/sh -c 'exec \"$$0\" watch' \"/a b/100%%/$$x/okaeri\"\n";
        assert!(text(&definition, None).contains(line));
    }
}
