use std::os::unix::fs::PermissionsExt;

use okaeri_lab::{Sandbox, json, wait_until};

use crate::workspace::{agent_and_shell, pane_at, save_and_reboot, split, wait_for_command};

#[test]
fn a_listed_program_runs_again_with_its_arguments_and_leaves_a_shell() {
    let sandbox = Sandbox::new();
    let (_, shell) = agent_and_shell(&sandbox);
    sandbox.write("git/notes/a $b;", "first\nlast\n");
    shell.type_line("tail -n 1 -f 'a $b;'");
    shell.wait_for_text("last");
    for _ in 0..2 {
        save_and_reboot(&sandbox);
        sandbox.restore().success();
        pane_at(&sandbox, "app:0.1").wait_for_text("last");
    }
    let pane = pane_at(&sandbox, "app:0.1");
    assert!(!pane.screen().contains("first"));
    pane.press("C-c");
    wait_for_command(&pane, "bash");
    pane.type_line("echo $((6 * 7))");
    pane.wait_for_text("42");
}

#[test]
fn other_programs_and_pipelines_are_named_and_not_run() {
    let sandbox = Sandbox::new();
    let (_, shell) = agent_and_shell(&sandbox);
    let other = split(&sandbox, &shell, sandbox.home(), &["sleep", "987654321"]);
    wait_for_command(&other, "sleep");
    sandbox.write("git/notes/log", "a line\n");
    shell.type_line("tail -f log | cat");
    shell.wait_for_text("a line");
    save_and_reboot(&sandbox);
    assert!(!sandbox.read(sandbox.records_file()).contains("987654321"));
    sandbox.restore().success();
    for (place, name) in [("app:0.1", "tail | cat"), ("app:0.2", "sleep")] {
        let pane = pane_at(&sandbox, place);
        pane.wait_for_text(&format!("was running {name}, which was not started"));
        wait_for_command(&pane, "bash");
    }
}

#[test]
fn a_servers_command_is_shown_ready_to_paste_without_its_secrets() {
    let sandbox = Sandbox::new();
    let (_, shell) = agent_and_shell(&sandbox);
    sandbox.script("git/notes/my server", r#"echo "$*" >>~/starts; echo listening; sleep 600"#);
    shell.type_line("sh './my server' run --port 8000");
    shell.wait_for_text("listening");
    let secret = split(&sandbox, &shell, &sandbox.project("notes"), &[]);
    secret.type_line("sh './my server' --token swordfish --quiet");
    secret.wait_for_text("listening");
    sandbox.tmux().run(&["select-pane", "-t", &secret.id, "-T", "sh --token swordfish"]);
    save_and_reboot(&sandbox);
    assert!(!sandbox.read(sandbox.records_file()).contains("swordfish"));
    sandbox.write("starts", "");
    sandbox.restore().success();

    pane_at(&sandbox, "app:0.2").wait_for_text("secret:\nsh './my server' --token … --quiet\n");
    let pane = pane_at(&sandbox, "app:0.1");
    pane.wait_for_text("\n$");
    assert_eq!(sandbox.read("starts"), "");
    pane.type_line(
        pane.screen().lines().skip_while(|line| !line.ends_with("its command:")).nth(1).unwrap(),
    );
    pane.wait_for_text("listening");
    assert_eq!(sandbox.read("starts"), "run --port 8000\n");
}

#[test]
fn the_list_is_the_one_in_the_config_at_the_restore() {
    let sandbox = Sandbox::new();
    sandbox.configure("workspace.programs", json!(["sleep", "cat"]));
    let agent = sandbox.start("app");
    wait_for_command(&split(&sandbox, &agent, sandbox.home(), &["cat", "-"]), "cat");
    wait_for_command(&split(&sandbox, &agent, sandbox.home(), &["sleep", "600"]), "sleep");
    save_and_reboot(&sandbox);
    sandbox.configure("workspace.programs", json!(["sleep"]));
    sandbox.restore().success();
    wait_for_command(&pane_at(&sandbox, "app:0.1"), "sleep");
    pane_at(&sandbox, "app:0.2").wait_for_text("was running cat");
}

#[test]
fn scrollback_is_kept_only_when_asked_for_and_goes_with_its_record() {
    let sandbox = Sandbox::new();
    let files = || {
        let entries = std::fs::read_dir(sandbox.state_directory().join("scrollback"));
        entries.into_iter().flatten().flatten().collect::<Vec<_>>()
    };
    let (_, shell) = agent_and_shell(&sandbox);
    shell.type_line("seq -f 'line-%g.' 200");
    shell.wait_for_text("line-200.");
    sandbox.snapshot();
    assert!(files().is_empty());

    sandbox.configure("workspace.scrollback", true);
    save_and_reboot(&sandbox);
    assert_eq!(files()[0].metadata().unwrap().permissions().mode() & 0o777, 0o600);
    sandbox.restore().success();
    let pane = pane_at(&sandbox, "app:0.1");
    wait_until("the scrollback", || {
        ["line-1.", "line-200."].iter().all(|line| pane.screen().contains(line))
    });

    sandbox.okaeri(&["forget", "app"]).success();
    assert!(files().is_empty());
    assert_eq!(crate::workspace::stored_panes(&sandbox), 0);
}
