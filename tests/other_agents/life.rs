//! What holds for every agent. Launches are slow, so each test takes many steps.

use okaeri_lab::other_agents::{Build, Installed};
use okaeri_lab::{Sandbox, Signal, Value, is_alive, json, wait_for, wait_until};

use crate::{adopt, conversation, pid, snapshot_until};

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

/// `start`, `check` during a turn, a rehearsal, and a move to another home and directory.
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

    let archive = sandbox.path("sessions.tar.gz");
    let archive = archive.to_str().unwrap();
    sandbox.okaeri_in_login(&["export", "--output", archive]).success();
    sandbox.cut_power();
    let target = Sandbox::with_home_named("elsewhere");
    let moved = agent.install_on(&target);
    let map = format!("{}={}", sandbox.home().display(), target.home().display());
    target.okaeri_in_login(&["import", archive, "--map", &map]).success();
    let restored = target.restore().success().row("app");
    assert_eq!(restored["outcome"], "resumed");
    assert_eq!(conversation(&restored), conversation(&started));
    assert_eq!(restored["cwd"], moved.project.to_str().unwrap());
    assert_eq!(moved.ask(&target.pane("app"), "banana"), ["apple", "SLOW", "banana"]);
}

/// A new conversation inside the process, and a transcript that is deleted before the boot.
pub fn is_followed_and_kept_in_the_vault(build: &Build, flags: &[&str], new: &str) {
    let sandbox = Sandbox::new();
    let agent = build.install(&sandbox);
    let pane = agent.start("app", flags);
    agent.ask(&pane, "apple");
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
        Some(transcript) => std::fs::remove_file(transcript).unwrap(),
        None => assert_eq!(build.name, "opencode", "the others' conversations are files"),
    }
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
    assert_eq!(agent.ask(&sandbox.pane("app"), "cherry"), ["banana", "cherry"]);
}

/// No prompt yet, then a conversation that the agent does not have.
pub fn is_new_unprompted_and_fresh_if_lost(build: &Build, flags: &[&str]) {
    const LOST: &str = "01a2af04-186c-7e71-9038-a195f12093a1";
    let sandbox = Sandbox::new();
    let agent = build.install(&sandbox);
    agent.start("app", flags);
    snapshot_until(&sandbox, "app", |row| row["activity"] == "idle");
    sandbox.power_cycle();
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "new");

    sandbox.power_cycle();
    let lost = if build.name == "opencode" { "ses_lost" } else { LOST };
    let mut records: Value = serde_json::from_str(&sandbox.read(sandbox.records_file())).unwrap();
    records["sessions"][0]["conversation"] =
        json!({"id": lost, "transcript": null, "displaced": false});
    records["sessions"][0]["never_prompted"] = false.into();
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

/// The text of each file that a glob under HOME matches.
pub fn files(agent: &Installed, pattern: &str) -> Vec<String> {
    let paths = glob::glob(agent.sandbox.path(pattern).to_str().unwrap()).unwrap();
    paths.map(|path| agent.sandbox.read(path.unwrap())).collect()
}
