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
    let mut lines =
        vec!["[Unit]".to_owned(), "Description=Bring AI coding agents back after a reboot".into()];
    // The watcher must come back however often it has failed.
    lines.push("StartLimitIntervalSec=0".into());
    if let Some(Owner { uid, .. }) = owner {
        // tmux servers are started in the user's manager, out of this unit's reach.
        lines.push(format!("Wants=user@{uid}.service"));
        lines.push(format!(
            "After=user@{uid}.service systemd-user-sessions.service remote-fs.target"
        ));
    }
    lines.extend(["", "[Service]", "Type=notify"].map(String::from));
    lines.extend(owner.map(|owner| format!("User={}", owner.name.replace('%', "%%"))));
    lines.push(format!("ExecStart={}", command(&definition.program)));
    for (name, value) in &definition.env {
        lines.push(format!(
            "Environment={}",
            quote(&[name.as_bytes(), b"=", value.bytes()].concat())
        ));
    }
    // Should a tmux server end up in this unit after all, stopping the watcher leaves it alone.
    lines.extend(
        [
            "Restart=always",
            "RestartSec=2",
            "KillMode=process",
            "OOMPolicy=continue",
            "",
            "[Install]",
        ]
        .map(String::from),
    );
    lines.push(format!("WantedBy={}", wanted_by(owner.is_some())));
    lines.join("\n") + "\n"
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
                    b'x' => u8::from_str_radix(
                        str::from_utf8(&[bytes.next()?, bytes.next()?]).ok()?,
                        16,
                    )
                    .ok()?,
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
        assert!(
            text(&definition, None).contains(
                "\nExecStart=/bin/sh -c 'exec \"$$0\" watch' \"/a b/100%%/$$x/okaeri\"\n"
            )
        );
    }
}
