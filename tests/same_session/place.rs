//! A session comes back once, where it was, and is closed only by its own end.

use std::fs;

use okaeri_lab::scenes::{assert_remembers, converse, rebooted, recorded, round_trip};
use okaeri_lab::{Sandbox, Signal};

use crate::same_session::scenes::*;

#[test]
fn a_renamed_directory_is_followed_even_if_another_has_taken_its_name() {
    for is_replaced in [false, true] {
        let (sandbox, _) = recorded(["app"]);
        fs::rename(sandbox.path("git/app"), sandbox.path("git/moved")).unwrap();
        if is_replaced {
            sandbox.project("app");
        }
        sandbox.snapshot();
        sandbox.power_cycle();
        assert_back_the_same(sandbox.restore());
        assert_eq!(sandbox.pane("app").agent().cwd, sandbox.path("git/moved"));
    }
}

#[test]
fn a_missing_worktree_comes_with_the_command_that_makes_it_again() {
    let sandbox = Sandbox::new();
    let git = |line: &str| {
        let mut shell = sandbox.command("sh");
        sandbox.run(shell.args(["-ec", line]).current_dir(sandbox.project("shop"))).success()
    };
    git("git init -q; git -c user.name=a -c user.email=a@example.org commit -q --allow-empty -m a
        git worktree add -b seo/tags .claude/worktrees/seo");
    let worktree = sandbox.path("git/shop/.claude/worktrees/seo");
    sandbox.set_trust(&worktree, true);
    sandbox.start_in("app", &worktree, &[]).ask("apple");
    reboot(&sandbox);
    fs::remove_dir_all(&worktree).unwrap();
    let row = sandbox.restore().exits(1).row("app");
    git(row["reason"].as_str().unwrap().split_once("makes again: ").unwrap().1);
    git("git -C .claude/worktrees/seo branch --show-current").prints("seo/tags");
    assert_back_the_same(sandbox.restore());
}

#[test]
fn a_conversation_that_tmux_conf_opens_is_not_opened_again() {
    let (sandbox, [conversation]) = rebooted(["app"]);
    let directory = sandbox.project("app").display().to_string();
    sandbox
        .write(".tmux.conf", format!("new-session -d -s app -c {directory} 'claude --continue'\n"));
    sandbox.switch("slow-start", "1");
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "running");
    assert_eq!(sandbox.pane("app").conversation(), conversation);
    assert_eq!(sandbox.launches().len(), 1);
}

#[test]
fn a_visit_to_a_parked_sessions_conversation_leaves_it_parked() {
    let (sandbox, [parked, own]) = recorded(["app", "visitor"]);
    sandbox.okaeri(&["park", "app"]).success();
    for id in [&parked, &own] {
        sandbox.pane("visitor").switch_conversation(&format!("/resume {id}"));
        sandbox.snapshot();
        assert_eq!(sandbox.status().row("app")["state"], "parked");
        assert_eq!(sandbox.status().row("visitor")["conversation"], **id);
    }
    sandbox.okaeri(&["wake", "app"]).success();
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn a_session_that_may_run_on_another_machine_is_refused() {
    let (sandbox, _) = recorded(["app"]);
    // What a shared HOME shows of it: a record, and the registry file of a process that is not here.
    sandbox.pane("app").kill_agent(Signal::KILL);
    sandbox.clear_stand_in_log();
    let machine = sandbox.stored()[0]["machine"].as_str().unwrap().to_owned();
    replace(&sandbox, ".local/state/okaeri/records.json", &machine, "another");
    for words in [&["restore", "app", "--dry-run"][..], &["restore", "app"]] {
        sandbox.okaeri(words).exits(1).prints("another machine");
    }
    assert!(sandbox.launches().is_empty());
    assert_eq!(sandbox.stored()[0]["machine"], "another");
    sandbox.okaeri(&["restore", "app", "--anyway"]).success();
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn the_dry_run_says_what_check_and_restore_say_of_a_lost_transcript() {
    let (sandbox, [conversation]) = rebooted(["app"]);
    fs::remove_file(sandbox.transcript(&conversation)).unwrap();
    fs::remove_dir_all(sandbox.state_directory().join("vault")).unwrap();
    let lost = "its transcript is gone, and there is no copy";
    sandbox.okaeri(&["restore", "--dry-run"]).prints("would start").prints(lost);
    assert_has(&findings(&sandbox), &[lost]);
    assert_eq!(sandbox.restore().exits(1).row("app")["outcome"], "fresh");
}

#[test]
fn the_start_of_a_conversations_id_is_enough() {
    let sandbox = Sandbox::new();
    let first = converse(&sandbox, "app");
    sandbox.snapshot();
    sandbox.pane("app").clear();
    round_trip(&sandbox);
    sandbox.okaeri(&["restore", "app", "--conversation", &first[..8]]).success();
    assert_eq!(sandbox.pane("app").conversation(), first);
}
