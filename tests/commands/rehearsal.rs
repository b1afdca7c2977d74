use okaeri_lab::{Sandbox, Signal, is_alive, wait_for};

use crate::commands::scenes::{
    assert_remembers, conversation_files, installed, kept, kinds, registry,
};

/// No fork, pane or server of a rehearsal is left.
#[track_caller]
fn assert_cleared(sandbox: &Sandbox) {
    for launch in sandbox.launches() {
        let server: Vec<_> = launch.environment["TMUX"].split(',').collect();
        assert!(!is_alive(launch.pid) && !is_alive(server[1].parse().unwrap()));
        assert!(!std::path::Path::new(server[0]).parent().unwrap().exists());
    }
}

#[test]
fn each_conversation_opens_as_a_fork_and_nothing_is_left() {
    let sandbox = installed();
    let mut conversations = ["a", "b", "c"].map(|name| kept(&sandbox, name).conversation());
    sandbox.watch();
    let before = (conversation_files(&sandbox), registry(&sandbox));
    sandbox.clear_stand_in_log();

    let mut check = sandbox.command("okaeri");
    check.args(["check", "--rehearse", "--json"]).env("BY_HAND", "1");
    let rows = sandbox.run(&mut check).success().rows();
    assert!(rows.iter().all(|row| row["rehearsed"] == true));

    let mut opened = Vec::new();
    for launch in sandbox.launches() {
        let has = |flag: &str| launch.arguments.iter().any(|word| word == flag);
        assert!(has("--fork-session") && !has("--remote-control"));
        assert!(!launch.environment.contains_key("BY_HAND"));
        assert_eq!(launch.environment["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"], "1");
        opened.push(launch.resumes().unwrap().to_owned());
    }
    opened.sort();
    conversations.sort();
    assert_eq!(opened, conversations);
    assert!(sandbox.events("prompt").is_empty());
    assert_cleared(&sandbox);
    assert!(before == (conversation_files(&sandbox), registry(&sandbox)));
    assert_eq!(sandbox.snapshot().rows().len(), 3);
    assert_eq!(sandbox.stored().len(), 3);
    assert_remembers(&sandbox, "a");
}

#[test]
fn a_rehearsal_finds_what_a_plain_check_cannot() {
    let sandbox = installed();
    for name in ["asks", "dies", "fine"] {
        kept(&sandbox, name);
    }
    sandbox.switch("asks/dialog", "New MCP server found in this project");
    sandbox.switch("dies/die-on-resume", "cannot parse line 7");
    sandbox.clear_stand_in_log();
    sandbox.okaeri(&["check"]).success();

    let found = sandbox.okaeri(&["check", "--rehearse", "--json"]).exits(1);
    assert_eq!(kinds(&found), ["rehearsal", "rehearsal"]);
    assert_eq!(found.row("fine")["rehearsed"], true);
    found.prints("new MCP server").prints("cannot parse line 7");
    assert!(sandbox.events("key").is_empty());
    assert_cleared(&sandbox);
}

#[test]
fn ctrl_c_ends_a_rehearsal_and_cleans_up() {
    let sandbox = installed();
    kept(&sandbox, "one");
    kept(&sandbox, "two");
    let before = registry(&sandbox);
    sandbox.switch("slow-start", "600");
    sandbox.clear_stand_in_log();
    let check = sandbox.spawn(sandbox.command("okaeri").args(["check", "--rehearse"]));
    wait_for("a fork", || sandbox.launches().pop());
    check.stop(Signal::INT).exits(2).warns("interrupted");
    assert_eq!(sandbox.launches().len(), 1);
    assert_cleared(&sandbox);
    assert_eq!(registry(&sandbox), before);
}

#[test]
fn the_help_says_what_does_start() {
    let help = Sandbox::new().okaeri(&["check", "--help"]).success().stdout;
    let words: Vec<_> = help.split_whitespace().collect();
    assert!(words.join(" ").contains("hooks and MCP servers do start"));
}
