//! The user's own Claude Code files, which are only ever read.

use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::agents::files;
use crate::model::Environment;

const DEFAULT_RETENTION_DAYS: u64 = 30;
/// The settings in a project. The first wins over the second.
const IN_PROJECT: [&str; 2] = [".claude/settings.local.json", ".claude/settings.json"];
const MANAGED: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

fn read(path: &Path) -> Value {
    let bytes = fs::read(path).unwrap_or_default();
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))
        .unwrap_or_default()
}

/// The shortest period after which a process in one of these directories deletes transcripts.
/// `given` is the value of `--settings`: JSON, or the path of a file.
pub fn retention_days(home: &Path, directories: &[&Path], given: Option<&Path>) -> u64 {
    let days = |settings: Value| settings["cleanupPeriodDays"].as_u64();
    let paths = directories.iter().flat_map(|at| IN_PROJECT.map(|name| at.join(name)));
    let mut others: Vec<_> = paths.chain([MANAGED.into()]).map(|path| read(&path)).collect();
    if let Some(given) = given {
        let inline = serde_json::from_slice(given.as_os_str().as_encoded_bytes());
        others.push(inline.unwrap_or_else(|_| read(given)));
    }
    // A longer period in a project does not bind the processes that run elsewhere.
    let users = days(read(&home.join("settings.json"))).unwrap_or(DEFAULT_RETENTION_DAYS);
    others.into_iter().filter_map(days).fold(users, u64::min)
}

/// When the claude.ai login ends. The tokens beside that date are skipped by the parser.
pub fn login_expiry(home: &Path) -> Option<Timestamp> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Credentials {
        claude_ai_oauth: Login,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Login {
        refresh_token_expires_at: i64,
    }
    let bytes = fs::read(home.join(".credentials.json")).ok()?;
    let credentials: Credentials = serde_json::from_slice(&bytes).ok()?;
    Timestamp::from_millisecond(credentials.claude_ai_oauth.refresh_token_expires_at).ok()
}

/// What Claude Code remembers of each project.
fn state(env: &Environment) -> Value {
    let base = env.get("CLAUDE_CONFIG_DIR").filter(|path| !path.is_empty()).or(env.get("HOME"));
    read(&base.cloned().unwrap_or_default().path().join(".claude.json"))
}

/// Whether the user has chosen where a server in this directory creates its sessions.
pub fn has_spawn_mode(env: &Environment, directory: &Path) -> bool {
    state(env)["projects"][directory.to_string_lossy().as_ref()]["remoteControlSpawnMode"]
        .is_string()
}

/// Trust reaches down from a directory as far as the next repository, and is never saved for HOME.
pub fn trusts_all<'a>(env: &Environment, mut directories: impl Iterator<Item = &'a Path>) -> bool {
    let state = state(env);
    let accepted = |directory: &Path| {
        state["projects"][directory.to_string_lossy().as_ref()]["hasTrustDialogAccepted"] == true
    };
    directories.all(|directory| {
        let directory = directory.canonicalize().unwrap_or_else(|_| directory.into());
        for above in directory.ancestors() {
            if accepted(above) {
                return true;
            }
            if above.join(".git").exists() {
                return main_checkout(above).is_some_and(|main| accepted(&main));
            }
        }
        false
    })
}

/// The main checkout of the repository that a directory is in, or else that directory.
pub fn project_root(directory: &Path) -> PathBuf {
    let top = directory.ancestors().find(|above| above.join(".git").exists()).unwrap_or(directory);
    main_checkout(top).unwrap_or(top.into())
}

/// A worktree's `.git` is a file that points into `<main checkout>/.git/worktrees/`.
fn main_checkout(worktree: &Path) -> Option<PathBuf> {
    let pointer = fs::read_to_string(worktree.join(".git")).ok()?;
    let (main, _) = pointer.strip_prefix("gitdir: ")?.rsplit_once("/.git/worktrees/")?;
    Some(main.into())
}

/// The model that a new session in this directory takes, and when that may last have changed.
pub fn model(home: &Path, directory: &Path) -> (String, Timestamp) {
    let mut paths = IN_PROJECT.map(|name| directory.join(name)).to_vec();
    paths.push(home.join("settings.json"));
    let model = paths.iter().find_map(|path| Some(read(path)["model"].as_str()?.to_owned()));
    let changed = paths.iter().filter_map(|path| files::modified(path)).max();
    (model.unwrap_or("default".into()), changed.unwrap_or_default())
}

/// Whether a variable is set in the session, or by the user's settings for all sessions.
pub fn is_set(home: &Path, env: &Environment, name: &str) -> bool {
    env.get(name).is_some_and(|value| value != "0")
        || !read(&home.join("settings.json"))["env"][name].is_null()
}
