//! Where Claude Code keeps its files, what `.claude.json` says, and the retention sweep.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::Result;
use serde_json::Value;

const RETENTION: Duration = Duration::from_secs(30 * 24 * 60 * 60);

pub fn home() -> PathBuf {
    env::home_dir().expect("HOME is set")
}

pub fn directory() -> PathBuf {
    env::var_os("CLAUDE_CONFIG_DIR").map_or_else(|| home().join(".claude"), PathBuf::from)
}

fn state_file() -> PathBuf {
    env::var_os("CLAUDE_CONFIG_DIR").map_or_else(home, PathBuf::from).join(".claude.json")
}

/// The content of `.claude.json`; `None` if there is no such file.
pub fn state() -> Option<serde_json::Result<Value>> {
    Some(serde_json::from_slice(&fs::read(state_file()).ok()?))
}

/// The mode that a start is in unless a flag says otherwise, a resume included.
pub fn default_mode() -> String {
    let text = fs::read(directory().join("settings.json")).unwrap_or_default();
    let settings: Value = serde_json::from_slice(&text).unwrap_or_default();
    settings["permissions"]["defaultMode"].as_str().unwrap_or("auto").to_owned()
}

/// Trust covers what is below a directory, but does not reach into a repository.
pub fn is_trusted(state: &Value, cwd: &Path) -> bool {
    for directory in cwd.ancestors().take_while(|directory| *directory != home()) {
        if state["projects"][&*directory.to_string_lossy()]["hasTrustDialogAccepted"] == true {
            return true;
        }
        if directory.join(".git").exists() {
            break;
        }
    }
    false
}

pub fn trust(mut state: Value, cwd: &Path) -> Result<()> {
    state["projects"][&*cwd.to_string_lossy()]["hasTrustDialogAccepted"] = true.into();
    Ok(fs::write(state_file(), state.to_string())?)
}

pub fn children(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Deletes each transcript and side file that was last modified over 30 days ago.
pub fn sweep() {
    sweep_below(&directory().join("projects"));
    sweep_below(&directory().join("file-history"));
}

fn sweep_below(directory: &Path) {
    for path in children(directory) {
        let modified = path.metadata().and_then(|metadata| metadata.modified());
        if path.is_dir() {
            sweep_below(&path);
        } else if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > RETENTION)) {
            let _ = fs::remove_file(path);
        }
    }
}
