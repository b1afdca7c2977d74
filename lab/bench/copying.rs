//! Copying conversations into the vault.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use okaeri_lab::{Sandbox, wait_until};

use crate::figure::{Figures, alternate, time};
use crate::fleet::Fleet;
use crate::usage;

/// A session whose transcript has been padded to `megabytes`, and copied once.
pub fn with_transcript(megabytes: usize) -> Fleet {
    let fleet = Fleet::start(Sandbox::new(), 1);
    let path = fleet.sandbox.agents()[0].transcript().unwrap();
    let mut file = BufWriter::new(File::options().append(true).open(path).unwrap());
    for line in 0..megabytes * 1000 {
        writeln!(file, r#"{{"type":"attachment","text":"{line:0968}"}}"#).unwrap();
    }
    file.into_inner().unwrap().sync_all().unwrap();
    fleet.sandbox.snapshot();
    fleet
}

pub fn large_transcript(figures: &mut Figures) {
    let (large, small) = (with_transcript(500), with_transcript(1));
    let copied = |fleet: &Fleet| {
        let agent = &fleet.sandbox.agents()[0];
        let size = |path| fs::metadata(path).unwrap().len();
        size(fleet.copy_of(agent)) == size(agent.transcript().unwrap())
    };
    let one_turn = |fleet: &Fleet| {
        fleet.sandbox.pane("s0").ask("more");
        assert!(!copied(fleet));
        let taken = time(fleet.sandbox.command("okaeri").arg("snapshot"));
        assert!(copied(fleet));
        taken
    };
    let times = alternate(21, || one_turn(&large), || one_turn(&small));
    figures.times("one turn copied, 500 MB against 1 MB", times, 2.0);

    let peak = |fleet: &Fleet| {
        let watcher = fleet.watch(60);
        fleet.sandbox.pane("s0").ask("more");
        wait_until("the turn to be copied", || copied(fleet));
        usage::megabytes(watcher.pid(), "VmHWM:")
    };
    figures.ratio("the same, the watcher's peak memory", (peak(&large), peak(&small)), "MB", 2.0);
}

pub fn first_snapshot(figures: &mut Figures) {
    let fleet = Fleet::start(Sandbox::new(), 8);
    fleet.add_side_files(500);
    let sandbox = &fleet.sandbox;
    let (vault, copy) = (sandbox.state_directory().join("vault"), sandbox.path("copy"));
    let sync = || time(Command::new("sync").arg("--file-system").arg(sandbox.root()));
    let snapshot = || {
        fs::remove_dir_all(&vault).unwrap();
        sync();
        time(sandbox.command("okaeri").arg("snapshot"))
    };
    let plain_copy = || {
        _ = fs::remove_dir_all(&copy);
        sync();
        time(Command::new("cp").arg("-r").arg(sandbox.path(".claude/projects")).arg(&copy)) + sync()
    };
    figures.times("first snapshot of 4,000 side files", alternate(5, snapshot, plain_copy), 3.0);
    let listed = Command::new("find").arg(vault).args(["-type", "f"]).output().unwrap();
    assert!(String::from_utf8_lossy(&listed.stdout).lines().count() > 4000, "some were not copied");
}

pub fn turns(figures: &mut Figures) {
    let fleet = Fleet::start(Sandbox::new(), 8);
    bytes_for_a_turn(figures, &fleet);

    let _watcher = fleet.watch(60);
    let agent = fleet.sandbox.pane("s0").agent();
    let (transcript, copy) = (agent.transcript().unwrap(), fleet.copy_of(&agent));
    let mut delays = Vec::new();
    for turn in 0..21 {
        sleep(Duration::from_millis(250));
        fleet.sandbox.tmux().run(&["send-keys", "-t", "=s0:", &format!("t{turn}"), "Enter"]);
        let started = Instant::now();
        while !fleet.sandbox.read(&copy).contains(&format!("|t{turn}]")) {
            assert!(started.elapsed().as_secs() < 30, "a turn was not copied");
            sleep(Duration::from_millis(1));
        }
        // The watcher's own sync cannot be seen from here, and ends no later than this one.
        File::open(&copy).unwrap().sync_all().unwrap();
        delays.push(transcript.metadata().unwrap().modified().unwrap().elapsed().unwrap());
    }
    delays.sort();
    let median = delays[delays.len() / 2].as_secs_f64() * 1e3;
    figures.absolute("from the end of a turn to its synced copy", median, "ms", 100.0);
}

/// The most that the watcher writes for one of five turns, each of which also adds 20 kB to a
/// sub-agent's log of 5 MB.
pub fn bytes_for_a_turn(figures: &mut Figures, fleet: &Fleet) {
    let (pane, sandbox) = (fleet.sandbox.pane("s1"), &fleet.sandbox);
    let transcript = pane.agent().transcript().unwrap();
    let line = format!("{{\"text\":\"{}\"}}\n", "x".repeat(988));
    let log = transcript.with_extension("").join("subagents/agent-1.jsonl");
    sandbox.write(&log, line.repeat(5000));
    let size = || transcript.metadata().unwrap().len() + log.metadata().unwrap().len();
    let copy_size = || {
        let entry = fleet.copy_of(&pane.agent()).with_file_name("");
        let du = Command::new("du").arg("-sb").arg(entry).output().unwrap().stdout;
        String::from_utf8_lossy(&du).split('\t').next().unwrap().parse::<u64>().unwrap()
    };

    let watcher = fleet.watch(3600);
    let (mut most, mut least_new) = (0.0f64, u64::MAX);
    for turn in 0..5 {
        let (written, old_size, old_copy) =
            (usage::bytes_written(watcher.pid()), size(), copy_size());
        let mut file = File::options().append(true).open(&log).unwrap();
        file.write_all(line.repeat(20).as_bytes()).unwrap();
        pane.ask(&format!("b{turn}"));
        let new = size() - old_size;
        wait_until("the turn's copy", || copy_size() >= old_copy + new);
        usage::wait_until_quiet(watcher.pid(), Duration::from_millis(400));
        let now = usage::bytes_written(watcher.pid());
        most = most.max(now[0] - written[0]).max(now[1] - written[1]);
        least_new = least_new.min(new);
    }
    let new = least_new as f64 / 1e3;
    let what = format!("written for a turn of {new:.0} kB, {} sessions", fleet.len());
    figures.absolute(&what, most / 1e3, "kB", (2.0 * new + 64.0).floor());
    watcher.stop(okaeri_lab::Signal::TERM);
}
