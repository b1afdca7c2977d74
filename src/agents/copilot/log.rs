//! `logs/process-<time>-<pid>.log`, which follows `/new`, `/clear` and `/resume`.

use std::path::Path;

use crate::agents::{command_line, files, jsonl};

#[derive(Debug, PartialEq)]
pub struct Foreground {
    pub id: String,
    /// It was left in good order, as on `/exit` or SIGTERM.
    pub was_closed: bool,
}

pub fn is_of(path: &Path, pid: u32) -> bool {
    let name = files::name(path);
    name.starts_with("process-") && name.ends_with(&format!("-{pid}.log"))
}

/// The session that was on the screen last.
pub fn foreground(path: &Path) -> Option<Foreground> {
    jsonl::lines_backwards(path, u64::MAX).find_map(|line| {
        let message = str::from_utf8(&line).ok()?.split_once(' ')?.1.strip_prefix("[INFO] ")?;
        let (verb, id) = message.split_once(" foreground session: ")?;
        let is_known = matches!(verb, "Registering" | "Unregistering") && command_line::is_uuid(id);
        is_known.then(|| Foreground { id: id.into(), was_closed: verb == "Unregistering" })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_session_to_be_registered_is_on_the_screen() {
        let [old, new] =
            ["a", "b"].map(|digit| format!("{}-1111-4111-8111-111111111111", digit.repeat(8)));
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut log = String::new();
        let mut after = |message: String| {
            log += &format!("2026-12-25T20:57:29.504Z [INFO] {message}\n");
            std::fs::write(&file, &log).unwrap();
            foreground(file.path()).map(|found| (found.id, found.was_closed))
        };
        assert_eq!(after(format!("Workspace initialized: {old}")), None);
        after(format!("Registering foreground session: {old}"));
        after(format!("Unregistering foreground session: {old}"));
        after(format!("Registering foreground session: {new}"));
        let quoted = format!("Tool said: Registering foreground session: {old}");
        assert_eq!(after(quoted), Some((new.clone(), false)));
        assert_eq!(after(format!("Unregistering foreground session: {new}")), Some((new, true)));
    }
}
