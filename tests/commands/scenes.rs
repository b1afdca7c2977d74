//! What the tests of several subjects share.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use okaeri_lab::{Output, Pane, Sandbox, Value, json, programs, wait_until};

/// A sandbox whose service manager says that the service is enabled and lingers.
pub fn installed() -> Sandbox {
    with_service(Sandbox::new())
}

pub fn with_service(sandbox: Sandbox) -> Sandbox {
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

/// A sandbox whose channel appends to `~/inbox`, unless `~/down` exists.
pub fn with_inbox() -> Sandbox {
    let sandbox = Sandbox::new();
    add_inbox(&sandbox);
    sandbox
}

pub fn add_inbox(sandbox: &Sandbox) {
    let body = r#"if [ -e ~/down ]; then echo >> ~/refused; exit 1; fi; printf '%s\f' "$(cat)" >> ~/inbox"#;
    sandbox.configure("notify.command", json!([sandbox.script("channel", body)]));
}

/// Waits until that many messages have come and the outbox is empty, and allows no more.
#[track_caller]
pub fn messages<const N: usize>(sandbox: &Sandbox) -> [String; N] {
    let inbox =
        || sandbox.read("inbox").split_terminator('\x0c').map(String::from).collect::<Vec<_>>();
    wait_until("the messages", || inbox().len() >= N);
    wait_until("an empty outbox", || {
        let mut files = programs::entries(&sandbox.state_directory().join("outbox"));
        !files.any(|file| sandbox.read(file).contains("\"text\""))
    });
    inbox().try_into().expect("no more messages than that")
}

/// The prompt that has the agent ask "Which database?".
pub fn question() -> String {
    let options = ["Postgres", "SQLite"].map(|label| json!({"label": label, "description": "it"}));
    let question = json!({"question": "Which database?", "header": "Db", "options": options, "multiSelect": false});
    format!("TOOL AskUserQuestion {}", json!({"questions": [question]}))
}

/// Has the agent schedule a task, which does not fire during a test.
pub fn schedule_a_task(sandbox: &Sandbox, pane: &Pane) {
    let input = json!({"cron": "7 4 29 2 *", "prompt": "water the plants"});
    pane.type_line(&format!("TOOL CronCreate {input}"));
    wait_until("the tool's result", || {
        pane.agent().transcript().is_some_and(|path| sandbox.read(path).contains("tool_result"))
    });
    pane.wait_for_status("idle");
}

/// Has a turn fail at a usage limit that ends in an hour, and returns that time in seconds.
pub fn hit_a_limit(sandbox: &Sandbox, pane: &Pane) -> u64 {
    let end = UNIX_EPOCH.elapsed().unwrap().as_secs() + 3600;
    pane.type_line(&format!("LIMIT {end}"));
    wait_until("the refusal", || {
        pane.agent().transcript().is_some_and(|path| sandbox.read(path).contains("rate_limit"))
    });
    wait_until("the turn to end", || pane.agent().entry["status"] != "busy");
    end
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
