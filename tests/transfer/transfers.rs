use std::fs;
use std::os::unix::fs::PermissionsExt;

use okaeri_lab::programs::NEWEST_CLAUDE;
use okaeri_lab::{Sandbox, wait_until};

use crate::transfer::{export, import};

/// Two machines: one with the session `app` and its conversation, and one with its directory.
fn old_and_new() -> (Sandbox, Sandbox, String) {
    let (old, new) = (Sandbox::new(), Sandbox::new());
    let pane = old.start("app");
    pane.ask("first words");
    let conversation = pane.conversation();
    new.project("app");
    (old, new, conversation)
}

#[test]
fn real_claude_export_opens_under_another_home_and_directory_with_its_history() {
    let [old, new] = [(); 2].map(|()| Sandbox::with_claude(NEWEST_CLAUDE));
    let pane = old.start_in("app", &old.project("app"), &[]);
    pane.ask("the word is heron");
    let conversation = pane.conversation();
    pane.wait_for_status("idle");
    let file = export(&old, &["--move"]);
    let directory = new.project("renamed");
    let map = format!("{}={}", old.project("app").display(), directory.display());
    new.okaeri(&["import", &file, "--map", &map]).success();
    assert_eq!(new.restore().success().row("app")["outcome"], "resumed");
    let pane = new.pane("app");
    assert_eq!((pane.conversation(), pane.agent().cwd), (conversation, directory));
    pane.ask("which word?");
    let prompts = new.api().turns().pop().unwrap().prompts.concat();
    assert!(prompts.contains("the word is heron") && prompts.contains("which word?"), "{prompts}");
}

#[test]
fn imported_sessions_wait_for_restore_and_use_this_machine() {
    let (old, new) = (Sandbox::new(), Sandbox::new());
    let extra = old.project("extra").display().to_string();
    let pane =
        old.tmux_named("other").open("app", &old.project("app"), &["claude", "--add-dir", &extra]);
    pane.ask("before clear");
    old.snapshot();
    let (earlier, current) = (pane.conversation(), pane.clear());
    pane.ask("after clear");
    let script = format!(".claude/file-history/{current}/script");
    old.write(format!(".claude/file-history/{current}/a"), "side");
    old.script(&script, "");
    old.okaeri(&["export", "-o", "x.tgz"]).success().warns("secrets");
    let file = export(&old, &[]);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(pane.try_agent().is_some());

    let (directory, extra) = (new.project("app"), new.project("extra").display().to_string());
    import(&new, &file)
        .success()
        .prints(&format!("claude --add-dir {extra} "))
        .prints(&format!("--resume {current}"));
    let mut record = new.stored().remove(0);
    let old_root = old.root().display().to_string();
    assert!(record["moved_here"].take().as_str().unwrap().contains(&old_root));
    assert!(!record.to_string().contains(&old_root));
    new.service(&["chore", "boot"]).success();
    assert_eq!(new.status().row("app")["state"], "waiting");
    assert!(new.launches().is_empty());

    assert!(!new.okaeri(&["restore", "--dry-run"]).stdout.contains("vault"));
    let restored = new.restore().success();
    assert_eq!(restored.row("app")["outcome"], "resumed");
    assert!(!restored.stdout.contains("vault") && !restored.stdout.contains("put back"));
    assert!(new.read(new.transcript(&earlier)).contains("before clear"));
    let agent = new.pane("app").agent();
    assert_eq!((agent.conversation(), agent.cwd), (current.clone(), directory));
    assert_eq!(new.read(format!(".claude/file-history/{current}/a")), "side");
    assert_eq!(fs::metadata(new.path(script)).unwrap().permissions().mode() & 0o777, 0o700);
    new.okaeri(&["restore", "app", "--conversation", &earlier]).success();
    assert!(new.read(new.transcript(&earlier)).contains("before clear"));
}

#[test]
fn an_export_has_the_turns_that_only_the_vault_still_has() {
    let (old, new, conversation) = old_and_new();
    old.snapshot();
    old.reduce_to_stub(&conversation);
    import(&new, &export(&old, &[])).success();
    new.restore().success();
    assert!(new.read(new.transcript(&conversation)).contains("first words"));
}

#[test]
fn importing_again_adds_later_turns_and_no_second_session() {
    let (old, new, conversation) = old_and_new();
    old.start("unprompted");
    new.project("unprompted");
    import(&new, &export(&old, &[])).success();
    old.pane("app").ask("later words");
    let file = export(&old, &[]);
    import(&new, &file).success().prints("app: already here");
    new.restore().success();
    import(&new, &file).success().prints("unprompted: already here");
    assert_eq!(new.stored().len(), 2);
    assert!(new.read(new.transcript(&conversation)).contains("later words"));
}

#[test]
fn a_conversation_that_has_gone_another_way_is_not_overwritten() {
    let (old, new, conversation) = old_and_new();
    import(&new, &export(&old, &[])).success();
    new.restore().success();
    new.pane("app").ask("said here");
    new.okaeri(&["stop", "app"]).success();
    old.pane("app").ask("said there");
    import(&new, &export(&old, &[])).exits(1).prints("has gone another way");
    new.restore().success();
    let transcript = new.read(new.transcript(&conversation));
    assert!(transcript.contains("said here") && !transcript.contains("said there"));
}

#[test]
fn a_session_can_move_there_and_back() {
    let (old, new, conversation) = old_and_new();
    import(&new, &export(&old, &["--move"])).success();
    assert_eq!(old.status().row("app")["state"], "closed");
    assert!(old.agents().is_empty());
    new.restore().success();
    new.pane("app").ask("said abroad");
    import(&old, &export(&new, &["app", "--move"])).success();
    assert_eq!(old.restore().success().row("app")["outcome"], "resumed");
    let transcript = old.read(old.transcript(&conversation));
    assert!(transcript.contains("first words") && transcript.contains("said abroad"));
}

#[test]
fn a_move_closes_nothing_that_is_working_or_that_it_could_not_write() {
    let (old, _new, _) = old_and_new();
    old.okaeri(&["export", "--move", "-o", "missing/x.tgz"]).exits(2);
    old.pane("app").begin_slow_turn();
    old.okaeri(&["export", "--move", "-o", "x.tgz"])
        .exits(1)
        .prints("it is working, so it was not closed");
    assert_eq!(old.status().row("app")["state"], "running");
}

#[test]
fn a_session_that_moves_itself_closes_after_it_has_answered() {
    let (old, new, conversation) = old_and_new();
    old.pane("app").type_line(r#"TOOL Bash {"command": "okaeri export --move -o ~/x.tgz"}"#);
    wait_until("it to close", || old.agents().is_empty());
    assert!(old.read(old.transcript(&conversation)).contains("closes when this turn is over"));
    import(&new, old.path("x.tgz").to_str().unwrap()).success();
}

#[test]
fn an_archive_goes_through_a_pipe() {
    let (old, new, conversation) = old_and_new();
    let shell = |on: &Sandbox, line: &str| on.run(on.command("sh").args(["-c", line]));
    // Neither end waits for the other, though they share a store.
    shell(&old, "okaeri export -o - | okaeri import -").success().prints("app: already here");
    shell(&old, "okaeri export -o - >/dev/full").exits(2).warns("cannot write the archive");
    let pane = old.tmux().open("terminal", old.home(), &[]);
    pane.wait_for_text("$");
    pane.type_line("okaeri export --move -o -; okaeri import -");
    pane.wait_for_text("not written to a terminal");
    pane.wait_for_text("input is a terminal");

    shell(&old, "okaeri export --move -o - >piped").success().warns("app: moved");
    assert!(!old.path("-").exists() && old.agents().is_empty());
    shell(&new, "okaeri import - </dev/null").exits(2).warns("nothing was imported");
    shell(&new, &format!("cat {:?} | okaeri import -", old.path("piped"))).success();
    new.restore().success();
    assert!(new.read(new.transcript(&conversation)).contains("first words"));
}

#[test]
fn an_import_that_still_waits_can_be_exported_again() {
    let (old, new, conversation) = old_and_new();
    let between = Sandbox::new();
    import(&between, &export(&old, &[])).success();
    import(&new, &export(&between, &[])).success();
    new.restore().success();
    assert!(new.read(new.transcript(&conversation)).contains("first words"));
}

#[test]
fn what_is_said_here_while_an_import_waits_is_not_overwritten() {
    let (old, new, conversation) = old_and_new();
    import(&new, &export(&old, &[])).success();
    new.restore().success();
    new.okaeri(&["park", "app"]).success();
    old.pane("app").ask("said there");
    import(&new, &export(&old, &[])).success();
    let pane = new.start_in("by-hand", &new.project("app"), &["--resume", &conversation]);
    pane.ask("said here");
    new.power_cycle();
    new.okaeri(&["restore", "app"]).success().prints("has changed here since the import");
    let transcript = new.read(new.transcript(&conversation));
    assert!(transcript.contains("said here") && !transcript.contains("said there"));
}

#[test]
fn side_files_that_cannot_be_put_in_place_cost_no_turn_then_or_later() {
    let (old, new, conversation) = old_and_new();
    old.write(format!(".claude/file-history/{conversation}/a"), "side");
    import(&new, &export(&old, &[])).success();
    new.write(".claude/file-history", "in the way");
    new.restore().success().prints("not all its imported side files");
    new.pane("app").ask("later words");
    new.okaeri(&["restart", "app"]).success();
    assert_eq!(new.pane("app").ask("last"), "turns=3 seen=[first words|later words|last]");
}
