//! The watcher when something that it needs keeps failing.

use okaeri_lab::scenes::{assert_remembers, recorded};
use okaeri_lab::{Signal, wait_until};

#[test]
fn a_crashed_session_whose_conversation_is_open_elsewhere_says_so_and_waits() {
    let (sandbox, [conversation, _]) = recorded(["app", "other"]);
    let inside = sandbox.pane("app").agent().pid;
    let watcher = sandbox.watch();
    let script = format!("sleep 600 | claude --resume {conversation}");
    let mut shell = sandbox.command("sh");
    let _job = sandbox.spawn(shell.current_dir(sandbox.project("app")).args(["-c", &script]));
    wait_until("the agent outside tmux", || sandbox.agents().len() == 3);
    for name in ["app", "other"] {
        sandbox.wait_for_record(name, |record| record["launch"]["examined"] == true);
    }
    let profile = sandbox.read(".profile");
    sandbox.write(".profile", format!("{profile}echo >>~/logins\n"));

    sandbox.kill(inside, Signal::KILL);
    sandbox.wait_for_notice("app", "stray");
    assert!(sandbox.read("logins").lines().count() <= 2, "{}", watcher.stderr());

    let outside = sandbox.agents().into_iter().find(|agent| agent.conversation() == conversation);
    sandbox.kill(outside.unwrap().pid, Signal::TERM);
    sandbox.wait_for_record("app", |record| record["state"] == "running");
    assert_remembers(&sandbox.pane("app"));
}

#[cfg(target_os = "linux")]
mod in_namespace {
    use std::fs;

    use okaeri_lab::scenes::{converse, rebooted};

    use super::*;

    #[test]
    fn how_an_agent_ended_is_kept_until_the_records_can_be_written() {
        let (sandbox, _) = recorded(["app", "other"]);
        // Like most agents, it now leaves nothing that tells a crash from a quit.
        sandbox.write(".config/okaeri/agents/claude.toml", "leaves_crash_evidence = false\n");
        let watcher = sandbox.watch();
        let pid = sandbox.pane("app").agent().pid;
        let obstacle = sandbox.records_file().with_added_extension("okaeri-new");
        wait_until("a moment without a write", || fs::create_dir(&obstacle).is_ok());
        fs::remove_file(sandbox.path(format!(".claude/sessions/{pid}.json"))).unwrap();
        sandbox.kill(pid, Signal::KILL);
        watcher.wait_for_text("cannot write");

        fs::remove_dir(obstacle).unwrap();
        watcher.wait_for_text("it crashed");
        sandbox.wait_for_record("app", |record| {
            record["state"] == "running" && record["run"]["process"]["pid"] != pid
        });
        assert_remembers(&sandbox.pane("app"));
    }

    #[test]
    fn refused_watches_are_told_of_once_and_polled() {
        let (sandbox, [id]) = rebooted(["app"]);
        // The limit is that of a user namespace of its own, in which it starts tmux too.
        let script = "echo 0 >/proc/sys/user/max_inotify_watches && exec okaeri watch";
        let mut command = sandbox.service_command("unshare");
        command.args(["--map-current-user", "--keep-caps", "sh", "-c", script]);
        let watcher = sandbox.spawn(&mut command);
        watcher.wait_for_text("1 of 1 back");

        let copy = sandbox.state_directory().join(format!("vault/claude-{id}/0.jsonl"));
        for prompt in ["one", "two", "three"] {
            sandbox.pane("app").ask(prompt);
            wait_until("the turn's copy", || sandbox.read(&copy).contains(&format!("|{prompt}]")));
        }
        let conversation = converse(&sandbox, "new");
        sandbox.wait_for_record("new", |record| record["conversation"]["id"] == conversation);
        sandbox.tmux().run(&["rename-session", "-t", "=app:", "renamed"]);
        sandbox.wait_for_record("renamed", |_| true);
        assert_eq!(watcher.stderr().matches("fs.inotify.max_user_watches").count(), 1);
    }
}
