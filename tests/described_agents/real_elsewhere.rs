//! Agents whose flags or variables move their conversations, or give them a key.

use std::fs;

use okaeri_lab::Sandbox;
use okaeri_lab::described_agents::{AIDER, Build, CLINE, OMP, PI, QWEN};

use crate::described_agents::rows::{adopt, pid};

/// Moves the agent's settings as `moved` says, starts it with these flags, and cuts the power.
/// Returns the command line that it has come back with.
fn comes_back(build: &Build, moved: Option<[&str; 2]>, flags: &[&str]) -> String {
    let sandbox = Sandbox::new();
    let agent = build.install(&sandbox);
    if let Some([from, to]) = moved.map(|paths| paths.map(|path| sandbox.path(path))) {
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        fs::rename(from, to).unwrap();
    }
    let start = ["start", "app", "--name", "app", "--agent", build.name, "--"];
    sandbox.okaeri_in_login(&[&start, flags].concat()).success();
    sandbox.tmux().run(&["resize-window", "-t", "app:", "-x", "200", "-y", "50"]);
    agent.ask(&sandbox.pane("app"), "apple");
    let id = adopt(&sandbox, "app")["conversation"].take();
    sandbox.wait_for_record("app", |record| {
        sandbox.okaeri(&["snapshot"]);
        record["conversation"]["state"] == "known"
            && record["conversation"]["transcript"].is_string()
    });
    sandbox.power_cycle();
    let row = sandbox.restore().success().row("app");
    assert_eq!((&row["outcome"], &row["conversation"]), (&"resumed".into(), &id));
    assert_eq!(agent.ask(&sandbox.pane("app"), "banana"), ["apple", "banana"]);
    assert!(!sandbox.read(sandbox.records_file()).contains("own-key"));
    sandbox.read(format!("/proc/{}/cmdline", pid(&row)))
}

#[test]
fn omp_is_followed_to_its_profile() {
    let moved = [".omp/agent", ".omp/profiles/work/agent"];
    assert!(
        comes_back(
            &OMP,
            Some(moved),
            &["--profile", "work", "--model", "mock/mock", "--api-key", "own-key"]
        )
        .contains("own-key")
    );
}

#[test]
fn cline_is_followed_to_its_data_directory() {
    comes_back(&CLINE, Some([".cline/data", "git/data"]), &["--data-dir", "../data"]);
}

#[test]
fn pi_is_followed_to_its_directories() {
    comes_back(
        &PI,
        Some([".pi/agent", "git/pi"]),
        &["--agent-dir", "../pi", "--session-dir", "talks"],
    );
}

#[test]
fn aider_is_followed_to_its_history_and_keeps_its_key() {
    let flags = ["--chat-history-file", "talk.md", "--openai-api-key", "own-key"];
    assert!(comes_back(&AIDER, None, &flags).contains("own-key"));
}

#[test]
fn qwen_keeps_its_key() {
    assert!(comes_back(&QWEN, None, &["--openai-api-key", "own-key"]).contains("own-key"));
}
