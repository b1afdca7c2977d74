//! What holds for every agent. Launches are slow, so each test takes many steps.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::ToSpan;
use jiff::civil::DateTime;
use okaeri_lab::other_agents::{Build, Installed};
use okaeri_lab::{Sandbox, Signal, Value, is_alive, json, wait_for, wait_until};
use regex::{Captures, Regex};

use crate::real_other_agents::{adopt, conversation, pid, snapshot_until, talk};

/// Adoption, a reboot, a crash, parking, and a quit.
pub fn outlives_a_reboot_a_crash_and_parking(build: &Build, flags: &[&str]) {
    let sandbox = Sandbox::new();
    let agent = build.install(&sandbox);
    agent.ask(&agent.start("app", flags), "apple");
    let adopted = adopt(&sandbox, "app");
    assert_eq!(adopted["agent"], build.name);
    let assert_back = |row: &Value| {
        assert_eq!(conversation(row), conversation(&adopted));
        assert_eq!(row["cwd"], agent.project.to_str().unwrap());
        let arguments = agent.arguments_of(pid(row));
        let has_flags = arguments.windows(flags.len()).any(|run| run == flags);
        assert!(has_flags, "no {flags:?} in {arguments:?}");
    };

    sandbox.power_cycle();
    let restored = sandbox.restore().success().row("app");
    assert_eq!(restored["outcome"], "resumed");
    assert_back(&restored);
    assert_eq!(agent.ask(&sandbox.pane_of(&restored), "banana"), ["apple", "banana"]);

    let _watcher = sandbox.watch();
    sandbox.kill(pid(&restored), Signal::KILL);
    let revived = wait_for("the revival", || {
        let row = sandbox.status().row("app");
        (row["pid"] != restored["pid"] && row["activity"] == "idle").then_some(row)
    });
    assert_back(&revived);

    sandbox.okaeri(&["park", "app"]).success();
    wait_until("its last thread to end", || !is_alive(pid(&revived)));
    sandbox.wait_for_state("app", "parked");
    sandbox.okaeri_in_login(&["wake", "app"]).success();
    let woken = sandbox.wait_for_state("app", "running");
    assert_back(&woken);
    let pane = sandbox.pane_of(&woken);
    assert_eq!(agent.ask(&pane, "cherry"), ["apple", "banana", "cherry"]);

    sandbox.configure("watch.close_after", "1s");
    agent.enter(&pane, build.quit, || (!is_alive(pid(&woken))).then_some(()));
    sandbox.wait_for_record("app", |record| record["state"] == "closed");
}

/// `start`, `peek` and `send`, `check` during a turn, a rehearsal, and a move to another home and directory.
pub fn is_started_checked_rehearsed_and_moved(
    build: &Build,
    conversations: fn(&Installed) -> Vec<String>,
) {
    let sandbox = Sandbox::new();
    let agent = build.install(&sandbox);
    sandbox.okaeri_in_login(&["start", "app", "--name", "app", "--agent", build.name]).success();
    let pane = sandbox.pane("app");
    agent.ask(&pane, "apple");
    let started = adopt(&sandbox, "app");
    talk::is_read_and_prompted(&agent, &pane);
    let findings = |arguments: &[&str]| sandbox.okaeri_in_login(&[&["check"], arguments].concat());

    agent.begin_turn(&pane, "SLOW");
    snapshot_until(&sandbox, "app", |row| row["activity"] == "busy");
    findings(&[]).exits(1).prints("mid-turn");
    agent.end_slow_turn(&pane);
    adopt(&sandbox, "app");

    let before = conversations(&agent);
    assert_eq!(before.len(), 1, "{before:?}");
    findings(&["--rehearse"]).prints("(rehearsed)");
    assert_eq!(conversations(&agent), before);
    assert!(is_alive(pid(&started)));

    let target = Sandbox::with_home_named("elsewhere");
    let moved = export_and_import(&agent, &target);
    let restored = target.restore().success().row("app");
    assert_eq!(restored["outcome"], "resumed");
    assert_eq!(conversation(&restored), conversation(&started));
    assert_eq!(restored["cwd"], moved.project.to_str().unwrap());
    assert_eq!(
        moved.ask(&target.pane("app"), "banana"),
        ["apple", "RUNfig", "grape", "SLOW", "banana"]
    );
}

/// A change of format that a release might make: in these files, one text becomes another.
pub struct Drift {
    pub files: &'static str,
    pub from: &'static str,
    pub to: &'static str,
}

/// A new conversation inside the process, a transcript that is deleted before the boot, files in
/// another format, and a config that comes to ignore the session.
pub fn is_followed_and_kept_in_the_vault(build: &Build, flags: &[&str], new: &str, drift: &Drift) {
    let sandbox = Sandbox::new();
    let agent = build.install(&sandbox);
    let pane = agent.start("app", flags);
    agent.ask(&pane, "apple");
    if build.name != "opencode" {
        // There is no record yet, so the directory comes from the agent's own files.
        let search =
            || sandbox.okaeri(&["search", "--json", "mark-apple"]).json()["hits"][0].take();
        wait_until("a hit with its directory", || {
            search()["cwd"] == agent.project.to_str().unwrap()
        });
    }
    let first = adopt(&sandbox, "app");
    agent.start_over(&pane, new, "apple");
    assert_eq!(agent.ask(&pane, "banana"), ["banana"]);
    snapshot_until(&sandbox, "app", |row| {
        row["previous_conversations"][0] == first["conversation"]
            && row["conversation"].is_string()
            && row["activity"] == "idle"
    });

    sandbox.power_cycle();
    let record = sandbox.stored().remove(0);
    match record["conversation"]["transcript"].as_str() {
        Some(transcript) => fs::remove_file(transcript).unwrap(),
        None => assert_eq!(build.name, "opencode", "the others' conversations are files"),
    }
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
    assert_eq!(agent.ask(&sandbox.pane("app"), "cherry"), ["banana", "cherry"]);

    let has_drifted = |row: &Value| row.to_string().contains("no longer looks as okaeri expects");
    assert!(!has_drifted(&adopt(&sandbox, "app")));
    for path in paths(&sandbox, drift.files) {
        overwrite(&path, &sandbox.read(&path).replace(drift.from, drift.to));
    }
    snapshot_until(&sandbox, "app", has_drifted);

    sandbox.configure("ignore.names", json!(["app"]));
    sandbox.snapshot();
    assert_eq!(sandbox.status().row("app")["state"], "closed");
}

/// No prompt yet, then a conversation that the agent does not have.
pub fn is_new_unprompted_and_fresh_if_lost(build: &Build, flags: &[&str]) {
    const LOST: &str = "01a2af04-186c-7e71-9038-a195f12093a1";
    let sandbox = Sandbox::new();
    let agent = build.install(&sandbox);
    agent.start("app", flags);
    if build.name == "gemini" {
        // Gemini draws its prompt first. A log that is left empty might have lost a prompt.
        wait_until("its log", || sandbox.read(".gemini/tmp/app/logs.json") == "[]");
    }
    snapshot_until(&sandbox, "app", |row| row["activity"] == "idle");
    let power_cycle = || {
        sandbox.power_cycle();
        // Gemini waits for a lock left at the cut, unless it is as old as a real boot makes it.
        _ = fs::remove_dir(sandbox.path(".gemini/projects.json.lock"));
    };
    power_cycle();
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "new");

    power_cycle();
    let lost = if build.name == "opencode" { "ses_lost" } else { LOST };
    let mut records: Value = serde_json::from_str(&sandbox.read(sandbox.records_file())).unwrap();
    records["sessions"][0]["conversation"] =
        json!({"state": "known", "id": lost, "transcript": null, "displaced": false});
    sandbox.write(sandbox.records_file(), records.to_string());
    let row = sandbox.restore().exits(1).row("app");
    assert_eq!(row["outcome"], "fresh");
    assert!(row["previous_conversations"].as_array().unwrap().contains(&lost.into()), "{row}");
}

/// `check` foresees the trust dialog, and a start that meets it is not called a success.
pub fn is_blocked_by_the_trust_dialog(build: &Build) {
    let sandbox = Sandbox::new();
    build.install(&sandbox);
    let directory = sandbox.project("unknown");
    sandbox.run(sandbox.command("git").arg("init").arg(directory)).success();
    let start = ["start", "unknown", "--name", "unknown", "--agent", build.name];
    sandbox.okaeri_in_login(&start).exits(1).says("the trust dialog");
    sandbox.wait_for_state("unknown", "blocked");
    sandbox.okaeri(&["check"]).exits(1).prints("trust");
}

/// The key was set by hand, and the profile has another for the same variable.
pub fn is_not_started_with_another_key(agent: &Installed, variable: &str, flags: &[&str]) {
    let sandbox = agent.sandbox;
    let export = |value| {
        let line = format!("export {variable}={value}\n");
        sandbox.write(".profile", sandbox.read(".profile") + &line);
    };
    export("made-up-key-of-the-profile");
    let own = "made-up-key-of-the-session";
    agent.ask(&agent.start_with("app", &[(variable, own)], flags), "apple");
    adopt(sandbox, "app");
    sandbox.okaeri_in_login(&["check"]).exits(1).prints(variable);
    assert!(!sandbox.read(sandbox.records_file()).contains(own));

    sandbox.power_cycle();
    let refused = sandbox.restore().exits(1).row("app");
    assert_eq!(refused["outcome"], "failed");
    assert!(refused["reason"].as_str().unwrap().contains(variable), "{refused}");
    export(own);
    let restored = sandbox.service(&["restore", "app", "--json"]).success().row("app");
    assert_eq!(restored["outcome"], "resumed");
    assert_eq!(agent.ask(&sandbox.pane_of(&restored), "banana"), ["apple", "banana"]);
    assert_eq!(agent.last_turn().key, own);
}

/// Exports the sessions, cuts the power, and imports them on a machine with another home.
pub fn export_and_import<'a>(agent: &Installed<'a>, target: &'a Sandbox) -> Installed<'a> {
    let sandbox = agent.sandbox;
    let archive = sandbox.path("sessions.tar.gz");
    let archive = archive.to_str().unwrap();
    sandbox.okaeri_in_login(&["export", "--output", archive]).success();
    sandbox.cut_power();
    let moved = agent.install_on(target);
    let map = format!("{}={}", sandbox.home().display(), target.home().display());
    target.okaeri_in_login(&["import", archive, "--map", &map]).success();
    moved
}

/// Makes all that okaeri and the agent have written an hour older, which is how it looks after the
/// clock has stepped forward. Each file keeps its length and its inode.
pub fn step_the_clock_an_hour(sandbox: &Sandbox, agents_files: &str) {
    let time = Regex::new(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d").unwrap();
    let earlier = |found: &Captures| (found[0].parse::<DateTime>().unwrap() - 1.hour()).to_string();
    for path in paths(sandbox, agents_files).into_iter().chain([sandbox.records_file()]) {
        let modified = path.metadata().unwrap().modified().unwrap();
        let file = overwrite(&path, &time.replace_all(&sandbox.read(&path), earlier));
        file.set_modified(modified - Duration::from_secs(3600)).unwrap();
    }
}

/// Writes over the start of a file that a live agent may have open.
fn overwrite(path: &Path, text: &str) -> File {
    let mut file = File::options().write(true).open(path).unwrap();
    file.write_all(text.as_bytes()).unwrap();
    file
}

fn paths(sandbox: &Sandbox, pattern: &str) -> Vec<PathBuf> {
    glob::glob(sandbox.path(pattern).to_str().unwrap()).unwrap().map(Result::unwrap).collect()
}

/// The text of each file that a glob under HOME matches.
pub fn files(agent: &Installed, pattern: &str) -> Vec<String> {
    paths(agent.sandbox, pattern).iter().map(|path| agent.sandbox.read(path)).collect()
}
