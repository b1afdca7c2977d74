use okaeri_lab::{Sandbox, Signal, is_alive, wait_until};

use crate::commands::scenes::{assert_remembers, begin_background_work, kept, tool};

#[test]
fn outdated_sessions_that_are_not_in_use_move_to_the_new_version() {
    let sandbox = Sandbox::new();
    let install = |version: &str| {
        let program = sandbox.path(format!(".local/share/claude/versions/{version}"));
        std::fs::create_dir_all(program.parent().unwrap()).unwrap();
        std::fs::copy(okaeri_lab::programs::stand_in(), &program).unwrap();
        sandbox.link(".local/bin/claude", program);
        sandbox.switch("version", version);
    };
    install("2.1.289");
    let old = ["one", "two"].map(|name| kept(&sandbox, name).agent().pid);
    assert_eq!(sandbox.status().row("one")["outdated"], false);
    install("2.1.358");
    assert_eq!(sandbox.status().row("one")["outdated"], true);

    let current = kept(&sandbox, "current").agent().pid;
    sandbox.okaeri(&["status"]).prints("one, two: old version; okaeri restart --outdated");

    sandbox.pane("two").type_text("half a thought");
    let first = sandbox.okaeri(&["restart", "--outdated"]).exits(1);
    first.prints("one: from 2.1.289 to 2.1.358").prints("two: it has a half-typed prompt");
    assert!(is_alive(old[1]));
    sandbox.pane("two").press_until("C-u", || !sandbox.pane("two").screen().contains("half a"));
    sandbox.okaeri(&["restart", "--outdated"]).success().prints("two: from 2.1.289");
    sandbox.okaeri(&["restart", "--outdated"]).success().prints("no session runs an old");
    assert!(is_alive(current));
    assert!(!old.into_iter().any(is_alive));
    for name in ["one", "two"] {
        let row = sandbox.status().row(name);
        assert!(row["version"] == "2.1.358" && row["outdated"] == false, "{row}");
        assert_remembers(&sandbox, name);
    }
}

#[test]
fn restarting_stops_at_the_first_that_does_not_come_back() {
    let sandbox = Sandbox::new();
    let old = ["one", "two", "three"].map(|name| kept(&sandbox, name).agent());
    sandbox.switch("die-on-resume", "broken upgrade");
    sandbox.okaeri(&["restart", "--all"]).exits(1).says("broken upgrade");
    assert_eq!(old.iter().filter(|agent| is_alive(agent.pid)).count(), 2);

    sandbox.switch_off("die-on-resume");
    sandbox.restore().success();
    for name in ["one", "two", "three"] {
        assert_remembers(&sandbox, name);
    }
}

#[test]
fn when_idle_lets_a_turn_end_first() {
    let sandbox = Sandbox::new();
    let pane = kept(&sandbox, "app");
    pane.begin_slow_turn();
    let old = pane.agent();
    let restart = sandbox.spawn(sandbox.command("okaeri").args(["restart", "app", "--when-idle"]));
    restart.wait_for_text("waiting");
    assert!(is_alive(old.pid));
    sandbox.release_turns();
    restart.wait().success();
    assert!(!is_alive(old.pid));
    assert!(sandbox.read(old.transcript().unwrap()).contains("seen=[apple|SLOW]"));
    assert_eq!(sandbox.pane("app").conversation(), old.conversation());
}

/// The prompts sent by a restore after a reboot that cut one of two sessions off mid-turn.
fn prompts_after_a_cut(sandbox: &Sandbox) -> (String, Vec<okaeri_lab::Value>) {
    kept(sandbox, "idle");
    let cut = kept(sandbox, "cut");
    cut.begin_slow_turn();
    let conversation = cut.conversation();
    sandbox.snapshot();
    sandbox.reboot();
    sandbox.clear_stand_in_log();
    sandbox.restore().success();
    (conversation, sandbox.events("prompt"))
}

#[test]
fn only_a_session_cut_off_mid_turn_is_prompted_to_go_on() {
    let sandbox = Sandbox::new();
    sandbox.configure("restore.continue_prompt", "go on");
    let (cut, prompts) = prompts_after_a_cut(&sandbox);
    assert_eq!(prompts.len(), 1);
    assert!(prompts[0]["text"].as_str().unwrap().starts_with("go on "));
    assert_eq!(prompts[0]["conversation"], cut);
}

#[test]
fn no_session_is_prompted_unless_the_config_asks() {
    assert!(prompts_after_a_cut(&Sandbox::new()).1.is_empty());
}

#[test]
fn when_idle_from_inside_waits_for_the_background_work_too() {
    let sandbox = Sandbox::new();
    let (pane, _watcher) = (kept(&sandbox, "app"), sandbox.watch());
    let old = pane.agent().pid;
    begin_background_work(&pane);
    pane.type_line(&tool("okaeri restart app --when-idle >~/said"));
    wait_until("its answer", || sandbox.read("said").contains("will be restarted"));
    let record = sandbox.wait_for_record("app", |record| record["mid_turn"] == false);
    assert_eq!(record["request"]["when"], "once_idle");
    sandbox.write("done", "");
    wait_until("the restart", || !is_alive(old));
}

#[test]
fn when_idle_skips_a_session_that_is_stopped_and_holds_up_no_revival() {
    let sandbox = Sandbox::new();
    let panes = ["first", "crashes", "last"].map(|name| kept(&sandbox, name));
    panes.iter().for_each(begin_background_work);
    let (old, _watcher) = (panes.each_ref().map(|pane| pane.agent().pid), sandbox.watch());
    let restart =
        sandbox.spawn(sandbox.command("okaeri").args(["restart", "--all", "--when-idle"]));
    restart.wait_for_text("waiting for first");
    panes[1].kill_agent(Signal::KILL);
    sandbox.wait_for_record("crashes", |record| {
        record["state"] == "running" && record["run"]["process"]["pid"] != old[1]
    });
    sandbox.okaeri(&["stop", "first"]).success();
    restart.wait_for_text("waiting for last");
    sandbox.write("done", "");
    restart.wait().exits(1).warns("first is skipped").prints("resumed");
    assert!(!is_alive(old[2]));
}
