//! Keeping the agent's own sweep away from conversations.

use std::fs;
use std::path::Path;

use okaeri_lab::scenes::{assert_remembers, converse, rebooted, recorded};
use okaeri_lab::{Sandbox, wait_until};

use crate::vault::scenes::{self, DAY, backdate};

fn days_old(path: &Path) -> u64 {
    let modified = path.metadata().unwrap().modified().unwrap();
    modified.elapsed().unwrap_or_default().as_secs() / DAY.as_secs()
}

#[test]
fn an_old_transcript_is_protected_before_the_first_agent_starts_even_without_the_vault() {
    let sandbox = Sandbox::new();
    sandbox.configure("vault.enabled", false);
    let [old, _] = ["old", "recent"].map(|name| converse(&sandbox, name));
    sandbox.snapshot();
    sandbox.reboot();
    backdate(&sandbox.transcript(&old), 40);
    sandbox.switch("sweep", "");
    sandbox.restore().success();
    assert_remembers(&sandbox.pane("old"));
}

#[test]
fn a_transcript_that_is_put_back_does_not_keep_its_old_time() {
    let (sandbox, [id]) = rebooted(["app"]);
    backdate(&scenes::directory(&sandbox, &id).join("0.jsonl"), 40);
    fs::remove_file(sandbox.transcript(&id)).unwrap();
    sandbox.switch("sweep", "");
    sandbox.restore().success();
    assert_eq!(sandbox.launches().len(), 1);
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn the_watcher_refreshes_an_idle_sessions_transcript_and_side_files() {
    let (sandbox, [id]) = recorded(["app"]);
    let side_file = scenes::use_tool(&sandbox, &sandbox.pane("app"));
    let files = [sandbox.transcript(&id), side_file];
    let contents = || files.each_ref().map(|file| sandbox.read(file));
    let before = contents();
    files.iter().for_each(|file| backdate(file, 29));
    let _watcher = sandbox.watch();
    wait_until("new times", || files.iter().all(|file| days_old(file) == 0));
    assert_eq!(contents(), before);
}

#[test]
fn times_are_refreshed_only_as_the_users_retention_needs_and_the_settings_stay() {
    let (sandbox, [id]) = recorded(["app"]);
    let transcript = sandbox.transcript(&id);
    backdate(&transcript, 2);
    sandbox.snapshot();
    assert_eq!(days_old(&transcript), 2);
    assert!(!sandbox.path(".claude/settings.json").exists());

    let text = r#"{"cleanupPeriodDays": 3}"#;
    let settings = sandbox.write(".claude/settings.json", text);
    sandbox.snapshot();
    assert_eq!(days_old(&transcript), 0);
    assert_eq!(sandbox.read(settings), text);
}

#[test]
fn parked_waiting_and_displaced_conversations_are_refreshed_and_closed_ones_are_not() {
    let (sandbox, ids) = recorded(["parked", "waiting", "displaced", "closed"]);
    sandbox.okaeri(&["park", "parked"]).success();
    sandbox.okaeri(&["stop", "closed"]).success();
    sandbox.reboot();
    sandbox.switch("die-on-resume", "boom");
    sandbox.okaeri(&["restore", "displaced"]).exits(1);
    let transcripts = ids.map(|id| sandbox.transcript(&id));
    transcripts.iter().for_each(|file| backdate(file, 20));
    sandbox.okaeri(&["snapshot"]);
    assert_eq!(transcripts.map(|file| days_old(&file)), [0, 0, 0, 20]);
}
