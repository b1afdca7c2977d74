//! Each figure beside its floor, from the same run. `scripts/bench [PART…]` builds and runs it.

mod figure;
mod fleet;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::process::ExitCode;
use std::thread::sleep;
use std::time::{Duration, Instant};

use figure::{Figures, alternate, time};
use fleet::Fleet;
use okaeri_lab::programs::{self, NEWEST_CLAUDE};
use okaeri_lab::{Sandbox, wait_until};

type Part = (&'static str, fn(&mut Figures));

const PARTS: [Part; 6] = [
    ("8", |figures| stand_ins(figures, 8, 15, None)),
    ("80", |figures| stand_ins(figures, 80, 5, Some(2.0))),
    ("800", |figures| stand_ins(figures, 800, 3, Some(2.0))),
    ("real", real_agents),
    ("copy", copying),
    ("idle", idling),
];

fn main() -> ExitCode {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    if let Some(unknown) = wanted.iter().find(|name| !PARTS.iter().any(|(part, _)| part == name)) {
        eprintln!("there is no part {unknown}; there are {:?}", PARTS.map(|(name, _)| name));
        return ExitCode::from(2);
    }
    let mut figures = Figures::new();
    for (name, part) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            part(&mut figures);
        }
    }
    figures.exit_code()
}

fn stand_ins(figures: &mut Figures, count: usize, restores: usize, limit: Option<f64>) {
    let fleet = Fleet::start(Sandbox::new(), count);
    let times = alternate(restores, || fleet.restore().all, || fleet.relaunch_bare(count));
    figures.times(&format!("restore, {count} stand-ins"), times, limit);
    fleet.restore();
    for command in ["snapshot", "status"] {
        let list = || time(fleet.sandbox.tmux().command().args(["list-panes", "-a"]));
        let look = || time(fleet.sandbox.command("okaeri").arg(command));
        figures.times(&format!("`{command}`, {count} sessions"), alternate(41, look, list), 4.0);
    }
}

fn real_agents(figures: &mut Figures) {
    let fleet = Fleet::start(Sandbox::with_claude(NEWEST_CLAUDE), 8);
    let all = alternate(7, || fleet.restore().all, || fleet.relaunch_bare(8));
    figures.times("restore, 8 real sessions", all, 1.1);
    let first = alternate(7, || fleet.restore().first, || fleet.relaunch_bare(1));
    figures.times("the most recently used ready, of 8 real", first, 1.3);

    // The floor asks no shell, and so does not pay for this one.
    let profile = fleet.sandbox.read(".profile");
    fleet.sandbox.write(".profile", format!("{profile}sleep 0.3\n"));
    let slow = alternate(5, || fleet.restore().all, || fleet.relaunch_bare(8));
    figures.times("restore, 8 real sessions, with a login shell that takes 300 ms", slow, None);
}

/// A session whose transcript has been padded to `megabytes`, and copied once.
fn with_transcript(megabytes: usize) -> Fleet {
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

fn copying(figures: &mut Figures) {
    let (large, small) = (with_transcript(500), with_transcript(1));
    let copied = |fleet: &Fleet| {
        let agent = &fleet.sandbox.agents()[0];
        let copy = format!("vault/claude-{}/0.jsonl", agent.conversation());
        let size = |path| fs::metadata(path).unwrap().len();
        size(fleet.sandbox.state_directory().join(copy)) == size(agent.transcript().unwrap())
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
        let watcher = fleet.sandbox.watch();
        fleet.sandbox.pane("s0").ask("more");
        wait_until("the turn to be copied", || copied(fleet));
        megabytes(watcher.pid(), "VmHWM:")
    };
    figures.ratio("the same, the watcher's peak memory", (peak(&large), peak(&small)), "MB", 2.0);
}

fn idling(figures: &mut Figures) {
    const WINDOW: Duration = Duration::from_secs(125);
    let fleet = Fleet::start(Sandbox::new(), 8);
    // Any use of the same tmux file wakes the watcher, so it gets a copy that nothing else runs.
    let tmux = fleet.sandbox.bin("tmux");
    fs::remove_file(&tmux).unwrap();
    fs::copy(programs::tmux(), tmux).unwrap();
    fleet.sandbox.reboot();
    let watcher = fleet.sandbox.watch();
    watcher.wait_for_text("8 of 8 back");
    sleep(Duration::from_secs(3));

    // A wake-up is a second in which it ran, after one in which it did not.
    let time_run = || fs::read_to_string(format!("/proc/{}/schedstat", watcher.pid())).unwrap();
    let (started, mut before, mut was_running, mut wakeups) =
        (Instant::now(), time_run(), false, 0);
    let mut busy_seconds = 0;
    while started.elapsed() < WINDOW {
        sleep(Duration::from_secs(1));
        let running = std::mem::replace(&mut before, time_run()) != before;
        wakeups += u32::from(running && !was_running);
        busy_seconds += u32::from(running);
        was_running = running;
    }
    // One that never rests would count as a single wake-up.
    let wakeups = wakeups.max(busy_seconds / 2);
    figures.absolute(
        "idle watcher, 8 sessions: resident",
        megabytes(watcher.pid(), "VmRSS:"),
        "MB",
        6.0,
    );
    let rate = f64::from(wakeups) * 30.0 / WINDOW.as_secs_f64();
    figures.absolute("idle watcher: wake-ups", rate, "per 30 s", 1.0);
}

fn megabytes(pid: u32, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let value = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    value.trim().trim_end_matches(" kB").parse::<f64>().unwrap() * 1024.0 / 1e6
}
