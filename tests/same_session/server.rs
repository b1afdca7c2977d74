//! Remote Control's server mode. It needs a real login, so only the stand-in plays it.

use okaeri_lab::scenes::{round_trip, type_into_shell};
use okaeri_lab::{Pane, Sandbox, Signal, wait_until};

use crate::same_session::scenes::*;

/// Gives a server two sessions with a turn each, and returns their conversations once recorded.
fn use_two_sessions(sandbox: &Sandbox, pane: &Pane) -> Vec<String> {
    pane.wait_for_text("Capacity: 1/");
    pane.type_line("new");
    for (number, prompt) in [(1, "apple"), (2, "cherry")] {
        pane.type_line(&format!("say {number} {prompt}"));
        pane.wait_for_text(&format!("seen=[{prompt}]"));
    }
    sandbox.snapshot();
    let served = sandbox.stored()[0]["conversation"]["served"].as_array().unwrap().clone();
    assert_eq!(served.len(), 2);
    served.iter().map(|one| one["id"].as_str().unwrap().to_owned()).collect()
}

fn starts(sandbox: &Sandbox) -> Vec<Vec<String>> {
    let all = sandbox.launches().into_iter().map(|launch| launch.arguments);
    all.filter(|words| words.iter().any(|word| word == "rc" || word == "remote-control")).collect()
}

#[test]
fn a_server_comes_back_with_its_flags_and_names_the_sessions_that_do_not() {
    let sandbox = Sandbox::new();
    let pane = type_into_shell(&sandbox, "app", "claude rc --capacity 4 --permission-mode plan");
    let conversations = use_two_sessions(&sandbox, &pane);
    assert_has(&findings(&sandbox), &["note", "it is a server"]);
    let directory = sandbox.project("app").display().to_string();
    sandbox
        .okaeri(&["start", &directory, "--", "--resume", &conversations[0]])
        .exits(1)
        .says("is open in");
    sandbox.okaeri(&["restore", "app", "--conversation", &conversations[0]]).says("is a server");

    assert_back_the_same(round_trip(&sandbox));
    assert_eq!(starts(&sandbox)[1], ["rc", "--capacity", "4", "--permission-mode", "plan"]);
    assert_eq!(sandbox.stored().len(), 1);

    // After a power cut the server takes up only its first session.
    sandbox.power_cycle();
    let row = sandbox.restore().exits(1).row("app");
    assert_eq!(row["outcome"], "fresh");
    let lost = row["previous_conversations"][0].as_str().unwrap();
    assert!(conversations.iter().any(|id| id == lost));
    assert_has(row["reason"].as_str().unwrap(), &["without 1 of its 2 sessions", lost]);
    assert!(is_stored(&sandbox, "cherry"));
    let command = format!("{} && echo opened", row["command"].as_str().unwrap());
    sandbox.run(sandbox.command("sh").args(["-c", &command])).prints("opened");
}

#[test]
fn a_server_is_started_again_after_any_exit_until_it_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.configure("watch.revive_limit", 1);
    sandbox.project("app");
    sandbox.okaeri(&["start", "app", "--name", "app", "--server"]).success();
    sandbox.okaeri(&["start", "app", "--server"]).says("serves that directory already");
    let _watcher = sandbox.watch();
    let after = |count: usize, end: &dyn Fn(&Pane, u32)| {
        let row = sandbox.wait_for_state("app", "running");
        let pid = row["pid"].as_u64().unwrap() as u32;
        sandbox.wait_for_record("app", |record| record["run"]["process"]["pid"] == pid);
        end(&sandbox.pane_of(&row), pid);
        wait_until("another start", || starts(&sandbox).len() >= count);
    };
    after(2, &|pane, _| pane.type_line("end"));

    sandbox.wait_for_state("app", "running");
    sandbox.switch("already-served", "");
    after(3, &|_, pid| sandbox.kill(pid, Signal::KILL));
    sandbox.wait_for_record("app", |record| record["crashes"] == 3);
    sandbox.switch_off("already-served");

    sandbox.wait_for_state("app", "running");
    sandbox.switch("logged-out", "");
    after(5, &|pane, _| pane.type_line("offline"));
    let row = sandbox.wait_for_state("app", "failed");
    assert_has(row["reason"].as_str().unwrap(), &["must be logged in"]);
}

#[test]
fn a_server_that_a_person_ends_stays_ended() {
    let ways: [&dyn Fn(&Pane); 2] =
        [&|pane| pane.press("C-c"), &|pane| _ = pane.tmux.run(&["kill-session", "-t", "=app"])];
    for end in ways {
        let sandbox = Sandbox::new();
        sandbox.configure("watch.close_after", "1s");
        sandbox.start("other");
        let _watcher = sandbox.watch();
        let pane = type_into_shell(&sandbox, "app", "claude remote-control");
        sandbox.wait_for_record("app", |record| record["run"]["ready"] == true);
        end(&pane);
        sandbox.wait_for_record("app", |record| record["state"] == "closed");
        assert_eq!(starts(&sandbox).len(), 1);
    }
}

#[test]
fn a_servers_question_is_left_to_a_person() {
    let sandbox = Sandbox::new();
    type_into_shell(&sandbox, "app", "claude remote-control").wait_for_text("Capacity");
    reboot(&sandbox);
    sandbox.switch("server-question", "");
    assert_eq!(sandbox.restore().exits(1).row("app")["outcome"], "blocked");
    assert!(sandbox.events("chose").is_empty());
}

#[test]
fn a_server_whose_session_has_expired_comes_back_as_a_new_one_with_a_notice() {
    let sandbox = Sandbox::new();
    type_into_shell(&sandbox, "app", "claude remote-control --continue").wait_for_text("Capacity");
    reboot(&sandbox);
    sandbox.switch("session-expired", "");
    assert_eq!(sandbox.restore().row("app")["outcome"], "fresh");
    assert_eq!(starts(&sandbox).pop().unwrap(), ["remote-control", "--spawn=same-dir"]);
    sandbox.apply_remedy("app", "fresh");
}

#[test]
fn a_server_for_one_session_ends_with_it_and_a_saved_spawn_mode_is_left_alone() {
    let sandbox = Sandbox::new();
    let _watcher = sandbox.watch();
    let pane = type_into_shell(&sandbox, "one", "claude remote-control --spawn=session");
    sandbox.wait_for_record("one", |record| record["run"]["ready"] == true);
    pane.type_line("end");
    sandbox.wait_for_record("one", |record| record["state"] == "closed");

    let mut state: okaeri_lab::Value = sandbox.read(".claude.json").parse().unwrap();
    let project = sandbox.project("app");
    state["projects"][project.to_str().unwrap()]["remoteControlSpawnMode"] = "worktree".into();
    sandbox.write(".claude.json", state.to_string());
    sandbox.okaeri(&["start", "app", "--name", "app", "--server"]).success();
    assert_eq!(starts(&sandbox).pop().unwrap(), ["remote-control", "--name=app"]);
}

#[test]
fn real_claude_has_the_server_options_that_okaeri_relies_on() {
    let sandbox = Sandbox::with_claude(okaeri_lab::programs::NEWEST_CLAUDE);
    let help = sandbox.run(sandbox.command("claude").args(["remote-control", "--help"])).stdout;
    let help = help.split_whitespace().collect::<Vec<_>>().join(" ");
    for text in [
        "--name <",
        "--continue",
        "--session-id",
        "same-dir, worktree, session",
        "exits when that session ends",
    ] {
        assert!(help.contains(text), "no {text:?} in {help}");
    }
}
