//! A state directory and an export, as each release wrote them. The agent's own files are not in
//! the fixture, so every turn that comes back has come out of the vault or the export.

use std::fs;
use std::path::Path;

use jiff::Timestamp;
use okaeri_lab::{Sandbox, Value, json, wait_until};
use regex::{Captures, Regex};
use walkdir::WalkDir;

use crate::formats::{holds, is_whole};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats");
const NAMES: [&str; 8] = ["api", "asking", "crashed", "gone", "idle", "old", "unused", "家計簿"];

fn machine_id() -> String {
    let sandbox = Sandbox::new();
    sandbox.start("app");
    sandbox.snapshot();
    sandbox.stored()[0]["machine"].as_str().unwrap().into()
}

/// A sandbox with the fixture as its own state: its paths, machine and times are made the sandbox's.
fn with_old_state(release: &str, machine: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let (home, socket) = (sandbox.home().to_str().unwrap(), sandbox.tmux().socket);
    let login = sandbox.command("sh");
    let path = login.get_envs().find(|(name, _)| *name == "PATH").unwrap().1.unwrap();
    let replacements = [
        ("/home/tester", home),
        ("-home-tester", &home.replace('/', "-")),
        ("/usr/local/bin/claude", &format!("{home}/.local/bin/claude")),
        ("/usr/local/bin:/usr/bin", path.to_str().unwrap()),
        ("/tmp/tmux-1000/default", socket.to_str().unwrap()),
        ("fixture-machine", machine),
    ];
    let state = Path::new(FIXTURES).join(release).join("state");
    let records: Value = sandbox.read(state.join("records.json")).parse().unwrap();
    let age = Timestamp::now().duration_since(records["saved"].as_str().unwrap().parse().unwrap());
    let time = Regex::new(r"\d{4}-\d\d-\d\dT[\d:.]+Z").unwrap();
    let relocate = |text: &str| {
        let later = |found: &Captures| (found[0].parse::<Timestamp>().unwrap() + age).to_string();
        let text = time.replace_all(text, later).into_owned();
        replacements.iter().fold(text, |text, (old, new)| text.replace(old, new))
    };
    for entry in WalkDir::new(&state) {
        let file = entry.unwrap().into_path();
        if file.is_file() {
            let name = relocate(file.strip_prefix(&state).unwrap().to_str().unwrap());
            sandbox.write(sandbox.state_directory().join(name), relocate(&sandbox.read(&file)));
        }
    }
    for name in NAMES.into_iter().chain(["notes"]) {
        sandbox.project(name);
    }
    sandbox.configure("workspace.scrollback", true);
    sandbox
}

#[track_caller]
fn assert_api_has_its_side_file(sandbox: &Sandbox) {
    let transcript = sandbox.transcript(&sandbox.pane("api").conversation());
    let side_file = transcript.with_extension("").join("tool-results/one.txt");
    assert_eq!(sandbox.read(side_file), "a long result\n");
}

fn the_records_of_every_state_survive_being_written_again(release: &str) {
    // Those of another machine are changed by no scan.
    let sandbox = with_old_state(release, "another-machine");
    let before: Value = sandbox.read(sandbox.records_file()).parse().unwrap();
    sandbox.start("newer");
    sandbox.snapshot();

    let mut stored = sandbox.stored();
    assert_eq!(stored.pop().unwrap()["name"], "newer");
    let states: Vec<_> = stored.iter().map(|record| record["state"].clone()).collect();
    assert_eq!(
        states,
        ["running", "blocked", "waiting", "failed", "parked", "closed", "running", "running"]
    );
    for (now, then) in stored.iter().zip(before["sessions"].as_array().unwrap()) {
        assert!(is_whole(now, then), "{then:#}\nhas become\n{now:#}");
    }
    let after: Value = sandbox.read(sandbox.records_file()).parse().unwrap();
    assert_eq!(after["version"], 3);
    let workspaces = after["workspaces"].as_array().unwrap();
    assert!(workspaces.iter().any(|now| holds(now, &before["workspaces"][0])), "{workspaces:#?}");
}

fn the_log_and_every_generation_are_shown(release: &str) {
    let sandbox = with_old_state(release, &machine_id());
    let events = sandbox.read(sandbox.state_directory().join("events.jsonl"));
    let log = sandbox.okaeri(&["log"]).success().stdout;
    assert_eq!(log.lines().count(), events.trim().lines().count(), "{log}");
    for (shown, event) in log.lines().zip(events.trim().lines()) {
        let event: Value = event.parse().unwrap();
        for key in ["name", "what"] {
            assert!(shown.contains(event[key].as_str().unwrap()), "{event} is shown as {shown}");
        }
    }
    let history = sandbox.okaeri(&["history"]).success().stdout;
    let generations =
        fs::read_dir(Path::new(FIXTURES).join(release).join("state/generations")).unwrap().count();
    assert_eq!(history.lines().filter(|line| line.contains(" api")).count(), generations);
}

fn the_sessions_come_back_from_the_vault_and_the_waiting_message_is_sent(release: &str) {
    let sandbox = with_old_state(release, &machine_id());
    sandbox.configure("notify.command", json!(["sh", "-c", "cat >>~/messages"]));
    let restored = sandbox.restore().success();
    assert_eq!(sandbox.tmux().sessions(), ["api", "asking", "crashed", "gone", "unused", "家計簿"]);
    assert_eq!(restored.row("unused")["outcome"], "new");
    sandbox.okaeri(&["wake", "idle"]).success();
    sandbox.okaeri(&["restore", "old"]).success();
    for name in ["asking", "crashed", "gone", "idle", "old"] {
        assert_eq!(sandbox.pane(name).ask("again"), format!("turns=2 seen=[{name}-1|again]"));
    }
    assert_eq!(sandbox.pane("家計簿").ask("again"), "turns=2 seen=[家計簿-2|again]");
    let api = sandbox.pane("api");
    assert_eq!(api.ask("again"), "turns=3 seen=[api-1|api-2|again]");
    let flags = api.agent().flags().join(" ");
    assert!(flags.contains("--remote-control api") && flags.contains("--model opus"), "{flags}");
    assert_api_has_its_side_file(&sandbox);

    let tmux = sandbox.tmux();
    let shell = tmux.pane_with_id(&tmux.run(&["display-message", "-p", "-t", "api:.1", "#D"]));
    shell.wait_for_text("$((6 * 7))\n42");
    assert_eq!(shell.format("#{pane_height}"), "7");
    wait_until("the message that had waited", || {
        sandbox.read("messages").contains("4 of 6 sessions are back.\ngone (failed)")
    });
}

fn an_old_generation_brings_back_what_was_cleared_and_stopped_since(release: &str) {
    let sandbox = with_old_state(release, &machine_id());
    let before_both = if release == "0.1.0" { "16" } else { "24" };
    sandbox.okaeri(&["restore", "--from", before_both, "家計簿", "old"]).success();
    assert_eq!(sandbox.pane("家計簿").ask("again"), "turns=2 seen=[家計簿-1|again]");
    assert_eq!(sandbox.pane("old").ask("again"), "turns=2 seen=[old-1|again]");
}

fn the_export_is_imported_whole(release: &str) {
    let sandbox = Sandbox::new();
    NAMES.iter().for_each(|name| _ = sandbox.project(name));
    let programs = format!("/usr/local/bin={}", sandbox.path(".local/bin").display());
    sandbox
        .okaeri(&["import", &format!("{FIXTURES}/{release}/export.tar.gz"), "--map", &programs])
        .success();
    sandbox.okaeri(&["restore", "api", "idle", "家計簿"]).success();
    assert_eq!(sandbox.pane("api").ask("again"), "turns=3 seen=[api-1|api-2|again]");
    assert_api_has_its_side_file(&sandbox);
    assert_eq!(sandbox.pane("idle").ask("again"), "turns=2 seen=[idle-1|again]");
    assert_eq!(sandbox.pane("家計簿").ask("again"), "turns=2 seen=[家計簿-2|again]");

    let record = sandbox.wait_for_record("家計簿", |_| true);
    let earlier = record["previous_conversations"][0]["id"].as_str().unwrap();
    sandbox.okaeri(&["restore", "家計簿", "--conversation", earlier]).success();
    assert_eq!(sandbox.pane("家計簿").ask("again"), "turns=2 seen=[家計簿-1|again]");
}

macro_rules! for_each_release {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn format_1() {
                super::$test("0.1.0");
            }

            #[test]
            fn format_2() {
                super::$test("0.2.0");
            }
        }
    )*};
}

for_each_release!(
    the_records_of_every_state_survive_being_written_again,
    the_log_and_every_generation_are_shown,
    the_sessions_come_back_from_the_vault_and_the_waiting_message_is_sent,
    an_old_generation_brings_back_what_was_cleared_and_stopped_since,
    the_export_is_imported_whole,
);
