//! `okaeri status`

use std::collections::HashMap;

use okaeri_lab::scenes::{column, converse, rebooted, recorded};
use okaeri_lab::{Sandbox, wait_for};
use unicode_width::UnicodeWidthStr;

/// The table as it appears on a terminal that many columns wide.
fn table(sandbox: &Sandbox, columns: usize) -> String {
    // With stty, since tmux 3.2a ignores the size that a detached session is given.
    let script = format!("stty cols {columns}; okaeri status 2>/dev/null; echo END; read -r _");
    let pane = sandbox.tmux().new_pane(&["new-session"], sandbox.home(), &["sh", "-c", &script]);
    wait_for("the table", || Some(pane.screen().strip_suffix("\nEND")?.to_owned()))
}

#[test]
fn shows_name_state_activity_directory_and_title() {
    let sandbox = Sandbox::new();
    let pane = sandbox.start_in("phone", &sandbox.project("app"), &["--name", "Fix the login"]);
    pane.ask("apple");
    sandbox.snapshot();
    for arguments in [&["status"][..], &[]] {
        let output = sandbox.okaeri(arguments).success();
        output
            .prints("phone")
            .prints(" MB")
            .prints("idle")
            .prints("~/git/app")
            .prints("Fix the login");
    }
}

#[test]
fn tells_what_the_agent_is_doing_now() {
    let (sandbox, _) = recorded(["app"]);
    assert_eq!(sandbox.status().row("app")["activity"], "idle");
    sandbox.pane("app").begin_slow_turn();
    assert_eq!(sandbox.status().row("app")["activity"], "busy");
}

#[test]
fn with_no_sessions_it_says_how_to_begin_and_writes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.okaeri(&["status"]).success().says("okaeri start");
    assert!(sandbox.status().success().rows().is_empty());
    assert!(!sandbox.records_file().exists());
}

#[test]
fn sees_a_reboot_without_writing_and_exits_1() {
    let (sandbox, _) = rebooted(["app"]);
    let before = sandbox.read(sandbox.records_file());
    sandbox.okaeri(&["status"]).exits(1).prints("waiting");
    assert_eq!(sandbox.read(sandbox.records_file()), before);
}

#[test]
fn closed_sessions_appear_only_with_all() {
    let (sandbox, _) = recorded(["app", "blog"]);
    sandbox.okaeri(&["stop", "app"]).success();
    assert_eq!(column(&sandbox.okaeri(&["status", "--json"]).success(), "name"), ["blog"]);
    assert_eq!(column(&sandbox.status().success(), "name"), ["app", "blog"]);
}

#[test]
fn columns_stay_aligned_with_japanese_names() {
    let (sandbox, _) = recorded(["app", "家計簿アプリ"]);
    let table = table(&sandbox, 120);
    let offsets: Vec<_> =
        table.lines().filter_map(|line| Some(line.split_once("~/git/")?.0.width())).collect();
    assert!(offsets.len() == 2 && offsets[0] == offsets[1], "{table}");
}

#[test]
fn a_phones_terminal_gets_names_and_states_without_wrapping() {
    let sandbox = Sandbox::new();
    let cwd = sandbox.project("clients/a-company-with-a-long-name/backend");
    let title = "とても長い会話のタイトルがここに入ります and it goes on";
    sandbox.start_in("家計簿-a1b2", &cwd, &["--name", title]).ask("apple");
    converse(&sandbox, "app");
    sandbox.snapshot();
    let table = table(&sandbox, 40);
    assert!(table.lines().all(|line| line.width() <= 40), "{table}");
    assert!(
        table.lines().any(|line| line.contains("家計簿-a1b2") && line.contains("idle")),
        "{table}"
    );
}

#[test]
fn control_characters_in_a_title_or_path_do_not_reach_the_terminal() {
    let sandbox = Sandbox::new();
    let cwd = sandbox.project("line\nbreak\x1b[7m");
    sandbox.start_in("app", &cwd, &["--name", "one\ntwo\x1b[7m"]).ask("apple");
    sandbox.snapshot();
    let output = sandbox.okaeri(&["status"]).success();
    assert!(!output.stdout.contains('\x1b'));
    assert_eq!(output.stdout.lines().count(), 2, "{}", output.stdout);
}

#[test]
fn tsv_has_a_header_and_keeps_awkward_fields_whole() {
    let sandbox = Sandbox::new();
    let cwd = sandbox.project("tab\tand\nnewline");
    let conversation = sandbox.start_in("app", &cwd, &[]).conversation();
    sandbox.snapshot();
    let output = sandbox.okaeri(&["status", "--tsv"]).success();

    let [header, line] = output.stdout.lines().collect::<Vec<_>>()[..] else {
        panic!("{output:?}")
    };
    let row: HashMap<_, _> = header.split('\t').zip(line.split('\t')).collect();
    assert_eq!(row["name"], "app");
    assert!(row["cwd"].ends_with(r"/git/tab\tand\nnewline"), "{row:?}");
    assert_eq!(row["conversation"], conversation);
}

#[test]
fn json_and_tsv_together_are_refused() {
    Sandbox::new().okaeri(&["status", "--json", "--tsv"]).exits(2).warns("--tsv");
}
