use std::fs;

use jiff::Timestamp;
use okaeri_lab::{Output, Sandbox, Value, json, wait_until};

use crate::commands::scenes::{begin_background_work, installed, kept, kinds};

#[track_caller]
fn assert_finds(sandbox: &Sandbox, code: i32, expected: &[&str]) -> Output {
    let output = sandbox.okaeri(&["check", "--json"]).exits(code);
    assert_eq!(kinds(&output), expected, "{}", output.stdout);
    assert_eq!(output.json()["safe"], code == 0);
    output
}

#[test]
fn sound_sessions_are_safe_and_are_recorded_by_the_check() {
    let sandbox = installed();
    sandbox.start("app").ask("apple");
    sandbox.start("unused");
    let said = sandbox.okaeri(&["doctor"]).success();
    said.prints("app: will resume").prints("unused: will start").prints("Safe to reboot");
    sandbox.reboot();
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
}

#[test]
fn a_service_that_would_not_start_is_reported_with_its_fixes() {
    let sandbox = installed();
    sandbox.shim("loginctl", "echo Linger=no");
    sandbox.shim("systemctl", r#"[ "$*" = is-system-running ] && echo running"#);
    let said = sandbox.okaeri(&["check"]).exits(1);
    said.prints("fix: okaeri install")
        .prints("fix: sudo loginctl enable-linger")
        .prints("2 to fix");
}

#[test]
fn without_a_service_manager_a_running_watcher_will_do() {
    let sandbox = Sandbox::new();
    assert_finds(&sandbox, 1, &["service"]).prints("@reboot okaeri watch");
    sandbox.watch();
    assert_finds(&sandbox, 0, &["service"]);
}

#[test]
fn a_missing_directory_or_program_is_found() {
    let sandbox = installed();
    kept(&sandbox, "app");
    sandbox.reboot();
    fs::remove_dir(sandbox.project("app")).unwrap();
    assert_finds(&sandbox, 1, &["directory"]);
    sandbox.project("app");
    assert_finds(&sandbox, 0, &[]);
    fs::remove_file(sandbox.path(".local/bin/claude")).unwrap();
    assert_eq!(assert_finds(&sandbox, 1, &["launch"]).row("app")["plan"], "fail");
}

#[test]
fn a_missing_file_that_the_flags_name_is_found() {
    let sandbox = installed();
    let file = sandbox.write("git/app/mine.json", "{}");
    sandbox.start_in("app", &sandbox.project("app"), &["--settings", "mine.json"]);
    assert_finds(&sandbox, 0, &[]);
    fs::remove_file(file).unwrap();
    assert_finds(&sandbox, 1, &["file"]).prints("mine.json");
}

#[test]
fn a_missing_transcript_is_safe_only_while_the_vault_has_it() {
    let sandbox = installed();
    let conversation = kept(&sandbox, "app").conversation();
    fs::remove_file(sandbox.transcript(&conversation)).unwrap();
    assert_finds(&sandbox, 0, &["repair"]);
    fs::remove_dir_all(sandbox.state_directory().join("vault")).unwrap();
    assert_finds(&sandbox, 1, &["transcript"]);
}

#[test]
fn a_trust_dialog_is_foreseen_and_is_certain_in_the_home_directory() {
    let sandbox = installed();
    let elsewhere = sandbox.path("elsewhere");
    fs::create_dir(&elsewhere).unwrap();
    sandbox.set_trust(&elsewhere, true);
    sandbox.start_in("app", &elsewhere, &[]);
    sandbox.set_trust(&elsewhere, false);
    let pane = sandbox.tmux().open("home", sandbox.home(), &["claude", "--verbose"]);
    pane.choose("Yes");
    pane.agent();
    // Claude Code does not save the answer for HOME.
    sandbox.set_trust(sandbox.home(), false);
    assert_finds(&sandbox, 1, &["trust", "home"]);
}

#[test]
fn blocked_and_failed_sessions_are_unsafe_and_a_parked_one_is_not() {
    let sandbox = installed();
    for name in ["blocked", "failed", "parked"] {
        kept(&sandbox, name);
    }
    sandbox.okaeri(&["park", "parked"]).success();
    sandbox.reboot();
    sandbox.switch("blocked/dialog", "New MCP server found in this project");
    sandbox.switch("failed/die", "boom");
    sandbox.restore().exits(1);
    let found = assert_finds(&sandbox, 1, &["blocked", "failed"]);
    assert_eq!(found.row("parked")["plan"], "stay");
    found.prints("okaeri attach blocked").prints("boom");
}

#[test]
fn a_login_that_has_lapsed_is_reported_once() {
    let sandbox = installed();
    kept(&sandbox, "one");
    kept(&sandbox, "two");
    sandbox.switch("logged-out", "");
    assert_finds(&sandbox, 1, &["login"]).prints("claude auth login");
}

#[test]
fn a_key_that_was_exported_by_hand_is_missed_until_the_profile_sets_it() {
    let sandbox = installed();
    let command = ["env", "ANTHROPIC_AUTH_TOKEN=hush", "claude"];
    sandbox.tmux().open("app", &sandbox.project("app"), &command).agent();
    let mut check = sandbox.command("okaeri");
    check.args(["check", "--json"]).env("ANTHROPIC_AUTH_TOKEN", "hush");
    let found = sandbox.run(&mut check).exits(1);
    assert_eq!(kinds(&found), ["credential"]);
    assert!(!found.stdout.contains("hush"));

    sandbox.write(".profile", sandbox.read(".profile") + "export ANTHROPIC_AUTH_TOKEN=hush\n");
    assert_finds(&sandbox, 0, &[]);
}

#[test]
fn an_agent_outside_tmux_is_kept() {
    let sandbox = installed();
    let mut terminal = sandbox.command("script");
    terminal.args(["-qc", "claude", "/dev/null"]).current_dir(sandbox.project("app"));
    let _job = sandbox.spawn(terminal.stdin(std::process::Stdio::piped()));
    okaeri_lab::wait_until("the agent", || !sandbox.events("ready").is_empty());
    assert_eq!(assert_finds(&sandbox, 0, &[]).row("app")["plan"], "park");
}

#[test]
fn a_tmux_server_that_cannot_be_reached_is_reported() {
    let sandbox = installed();
    kept(&sandbox, "app");
    fs::remove_file(&sandbox.tmux().socket).unwrap();
    assert_finds(&sandbox, 1, &["tmux"]).prints("kill -USR1");
}

#[test]
fn waiting_lasts_until_turns_and_background_work_are_over() {
    let sandbox = installed();
    begin_background_work(&kept(&sandbox, "build"));
    kept(&sandbox, "chat").begin_slow_turn();
    assert_finds(&sandbox, 1, &["background", "mid_turn"]);

    let mut check = sandbox.spawn(sandbox.command("okaeri").args(["check", "--wait"]));
    check.wait_for_text("chat (busy)");
    sandbox.release_turns();
    check.wait_for_text("waiting for build (background)\n");
    assert!(check.is_running());
    sandbox.write("done", "");
    check.wait().success().warns("waiting for").prints("Safe to reboot");
}

#[test]
fn nothing_is_waited_for_when_it_would_be_unsafe_anyway() {
    let sandbox = installed();
    kept(&sandbox, "app").begin_slow_turn();
    sandbox.switch("logged-out", "");
    sandbox.okaeri(&["check", "--wait"]).exits(1).prints("mid-turn");
}

#[test]
fn an_imported_session_is_pointed_out_and_is_no_danger() {
    let (source, sandbox) = (installed(), installed());
    kept(&source, "app");
    let archive = source.path("app.tar.gz").display().to_string();
    source.okaeri(&["export", "--output", &archive]).success();
    sandbox.okaeri(&["import", &archive]).success();
    assert_finds(&sandbox, 0, &["imported"]).prints("okaeri restore app");
}

/// Records a session, reboots, and changes the record into one that the stand-in cannot give.
fn rebooted_with(change: impl Fn(&mut Value)) -> Sandbox {
    let sandbox = installed();
    kept(&sandbox, "app");
    sandbox.reboot();
    let mut state: Value = sandbox.read(sandbox.records_file()).parse().unwrap();
    change(&mut state["sessions"][0]);
    sandbox.write(sandbox.records_file(), state.to_string());
    sandbox
}

#[test]
fn a_doubtful_conversation_comes_with_its_candidates_and_remedy() {
    let sandbox = rebooted_with(|record| {
        record["conversation"] = json!({"state": "ambiguous", "why": "two fit", "remedy": "send a prompt", "candidates": ["a", "b"]});
    });
    let said = sandbox.okaeri(&["check"]).exits(1);
    said.prints("two fit; candidates: a, b").prints("fix: send a prompt");
}

#[test]
fn a_sandbox_that_cannot_be_built_again_is_reported_and_not_rehearsed() {
    let sandbox = rebooted_with(|record| record["launch"]["sandbox"] = "unknown".into());
    sandbox.clear_stand_in_log();
    let said = sandbox.okaeri(&["check", "--rehearse"]).exits(1);
    said.prints("app: will not come back").prints("inside its sandbox");
    assert!(sandbox.launches().is_empty());
}

#[test]
fn waiting_goes_on_at_a_dialog_whose_tool_call_is_written_late() {
    let sandbox = installed();
    kept(&sandbox, "app").begin_slow_turn();
    let check = sandbox.spawn(sandbox.command("okaeri").args(["check", "--wait"]));
    check.wait_for_text("app (busy)");
    let mut agent = sandbox.pane("app").agent();
    (agent.entry["status"], agent.entry["waitingFor"]) = ("waiting".into(), "dialog open".into());
    wait_until("the dialog to be waited for", || {
        agent.entry["statusUpdatedAt"] = Timestamp::now().as_millisecond().into();
        sandbox.write(&agent.registry_file, agent.entry.to_string());
        check.stderr().contains("app (dialog)")
    });

    let message = json!({"content": [{"type": "tool_use"}]});
    let call = json!({"type": "assistant", "timestamp": Timestamp::now(), "message": message});
    let transcript = agent.transcript().unwrap();
    sandbox.write(&transcript, format!("{}{call}\n", sandbox.read(&transcript)));
    check.wait_for_text("app (asking)");
}
