//! `okaeri check` names all that a reboot would end.

use okaeri_lab::wait_until;

use crate::commands::scenes::{begin_background_work, installed, kept, kinds};

fn hours_from_now(hours: i64) -> jiff::Timestamp {
    jiff::Timestamp::now() + jiff::SignedDuration::from_hours(hours)
}

#[test]
fn programs_in_other_panes_are_named_without_their_arguments() {
    let sandbox = installed();
    kept(&sandbox, "app");
    sandbox.tmux().open("idle", sandbox.home(), &["bash", "--norc"]);
    sandbox.okaeri(&["check"]).success().prints("Safe to reboot.");

    let shell = sandbox.tmux().open("dev", sandbox.home(), &["bash", "--norc"]);
    sandbox.write("server.log", "serving\n");
    shell.type_line("sleep 86399 & tail server.log -f");
    shell.wait_for_text("serving");
    wait_until("both to be named", || {
        sandbox.okaeri(&["check"]).stdout.contains("dev:0 runs sleep, tail server.log, which")
    });
    let said = sandbox.okaeri(&["check"]).success().prints("Safe to reboot, but");
    assert!(!said.stdout.contains("86399") && !said.stdout.contains("idle:"), "{said:?}");

    let inside = sandbox.tmux().open("inside", sandbox.home(), &["bash", "--norc"]);
    inside.type_line("okaeri check | cat");
    inside.wait_for_text("to reboot");
    assert!(!inside.screen().contains("inside:"), "{}", inside.screen());
}

#[test]
fn an_agent_in_a_popup_is_not_safe() {
    let sandbox = installed();
    kept(&sandbox, "app");
    let attach = ["env", "-u", "TMUX", "okaeri", "attach", "app"];
    sandbox.tmux_named("terminal").open("t", sandbox.home(), &attach).wait_for_text("[app]");
    let mut popup = sandbox.tmux().command();
    popup.args(["display-popup", "-t", "=app:", "-d"]).arg(sandbox.project("aside")).arg("claude");
    let _popup = sandbox.spawn(&mut popup);
    wait_until("the second agent", || sandbox.events("ready").len() == 2);
    let found = sandbox.okaeri(&["check", "--json"]).exits(1).prints("in a tmux popup");
    assert!(kinds(&found).contains(&"stray".into()) && found.stdout.contains("git/aside"));
}

#[test]
fn a_remote_control_server_with_no_terminal_is_named() {
    let sandbox = installed();
    let mut server = sandbox.command("claude");
    server.args(["remote-control", "--spawn", "same-dir"]).current_dir(sandbox.project("app"));
    let server = sandbox.spawn(server.stdin(std::process::Stdio::piped()));
    let mention = format!("claude (process {}, in ~/git/app) runs outside tmux", server.pid());
    wait_until("it to be named", || sandbox.okaeri(&["check"]).stdout.contains(&mention));
}

#[test]
fn a_login_is_mentioned_from_three_days_before_it_ends() {
    let sandbox = installed();
    kept(&sandbox, "app");
    for (hours, exit, expected) in [(80, 0, &[][..]), (70, 0, &["login"]), (-1, 1, &["login"])] {
        sandbox.log_in_until(hours_from_now(hours));
        assert_eq!(kinds(&sandbox.okaeri(&["check", "--json"]).exits(exit)), expected);
    }
    sandbox.write(".claude/.credentials.json", r#"{"claudeAiOauth": "another format"}"#);
    assert!(kinds(&sandbox.okaeri(&["check", "--json"]).success()).is_empty());
}

#[test]
fn waiting_for_a_dev_server_has_an_end() {
    let sandbox = installed();
    begin_background_work(&kept(&sandbox, "app"));
    let gave_up = sandbox.okaeri(&["check", "--wait", "--timeout", "1s"]).exits(1);
    gave_up.warns("gave up").prints("a background job").prints("Not safe");
}
