//! What the tests of several subjects share.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use okaeri_lab::{Output, Pane, Sandbox, Value, json, programs};

/// A sandbox whose service manager says that the service is enabled and lingers.
pub fn installed() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.set_system_state("running");
    sandbox.shim("loginctl", "echo Linger=yes");
    sandbox.shim(
        "systemctl",
        r#"case "$*" in *is-system-running*) echo running ;; *--user*) ;; *) exit 1 ;; esac"#,
    );
    sandbox
}

/// Starts a session, gives it the turn `apple`, and records it.
pub fn kept<'a>(sandbox: &'a Sandbox, name: &str) -> Pane<'a> {
    let pane = sandbox.start(name);
    pane.ask("apple");
    sandbox.snapshot();
    pane
}

#[track_caller]
pub fn assert_remembers(sandbox: &Sandbox, name: &str) {
    let answer = sandbox.pane(name).ask("banana");
    assert_eq!(answer, "turns=2 seen=[apple|banana]");
}

/// The prompt that has the agent run a command within its turn.
pub fn tool(command: &str) -> String {
    format!("TOOL Bash {}", json!({"command": command}))
}

/// Leaves work running after the turn, until `~/done` exists.
pub fn begin_background_work(pane: &Pane) {
    let command = "until [ -e ~/done ]; do sleep 0.1; done";
    let input = json!({"command": command, "run_in_background": true});
    pane.type_line(&format!("TOOL Bash {input}"));
    pane.wait_for_status("shell");
}

/// The kinds of all that `check --json` found, each of which must come with a fix.
#[track_caller]
pub fn kinds(output: &Output) -> Vec<String> {
    let holders = output.rows().into_iter().chain([output.json()]);
    let kind = |finding: Value| {
        assert_ne!(finding["fix"].as_str().unwrap(), "");
        finding["kind"].as_str().unwrap().to_owned()
    };
    holders.flat_map(|holder| holder["findings"].as_array().unwrap().clone()).map(kind).collect()
}

/// Every file of Claude Code's that belongs to a conversation, with its content.
pub fn conversation_files(sandbox: &Sandbox) -> BTreeMap<PathBuf, Vec<u8>> {
    fn walk(directory: &Path, files: &mut BTreeMap<PathBuf, Vec<u8>>) {
        for path in programs::entries(directory) {
            walk(&path, files);
            files.insert(path.clone(), fs::read(path).unwrap_or_default());
        }
    }
    let mut files = BTreeMap::new();
    for name in ["projects", "file-history", "session-env"] {
        walk(&sandbox.path(".claude").join(name), &mut files);
    }
    files
}

/// The names in Claude Code's registry.
pub fn registry(sandbox: &Sandbox) -> Vec<PathBuf> {
    let mut files: Vec<_> = programs::entries(&sandbox.path(".claude/sessions")).collect();
    files.sort();
    files
}
