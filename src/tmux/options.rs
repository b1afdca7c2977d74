//! The options that are set on one session, window or pane. Each is named by its id: `$1`, `@2` or `%3`.

use std::collections::HashMap;
use std::fmt::Write;

use super::client::{Call, Error, Tmux};
use super::escape;
use super::listing::TAG;
use crate::model::{OsText, TmuxOptions};

/// A call to tmux takes about 16 kB.
const MAX_VALUE_BYTES: usize = 8 << 10;

fn scope(id: &str) -> &'static [&'static str] {
    match id.as_bytes().first() {
        Some(b'%') => &["-p"],
        Some(b'@') => &["-w"],
        _ => &[],
    }
}

/// Whether an option of `id` can be set again as it was.
fn is_kept(id: &str, name: &str) -> bool {
    // okaeri sets these itself. With synchronize-panes, the answer to a menu would go to every pane.
    let is_excepted = matches!(
        name,
        TAG | "automatic-rename" | "default-size" | "destroy-unattached" | "synchronize-panes"
    ) || (name == "remain-on-exit" && id.starts_with('%'));
    // tmux expands a name as a format.
    !is_excepted && name.chars().all(|c| c.is_alphanumeric() || "@-_.:/[]".contains(c))
}

impl Tmux {
    /// Reads the options of each of `ids` that has any, in one call.
    pub fn options<'a>(&self, ids: &[&'a str]) -> Result<HashMap<&'a str, TmuxOptions>, Error> {
        let mut script = String::new();
        for (number, id) in ids.iter().enumerate() {
            let scope = scope(id).concat();
            _ = writeln!(script, "display-message -p ={number}\nshow-options -q {scope} -t '{id}'");
        }
        let output = self.run_script(script)?;
        let (mut found, mut current) = (HashMap::<_, TmuxOptions>::new(), None);
        for line in output.split(|&byte| byte == b'\n') {
            let mut halves = line.splitn(2, |&byte| byte == b' ');
            let name = String::from_utf8_lossy(halves.next().unwrap_or_default());
            match (name.strip_prefix('='), halves.next(), current) {
                (Some(number), None, _) => {
                    current = number.parse::<usize>().ok().and_then(|at| ids.get(at).copied());
                }
                (None, Some(value), Some(id))
                    if is_kept(id, &name) && value.len() <= MAX_VALUE_BYTES =>
                {
                    let value = OsText::from_bytes(&escape::unquote(value));
                    found.entry(id).or_default().insert(name.into(), value);
                }
                _ => {}
            }
        }
        Ok(found)
    }

    /// Sets options of `id`. One that this tmux refuses does not stop the others.
    pub fn set_options(&self, id: &str, options: &TmuxOptions) -> Result<(), Error> {
        let mut result = Ok(());
        for (name, value) in options.iter().filter(|(name, _)| is_kept(id, name)) {
            let call = Call::new(["set"]).and(scope(id)).and(["-t", id, "--", name]).and([value]);
            result = result.and(self.run(call).map(drop));
        }
        result
    }
}
