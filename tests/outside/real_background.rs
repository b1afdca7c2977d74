//! Sessions that the real Claude Code's daemon runs.

use okaeri_lab::programs::NEWEST_CLAUDE;
use okaeri_lab::scenes::type_into_shell;
use okaeri_lab::{Sandbox, Signal, Value, wait_for, wait_until};

use crate::commands::scenes::with_service;

fn in_background(sandbox: &Sandbox) -> Value {
    sandbox.wait_for_record("app", |record| {
        record["run"]["outside"] == "background" && record["state"] == "running"
    });
    let [row] = &sandbox.status().rows()[..] else { panic!("it is not one session") };
    row.clone()
}

#[track_caller]
fn assert_comes_back_once(sandbox: &Sandbox, answer: &str) {
    sandbox.power_cycle();
    let row = sandbox.restore().success().row("app");
    assert_eq!(
        (row["outcome"].as_str(), row["differences"].to_string()),
        (Some("resumed"), "[]".into())
    );
    assert_eq!(sandbox.pane_of(&row).ask("cherry"), answer);
    assert_eq!((sandbox.agents().len(), sandbox.status().rows().len()), (1, 1));
}

#[test]
fn one_that_is_sent_there_is_the_same_session_with_all_its_turns() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    let _watcher = sandbox.watch();
    let pane = type_into_shell(&sandbox, "app", "claude --permission-mode acceptEdits");
    pane.ask("apple");
    let first = sandbox.wait_for_record("app", |record| record["launch"]["examined"] == true);
    pane.type_line("/background");
    assert_eq!(in_background(&sandbox)["id"], first["id"]);

    let job =
        wait_for("the job", || Some(sandbox.agents().pop()?.entry["jobId"].as_str()?.to_owned()));
    let attached = type_into_shell(&sandbox, "viewer", &format!("claude attach {job}"));
    attached.mode();
    attached.type_line("banana");
    wait_until("the turn's copy", || {
        sandbox.okaeri(&["peek", "app"]).stdout.contains("seen=[apple|banana]")
    });
    assert_ne!(in_background(&sandbox)["conversation"], first["conversation"]["id"]);
    assert_comes_back_once(&sandbox, "turns=3 seen=[apple|banana|cherry]");
    assert_eq!(sandbox.pane_of(&sandbox.status().row("app")).mode(), "acceptEdits");
}

#[test]
fn one_that_begins_there_is_kept_and_can_be_adopted() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    let _watcher = sandbox.watch();
    sandbox
        .run(sandbox.command("claude").args(["--bg", "apple"]).current_dir(sandbox.project("app")))
        .success();
    in_background(&sandbox);
    wait_until("its answer", || sandbox.okaeri(&["peek", "app"]).stdout.contains("seen=[apple]"));
    sandbox.okaeri(&["ls"]).success().prints("background");
    sandbox.okaeri(&["adopt"]).success().prints("resumed");
    assert_eq!(sandbox.pane("app").ask("banana"), "turns=2 seen=[apple|banana]");
    assert_comes_back_once(&sandbox, "turns=3 seen=[apple|banana|cherry]");
}

#[test]
fn one_that_is_moved_there_at_an_exit_is_kept() {
    let sandbox = with_service(Sandbox::with_claude(NEWEST_CLAUDE));
    let _watcher = sandbox.watch();
    let pane = type_into_shell(&sandbox, "app", "claude --permission-mode default");
    pane.holder();
    pane.type_line(r#"TOOL CronCreate {"cron":"7 3 1 1 *","prompt":"x"}"#);
    pane.wait_for_text("turns=1");
    sandbox.wait_for_record("app", |record| record["launch"]["examined"] == true);
    pane.type_line("/exit");
    pane.choose("Move to background and exit");
    in_background(&sandbox);
    wait_until("a safe reboot", || sandbox.okaeri(&["check"]).code == 0);
    sandbox.okaeri(&["check"]).prints("app: will resume");
    assert_comes_back_once(&sandbox, r#"turns=2 seen=[TOOL CronCreate {"cron":|cherry]"#);
}

#[test]
fn one_that_is_stopped_is_parked_and_one_that_is_killed_is_not_lost_in_silence() {
    for is_killed in [false, true] {
        let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
        let _watcher = sandbox.watch();
        let mut claude = sandbox.command("claude");
        sandbox.run(claude.args(["--bg", "apple"]).current_dir(sandbox.project("app"))).success();
        let pid = in_background(&sandbox)["pid"].clone();
        wait_until("its answer", || {
            sandbox.okaeri(&["peek", "app"]).stdout.contains("seen=[apple]")
        });
        if is_killed {
            sandbox.kill(pid.as_u64().unwrap() as u32, Signal::KILL);
            wait_until("a notice, or a new process", || {
                let row = sandbox.status().row("app");
                assert_ne!(row["state"], "parked");
                row["notices"][0]["fix"] == "okaeri restore app"
                    || row["pid"].is_number() && row["pid"] != pid
            });
        } else {
            let job = wait_for("the job", || {
                Some(sandbox.agents().pop()?.entry["jobId"].as_str()?.to_owned())
            });
            sandbox.run(sandbox.command("claude").args(["stop", &job])).success();
            let record = sandbox.wait_for_record("app", |record| record["state"] == "parked");
            assert_eq!(record["notices"], Value::Null);
        }
    }
}
