//! Upgrades from the last release, which `lab/build-released` builds, while sessions run.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use okaeri_lab::{Pane, Sandbox, Signal, Value, is_alive, programs, wait_for, wait_until};

const RELEASED_FORMAT: u32 = 2;
const FORMAT: u32 = 3;

/// Puts a copy of a program in okaeri's place, as a package manager does.
fn install(sandbox: &Sandbox, program: &Path) {
    let draft = sandbox.root().join("draft");
    sandbox.run(sandbox.command("cp").arg(program).arg(&draft)).success();
    fs::rename(draft, sandbox.bin("okaeri")).unwrap();
}

fn stored_format(sandbox: &Sandbox) -> Value {
    sandbox.read(sandbox.records_file()).parse::<Value>().unwrap()["version"].take()
}

/// Waits until there is one watcher, and it runs the file that is installed. Returns its pid.
fn wait_for_new_watcher(sandbox: &Sandbox) -> u32 {
    let installed = sandbox.bin("okaeri").metadata().unwrap().ino();
    let is_watcher =
        |pid: &u32| sandbox.read(format!("/proc/{pid}/cmdline")).ends_with("okaeri\0watch\0");
    let is_new = |pid| fs::metadata(format!("/proc/{pid}/exe")).is_ok_and(|f| f.ino() == installed);
    wait_for("one watcher, of the new build", || {
        match sandbox.pids().into_iter().filter(is_watcher).collect::<Vec<_>>()[..] {
            [only] if is_new(only) => Some(only),
            _ => None,
        }
    })
}

/// Starts a session, and waits until a watcher has recorded its first turn.
fn start_watched<'a>(sandbox: &'a Sandbox, name: &str) -> Pane<'a> {
    let pane = sandbox.start(name);
    pane.ask("apple");
    sandbox.wait_for_record(name, |record| record["run"]["used"] == true);
    pane
}

/// Kills a session's agent, and asserts that it comes back with its first turn.
#[track_caller]
fn assert_revived(sandbox: &Sandbox, name: &str, prompt: &str) {
    let killed = sandbox.pane(name).agent();
    sandbox.kill(killed.pid, Signal::KILL);
    sandbox.wait_for_record(name, |record| {
        record["state"] == "running" && record["run"]["process"]["pid"] != killed.pid
    });
    assert!(sandbox.pane(name).ask(prompt).contains("seen=[apple|"));
    assert_eq!(sandbox.agents().iter().filter(|agent| agent.cwd == killed.cwd).count(), 1);
}

#[test]
fn real_claude_sessions_that_the_last_release_recorded_come_back_with_their_turns() {
    let sandbox = Sandbox::with_claude(programs::NEWEST_CLAUDE);
    install(&sandbox, &programs::released_okaeri());
    let names: Vec<_> = (1..=8).map(|number| format!("app{number}")).collect();
    let (by_hand, by_okaeri) = names.split_at(6);
    for name in by_hand {
        sandbox.start_in(name, &sandbox.project(name), &[]);
    }
    for name in by_okaeri {
        let directory = sandbox.project(name);
        sandbox.okaeri(&["start", directory.to_str().unwrap(), "--name", name]).success();
    }
    for name in &names {
        sandbox.pane(name).ask(&format!("{name}-before"));
    }
    sandbox.snapshot();
    assert_eq!((stored_format(&sandbox), sandbox.stored().len()), (RELEASED_FORMAT.into(), 8));

    sandbox.power_cycle();
    install(&sandbox, &programs::okaeri());
    let restored = sandbox.restore().success();
    assert_eq!(sandbox.tmux().sessions(), names);
    for name in &names {
        assert_eq!(restored.row(name)["outcome"], "resumed");
        assert_eq!(sandbox.pane(name).agent().cwd, sandbox.project(name));
        assert_eq!(sandbox.pane(name).ask("after"), format!("turns=2 seen=[{name}-before|after]"));
    }
    assert_eq!(stored_format(&sandbox), FORMAT);
}

#[test]
fn a_released_watcher_becomes_this_build_and_keeps_its_sessions() {
    let sandbox = Sandbox::new();
    install(&sandbox, &programs::released_okaeri());
    let watcher = sandbox.watch();
    let pid = start_watched(&sandbox, "app").agent().pid;
    assert_eq!(stored_format(&sandbox), RELEASED_FORMAT);

    install(&sandbox, &programs::okaeri());
    assert_eq!(wait_for_new_watcher(&sandbox), watcher.pid());
    start_watched(&sandbox, "later");
    assert_eq!(stored_format(&sandbox), FORMAT);
    assert!(is_alive(pid));
    assert_revived(&sandbox, "app", "banana");
}

#[test]
fn a_watcher_becomes_the_program_that_replaces_it_once_that_one_runs() {
    let sandbox = Sandbox::new();
    install(&sandbox, &programs::okaeri());
    let mut watcher = sandbox.watch();
    start_watched(&sandbox, "app");

    install(&sandbox, &sandbox.script("broken", "touch ~/tried; exit 1"));
    wait_until("the watcher to try the broken file", || sandbox.path("tried").exists());
    start_watched(&sandbox, "meanwhile");

    install(&sandbox, &programs::okaeri());
    assert_eq!(wait_for_new_watcher(&sandbox), watcher.pid());
    start_watched(&sandbox, "later");
    assert_revived(&sandbox, "app", "banana");
    assert!(watcher.is_running());
}
