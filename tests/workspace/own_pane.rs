//! An agent that ends while its tmux session lives on comes back where it was.

use okaeri_lab::{Sandbox, Signal, wait_until};

use crate::workspace::{agent_and_shell, pane_at, picture, save_and_reboot, split};

fn pane_count(sandbox: &Sandbox) -> usize {
    sandbox.tmux().run(&["list-panes", "-a"]).lines().count()
}

#[test]
fn a_parked_agent_wakes_in_its_own_pane_also_after_a_boot() {
    let sandbox = Sandbox::new();
    let (agent, _) = agent_and_shell(&sandbox);
    let before = picture(&sandbox, "app");
    for prompt in ["banana", "cherry"] {
        sandbox.okaeri(&["park", "app"]).success();
        wait_until("the notice on the screen", || {
            sandbox.tmux().run(&["capture-pane", "-p", "-t", &agent.id]).contains("`okaeri wake ")
        });
        sandbox.okaeri(&["wake", "app"]).success();
        assert!(agent.ask(prompt).contains("apple"));
        assert_eq!(picture(&sandbox, "app"), before);
    }
    sandbox.okaeri(&["park", "app"]).success();
    save_and_reboot(&sandbox);
    sandbox.restore().success();
    assert!(sandbox.tmux().sessions().is_empty());
    sandbox.okaeri(&["wake", "app"]).success();
    assert_eq!(picture(&sandbox, "app"), before);

    sandbox.okaeri(&["park", "app"]).success();
    pane_at(&sandbox, "app:0.0").wait_for_text("Pane is dead");
    sandbox.okaeri(&["stop", "app"]).success();
    assert_eq!(pane_count(&sandbox), 1);
}

#[test]
fn wake_means_the_parked_one_of_two_agents_in_a_session() {
    let sandbox = Sandbox::new();
    let first = sandbox.start("shop");
    let second = split(&sandbox, &first, &sandbox.project("review"), &["claude"]);
    second.ask("banana");
    let before = picture(&sandbox, "shop");
    sandbox.snapshot();
    let record = sandbox.wait_for_record("shop", |record| record["run"]["pane"] == *second.id);
    sandbox.okaeri(&["park", record["id"].as_str().unwrap()]).success();
    save_and_reboot(&sandbox);
    sandbox.restore().success();
    assert_eq!(sandbox.agents().len(), 1);
    let untouched = pane_at(&sandbox, "shop:0.0").agent().pid;

    sandbox.okaeri(&["wake", "shop"]).success();
    assert_eq!(picture(&sandbox, "shop"), before);
    assert_eq!(pane_at(&sandbox, "shop:0.1").ask("again"), "turns=2 seen=[banana|again]");
    assert_eq!(pane_at(&sandbox, "shop:0.0").agent().pid, untouched);
}

#[test]
fn an_agent_takes_the_place_of_its_idle_shell_and_goes_beside_one_that_is_in_use() {
    let sandbox = Sandbox::new();
    let shell = sandbox.tmux().open("app", &sandbox.project("app"), &[]);
    split(&sandbox, &shell, sandbox.home(), &[]);
    shell.type_line("claude");
    shell.ask("apple");
    let before = picture(&sandbox, "app");
    for words in [["park", "wake"], ["stop", "restore"]] {
        words.iter().for_each(|verb| _ = sandbox.okaeri(&[verb, "app"]).success());
        assert!(shell.ask(words[0]).contains("apple"));
        assert_eq!((picture(&sandbox, "app"), pane_count(&sandbox)), (before.clone(), 2));
    }

    sandbox.okaeri(&["park", "app"]).success();
    shell.wait_for_text("$");
    shell.type_line("mine=kept; okaeri wake app; echo $mine-$?");
    shell.wait_for_text("kept-0");
    assert!(sandbox.pane_of(&sandbox.status().row("app")).ask("banana").contains("apple"));
    assert_eq!(shell.format("#{session_windows}"), "1");
}

#[test]
fn crashed_agents_come_back_in_their_split_and_in_their_named_window() {
    let sandbox = Sandbox::new();
    let tmux = sandbox.tmux();
    let (in_split, shell) = agent_and_shell(&sandbox);
    tmux.run(&["resize-pane", "-t", &shell.id, "-y", "9"]);
    tmux.run(&["select-pane", "-t", &shell.id]);
    let window = ["new-window", "-t", "app:6", "-n", "review"];
    let alone = tmux.new_pane(&window, &sandbox.project("lib"), &["claude"]);
    alone.ask("banana");
    let before = picture(&sandbox, "app");
    sandbox.snapshot();
    in_split.kill_agent(Signal::KILL);
    alone.kill_agent(Signal::KILL);
    wait_until("their panes to close", || pane_count(&sandbox) == 1);
    sandbox.restore().success();
    assert_eq!(picture(&sandbox, "app"), before);
    assert!(pane_at(&sandbox, "app:0.0").ask("again").contains("apple"));
}
