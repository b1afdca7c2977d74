//! The records on disk: who can read them, and what happens when they are damaged.

use std::fs;

use okaeri_lab::scenes::{assert_remembers, column, converse, rebooted, recorded};
use okaeri_lab::{Sandbox, Value, programs};

pub fn edit_records(sandbox: &Sandbox, edit: impl FnOnce(&mut Value)) {
    let mut state = serde_json::from_str(&sandbox.read(sandbox.records_file())).unwrap();
    edit(&mut state);
    sandbox.write(sandbox.records_file(), state.to_string());
}

#[test]
fn only_the_owner_can_read_anything() {
    let (sandbox, _) = rebooted(["app"]);
    sandbox.restore().success();
    let mut find = sandbox.command("find");
    let open_to_others = find.arg(sandbox.state_directory()).args(["-perm", "/077"]);
    assert_eq!(sandbox.run(open_to_others).success().stdout, "");
}

#[test]
fn xdg_state_home_moves_the_state() {
    let sandbox = Sandbox::new();
    converse(&sandbox, "app");
    let okaeri = |command| {
        let mut okaeri = sandbox.command("okaeri");
        sandbox.run(okaeri.env("XDG_STATE_HOME", sandbox.path("state")).arg(command)).success()
    };
    okaeri("snapshot");
    sandbox.reboot();
    okaeri("restore");
    assert!(sandbox.path("state/okaeri/records.json").exists());
    assert!(!sandbox.state_directory().exists());
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn damaged_records_are_set_aside_and_the_last_generation_is_used() {
    for damage in
        ["", "\0\0\0\0", r#"{"version": 1, "sessions": [{"id"#, r#"{"version": 1, "sessions": 7}"#]
    {
        let (sandbox, _) = rebooted(["app", "blog"]);
        sandbox.write(sandbox.records_file(), damage);
        let restored = sandbox.restore().success().warns("records.json");
        assert_eq!(column(&restored, "outcome"), ["resumed"; 2], "after {damage:?}");
        let is_the_damage = |path: std::path::PathBuf| {
            path.to_str().unwrap().contains("records") && sandbox.read(&path) == damage
        };
        assert!(programs::entries(&sandbox.state_directory()).any(is_the_damage));
    }
}

#[test]
fn deleted_records_come_back_from_the_last_generation() {
    let (sandbox, _) = rebooted(["app"]);
    fs::remove_file(sandbox.records_file()).unwrap();
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let (sandbox, _) = recorded(["app"]);
    edit_records(&sandbox, |state| state["version"] = 99.into());
    let before = sandbox.read(sandbox.records_file());
    for command in ["status", "snapshot", "restore"] {
        sandbox.okaeri(&[command]).exits(2).warns("newer");
    }
    assert_eq!(sandbox.read(sandbox.records_file()), before);
}

#[test]
fn generations_are_bounded_and_keep_the_end_of_the_last_boot() {
    let (sandbox, _) = recorded(["last-boot"]);
    sandbox.reboot();
    sandbox.restore().success();
    let changes = 150;
    let pane = sandbox.pane("last-boot");
    for change in 0..changes {
        sandbox.tmux().run(&["rename-session", "-t", &pane.id, &format!("name-{change}")]);
        sandbox.snapshot();
    }
    let generations: Vec<_> =
        programs::entries(&sandbox.state_directory().join("generations")).collect();
    assert!(generations.len() < changes, "{} generations", generations.len());
    assert!(generations.iter().any(|path| sandbox.read(path).contains(r#""name": "last-boot""#)));
}

#[test]
fn another_machines_records_are_restored_only_by_name() {
    let (sandbox, _) = rebooted(["app"]);
    edit_records(&sandbox, |state| state["sessions"][0]["machine"] = "another".into());
    sandbox.restore().success();
    assert!(sandbox.launches().is_empty());
    sandbox.okaeri(&["restore", "app"]).success();
    assert_remembers(&sandbox.pane("app"));
}
