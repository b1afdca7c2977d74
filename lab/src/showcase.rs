//! Stand-in sessions in every state, for the pictures and the demo of the two dashboards.

use std::fs::OpenOptions;
use std::io::Write;

use serde_json::json;

use crate::Sandbox;

/// Each session's name and prompt, and an answer that reads better than the stand-in's own.
const SESSIONS: [(&str, &str, &str); 8] = [
    (
        "api",
        "fix the login bug",
        "Fixed: the session cookie was set before the redirect, so Safari dropped it. All 212 tests pass.",
    ),
    (
        "blog",
        "draft the release post",
        "The draft is in posts/release.md. It needs a screenshot and a better title.",
    ),
    ("docs", "check the links", "Three links were dead. I replaced two, and removed the third."),
    (
        "infra",
        "why is the backup slow?",
        "The backup reads the whole cache directory each night. I am timing a run without it.",
    ),
    (
        "kakeibo",
        "月ごとのグラフを追加して",
        "月ごとの支出グラフを追加しました。カテゴリ別の内訳も切り替えられます。",
    ),
    (
        "notes",
        "sort the inbox",
        "I filed 31 notes under five topics, and left two that I could not place.",
    ),
    ("scraper", "retry on timeouts", "Requests are now retried three times, with a growing pause."),
    (
        "shop",
        "add refunds to the orders page",
        "Refunds need a new column in the orders table. I have written the migration.",
    ),
];

/// A machine that has been rebooted, with eight sessions: asking, working, idle and parked.
pub fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    pretend_installed(&sandbox);
    sandbox.switch("network-up", "");
    for (name, prompt, answer) in SESSIONS {
        sandbox.start(name).ask(prompt);
        add_answer(&sandbox, name, answer);
    }
    sandbox.okaeri(&["park", "docs", "notes", "scraper"]).success();
    sandbox.reboot();
    sandbox.restore().success();
    sandbox.pane("infra").begin_slow_turn();
    let question =
        json!({"questions": [{"question": "Shall I run the migration on the staging database?"}]});
    sandbox.pane("shop").type_line(&format!("TOOL AskUserQuestion {question}"));
    sandbox.pane("shop").wait_for_status("waiting");
    sandbox
}

/// Has the service manager say that okaeri's service is enabled and lingers.
pub fn pretend_installed(sandbox: &Sandbox) {
    sandbox.set_system_state("running");
    sandbox.shim("loginctl", "echo Linger=yes");
    let answers =
        r#"case "$*" in *is-system-running*) echo running ;; *--user*) ;; *) exit 1 ;; esac"#;
    sandbox.shim("systemctl", answers);
}

/// Appends an answer to the transcript of the stand-in in a tmux session.
pub fn add_answer(sandbox: &Sandbox, session: &str, text: &str) {
    let path = sandbox.pane(session).agent().transcript().expect("it has had a turn");
    let transcript = sandbox.read(&path);
    let last_answer = transcript.lines().rfind(|line| line.contains(r#""type":"assistant""#));
    let mut record: serde_json::Value = serde_json::from_str(last_answer.unwrap()).unwrap();
    record["parentUuid"] = record["uuid"].take();
    record["uuid"] = uuid::Uuid::new_v4().to_string().into();
    record["message"]["content"] = json!([{"type": "text", "text": text}]);
    let mut file = OpenOptions::new().append(true).open(path).unwrap();
    file.write_all(format!("{record}\n").as_bytes()).unwrap();
}
