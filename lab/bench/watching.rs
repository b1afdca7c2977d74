//! What the watcher costs while people and agents work, and how soon it notices a change.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use okaeri_lab::programs::NEWEST_CLAUDE;
use okaeri_lab::{Job, Sandbox, Signal, wait_until};

use crate::figure::Figures;
use crate::fleet::Fleet;
use crate::{copying, usage};

/// How many seconds a row of CPU time takes. It is the watcher's default timer, which so fires once.
const WINDOW: u32 = 60;
const KEY_INTERVAL: Duration = Duration::from_millis(150);

pub fn eight_sessions(figures: &mut Figures) {
    typing(figures, &Fleet::start(Sandbox::new(), 8), "8 sessions", 0.3);
}

pub fn many_processes(figures: &mut Figures) {
    let fleet = Fleet::start(Sandbox::new(), 8);
    let sleeper = |_| Command::new("sleep").arg("600").env_clear().spawn().unwrap();
    let others: Vec<Child> = (0..3000).map(sleeper).collect();
    typing(figures, &fleet, "among 3,000 other processes", 0.3);
    noticing(figures, &fleet);
    for mut other in others {
        other.kill().unwrap();
        other.wait().unwrap();
    }
}

pub fn many_side_files(figures: &mut Figures) {
    let fleet = Fleet::start(Sandbox::new(), 8);
    fleet.add_side_files(500);
    fleet.sandbox.snapshot();
    typing(figures, &fleet, "with 4,000 side files", 0.3);
}

pub fn many_sessions(figures: &mut Figures) {
    let fleet = Fleet::start(Sandbox::new(), 300);
    typing(figures, &fleet, "300 sessions", 1.0);
    copying::bytes_for_a_turn(figures, &fleet);
}

/// Types at an agent's prompt through a real client, which `script` gives a terminal.
fn typing(figures: &mut Figures, fleet: &Fleet, what: &str, limit: f64) {
    let sandbox = &fleet.sandbox;
    let mut script = sandbox.command("script");
    script.args(["-qc", "tmux attach -t =s0", "/dev/null"]);
    let mut client = script.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut keyboard = client.stdin.take().unwrap();
    wait_until("the client", || !sandbox.tmux().run(&["list-clients"]).is_empty());
    let watcher = fleet.watch(WINDOW);

    let (before, started) = (usage::cpu_seconds(watcher.pid()), Instant::now());
    while started.elapsed().as_secs() < WINDOW.into() {
        keyboard.write_all(b"k").unwrap();
        sleep(KEY_INTERVAL);
    }
    let per_minute = usage::cpu_seconds(watcher.pid()) - before;
    sandbox.pane("s0").wait_for_text("kkkkkkkkkk");
    figures.absolute(&format!("CPU while typing, {what}"), per_minute, "s a minute", limit);
    watcher.stop(Signal::TERM);
    sandbox.tmux().run(&["detach-client", "-s", "=s0"]);
    client.wait().unwrap();
}

/// The longest of three waits for each kind of change to be in the records.
fn noticing(figures: &mut Figures, fleet: &Fleet) {
    let (sandbox, tmux) = (&fleet.sandbox, fleet.sandbox.tmux());
    let _watcher = fleet.watch(3600);
    let seconds_until_stored = |text: &str| {
        let started = Instant::now();
        while !sandbox.read(sandbox.records_file()).contains(text) {
            assert!(started.elapsed().as_secs() < 30, "{text} was not recorded");
            sleep(Duration::from_millis(5));
        }
        started.elapsed().as_secs_f64()
    };
    let [mut agent, mut name, mut layout] = [0.0f64; 3];
    for round in 0..3 {
        let (old, new) = (format!("added-{round}"), format!("renamed-{round}"));
        let pane = tmux.open(&old, &sandbox.project(&old), &["claude"]);
        agent = agent.max(seconds_until_stored(&old));
        tmux.run(&["rename-session", "-t", &pane.id, &new]);
        name = name.max(seconds_until_stored(&new));
        tmux.run(&["split-window", "-t", &pane.id, "cat"]);
        seconds_until_stored(&pane.format("#{window_layout}"));
        tmux.run(&["select-layout", "-t", &pane.id, "even-horizontal"]);
        layout = layout.max(seconds_until_stored(&pane.format("#{window_layout}")));
    }
    figures.absolute("a new agent on record", agent, "s", 1.0);
    figures.absolute("a rename on record", name, "s", 5.0);
    figures.absolute("a new layout on record", layout, "s", 5.0);
}

pub fn real_agents_working(figures: &mut Figures) {
    let fleet = Fleet::start(Sandbox::with_claude(NEWEST_CLAUDE), 8);
    let (sandbox, watcher) = (&fleet.sandbox, fleet.watch(WINDOW));
    let agents = sandbox.agents();
    let cpu = || {
        let theirs = agents.iter().map(|agent| usage::cpu_seconds(agent.pid));
        (usage::cpu_seconds(watcher.pid()), theirs.sum::<f64>())
    };
    let (before, started) = (cpu(), Instant::now());
    thread::scope(|scope| {
        for agent in &agents {
            let pane = sandbox.tmux().pane_with_id(&agent.environment["TMUX_PANE"]);
            let copy = fleet.copy_of(agent);
            scope.spawn(move || {
                for turn in (0..).take_while(|_| started.elapsed().as_secs() < WINDOW.into()) {
                    pane.type_line(&format!("t{turn}"));
                    wait_until("the answer's copy", || {
                        sandbox.read(&copy).contains(&format!("t{turn}]"))
                    });
                }
            });
        }
    });
    let after = cpu();
    let share = 100.0 * (after.0 - before.0) / (after.1 - before.1);
    figures.absolute("CPU while 8 real agents work", share, "% of theirs", 2.0);
}

pub fn idle(figures: &mut Figures) {
    let fleet = Fleet::start(Sandbox::new(), 8);
    fleet.sandbox.reboot();
    let watcher = fleet.watch(60);
    watcher.wait_for_text("8 of 8 back");
    let wakeups = wakeups_in_a_minute(&watcher);
    let resident = usage::megabytes(watcher.pid(), "VmRSS:");
    figures.report("idle, 8 sessions: resident", resident, "MB");
    let own = usage::megabytes(watcher.pid(), "RssAnon:");
    figures.absolute("idle, 8 sessions: its own memory", own, "MB", 2.0);
    figures.absolute("idle, 8 sessions: wake-ups", wakeups, "a minute", 1.0);
}

/// A wake-up is a second in which it ran, after one in which it did not.
fn wakeups_in_a_minute(watcher: &Job) -> f64 {
    usage::wait_until_quiet(watcher.pid(), Duration::from_secs(5));
    let (mut before, mut was_running) = (usage::schedule(watcher.pid()), false);
    let (mut wakeups, mut busy_seconds) = (0, 0);
    for _ in 0..60 {
        sleep(Duration::from_secs(1));
        let running = std::mem::replace(&mut before, usage::schedule(watcher.pid())) != before;
        wakeups += u32::from(running && !was_running);
        busy_seconds += u32::from(running);
        was_running = running;
    }
    // One that never rests would count as a single wake-up.
    wakeups.max(busy_seconds / 2).into()
}

/// 50 shells outside tmux, each of which is closed and opened anew in the course of a minute.
pub fn other_terminals(figures: &mut Figures) {
    let fleet = Fleet::start(Sandbox::new(), 8);
    let open = |_| {
        let mut script = fleet.sandbox.command("script");
        script.args(["-qc", "exec bash -i", "/dev/null"]);
        script.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap()
    };
    let close = |mut terminal: Child| {
        terminal.stdin.as_mut().unwrap().write_all(b"exit\n").unwrap();
        terminal.wait().unwrap();
    };
    let mut terminals = Vec::from_iter((0..50).map(open));
    let watcher = fleet.watch(WINDOW);
    let before = usage::cpu_seconds(watcher.pid());
    for (index, terminal) in terminals.iter_mut().enumerate() {
        close(std::mem::replace(terminal, open(index)));
        sleep(Duration::from_secs(WINDOW.into()) / 50);
    }
    let per_minute = usage::cpu_seconds(watcher.pid()) - before;
    figures.absolute("CPU while 50 other terminals open and close", per_minute, "s a minute", 0.3);
    let wakeups = wakeups_in_a_minute(&watcher);
    figures.absolute("idle, with 50 other terminals: wake-ups", wakeups, "a minute", 1.0);
    terminals.into_iter().for_each(close);
}

pub fn closed_sessions(figures: &mut Figures) {
    let fleet = Fleet::start(Sandbox::new(), 8);
    let memory = || {
        let watcher = fleet.watch(60);
        let own = usage::megabytes(watcher.pid(), "RssAnon:");
        watcher.stop(Signal::TERM);
        own
    };
    let without = memory();
    fleet.sandbox.okaeri(&["stop", "s0"]).success();
    fleet.sandbox.copy_closed_session("s0", 2000);
    let what = "the watcher's own memory, 2,000 closed sessions against none";
    figures.ratio(what, (memory(), without), "MB", 1.5);
}
