//! Putting back what a transcript has lost.

use std::fs;

use okaeri_lab::scenes::{assert_remembers, converse, rebooted, recorded};
use okaeri_lab::{Sandbox, programs};

use crate::vault::scenes::{self, ask_and_await_copy};

/// Damages the transcript while the machine is off, and expects the repair to be named.
#[track_caller]
fn assert_repaired(said: &str, damage: impl Fn(&Sandbox, &str)) {
    let (sandbox, [id]) = rebooted(["app"]);
    damage(&sandbox, &id);
    let restored = sandbox.restore().success().prints(said);
    assert_eq!(restored.row("app")["outcome"], "resumed");
    assert_remembers(&sandbox.pane("app"));
    sandbox.okaeri(&["log", "app"]).prints(said);
}

#[test]
fn a_missing_transcript_is_put_back_along_with_its_directory() {
    assert_repaired("was missing", |sandbox, _| {
        fs::remove_dir_all(sandbox.path(".claude/projects")).unwrap();
    });
}

#[test]
fn an_empty_transcript_is_put_back() {
    assert_repaired("held no turns", |sandbox, id| {
        sandbox.write(sandbox.transcript(id), "");
    });
}

#[test]
fn a_stub_is_replaced_and_never_overwrites_the_copy() {
    assert_repaired("held no turns", |sandbox, id| {
        sandbox.reduce_to_stub(id);
        sandbox.okaeri(&["snapshot"]);
    });
}

#[test]
fn a_transcript_that_was_cut_short_is_completed() {
    assert_repaired("cut short", |sandbox, id| {
        let text = sandbox.read(sandbox.transcript(id));
        let cut = text.find("turns=1").unwrap();
        sandbox.write(sandbox.transcript(id), &text[..cut]);
    });
}

#[test]
fn a_transcript_that_was_deleted_and_written_again_is_joined_once_its_agent_is_gone() {
    let (sandbox, [id]) = recorded(["app"]);
    let _watcher = sandbox.watch();
    let transcript = sandbox.transcript(&id);
    fs::remove_file(&transcript).unwrap();
    ask_and_await_copy(&sandbox, &sandbox.pane("app"), "banana");
    let rewritten = sandbox.read(&transcript);
    assert!(!rewritten.contains("turns=1"));
    sandbox.restore().success();
    assert_eq!(sandbox.read(&transcript), rewritten);

    sandbox.power_cycle();
    sandbox.restore().success().prints("earlier turns");
    let answer = sandbox.pane("app").ask("cherry");
    assert_eq!(answer, "turns=3 seen=[apple|banana|cherry]");
    let mut kept = programs::entries(&scenes::directory(&sandbox, &id));
    assert!(kept.any(|file| sandbox.read(file) == rewritten));
}

#[test]
fn a_dry_run_names_the_repair_and_does_not_make_it() {
    let (sandbox, [id]) = rebooted(["app"]);
    let transcript = sandbox.transcript(&id);
    fs::remove_file(&transcript).unwrap();
    let planned = sandbox.okaeri(&["restore", "--dry-run"]);
    planned.prints("was missing");
    assert!(!transcript.exists());
}

#[test]
fn side_files_are_put_back() {
    let (sandbox, [id]) = recorded(["app"]);
    let result = scenes::use_tool(&sandbox, &sandbox.pane("app"));
    let backup = sandbox.write(format!(".claude/file-history/{id}/a@v1"), "before");
    sandbox.snapshot();
    sandbox.reboot();
    fs::remove_file(&result).unwrap();
    fs::remove_file(&backup).unwrap();
    sandbox.restore().success().prints("side files");
    assert_eq!(sandbox.read(result), "cherry\n");
    assert_eq!(sandbox.read(backup), "before");
}

#[test]
fn a_stub_with_no_copy_is_not_called_resumed_whether_the_agent_exits_or_stays() {
    let sandbox = Sandbox::new();
    sandbox.configure("vault.enabled", false);
    sandbox.switch("stays/open-stubs", "");
    let sessions = ["exits", "stays"].map(|name| (name, converse(&sandbox, name)));
    sandbox.snapshot();
    sandbox.reboot();
    (sessions.iter()).for_each(|(_, id)| sandbox.reduce_to_stub(id));
    let restored = sandbox.restore().exits(1);
    for (name, id) in sessions {
        assert_eq!(restored.row(name)["outcome"], "fresh");
        assert!(sandbox.status().row(name).to_string().contains(&id));
    }
}

#[test]
fn damage_that_costs_no_turn_is_left_byte_for_byte() {
    let (sandbox, [id]) = rebooted(["app"]);
    let transcript = sandbox.transcript(&id);
    let junk = "\0".repeat(500) + "\n" + &r#"{"type":"mode"}"#.repeat(2);
    let text = sandbox.read(&transcript);
    let damaged = text.replacen('\n', &format!("\n{junk}\n"), 1) + r#"{"type":"user","mess"#;
    sandbox.write(&transcript, &damaged);
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
    assert!(sandbox.read(&transcript).starts_with(&damaged));
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn a_session_whose_repair_fails_is_not_started_without_its_turns() {
    let (sandbox, [id]) = rebooted(["app"]);
    let transcript = sandbox.transcript(&id);
    let text = sandbox.read(&transcript);
    sandbox.write(&transcript, &text[..text.find("turns=1").unwrap()]);
    let in_the_way = transcript.with_added_extension("okaeri-new");
    fs::create_dir(&in_the_way).unwrap();
    let failed = sandbox.restore().exits(1).prints("cannot write its transcript");
    assert_eq!(failed.row("app")["outcome"], "failed");
    assert!(sandbox.launches().is_empty());

    fs::remove_dir(in_the_way).unwrap();
    sandbox.okaeri(&["restore", "app"]).success().prints("was cut short");
    assert_remembers(&sandbox.pane("app"));
}
