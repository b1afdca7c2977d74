//! SIGKILL, at random points of writing and restoring.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use okaeri_lab::{Job, Signal, programs, wait_until};

use crate::endings;
use crate::fleet::Fleet;

/// A turn that is older than this has to be in the vault, if a watcher ran.
const WINDOW: Duration = Duration::from_secs(1);

struct Campaign<'a> {
    fleet: &'a mut Fleet,
    /// By kind. One that had ended before the signal came is not counted.
    kills: BTreeMap<&'static str, usize>,
    left: usize,
    lags: Vec<Duration>,
    /// How long each took when it was last left alone, which is the time to aim within.
    snapshot: Duration,
    restore: Duration,
}

pub fn run(fleet: &mut Fleet, count: usize) {
    let mut campaign = Campaign {
        fleet,
        kills: BTreeMap::new(),
        left: count,
        lags: Vec::new(),
        snapshot: Duration::from_millis(30),
        restore: Duration::from_millis(300),
    };
    while campaign.left > 0 {
        campaign.kill_writers();
        campaign.kill_restorers();
        campaign.end_agents();
        eprintln!("{} faults to go", campaign.left);
    }
    let Campaign { fleet, kills, mut lags, .. } = campaign;
    for (victim, count) in kills {
        println!("{count:4} × {victim}");
    }
    let (turns, boots, damaged) = (fleet.turns, fleet.boots, fleet.damaged);
    println!("{turns} turns, {boots} boots, {damaged} transcripts damaged and put back");
    lags.sort();
    let (median, longest) = (lags[lags.len() / 2], lags[lags.len() - 1]);
    println!("from a turn to its copy: median {median:.0?}, longest {longest:.0?}");
    assert!(longest <= WINDOW, "a power cut could have cost a turn");
}

impl Campaign<'_> {
    fn spawn(&self, verb: &str) -> Job {
        let sandbox = &self.fleet.sandbox;
        sandbox.spawn(sandbox.service_command("okaeri").arg(verb))
    }

    fn kill(&mut self, victim: &'static str, job: Job, within: Duration) {
        sleep(within.mul_f64(self.fleet.rng.f64()));
        let signal = if self.left > 0 { Signal::KILL } else { Signal::TERM };
        if job.stop(signal).code == 128 + Signal::KILL.as_raw() {
            *self.kills.entry(victim).or_default() += 1;
            self.left -= 1;
        }
        self.fleet.assert_safe();
    }

    fn end_agents(&mut self) {
        let watcher = self.fleet.sandbox.watch();
        for _ in 0..24.min(self.left) {
            if let Some(fault) = endings::strike(self.fleet) {
                *self.kills.entry(fault).or_default() += 1;
                self.left -= 1;
            }
        }
        watcher.stop(Signal::TERM);
    }

    fn kill_writers(&mut self) {
        for _ in 0..5 {
            self.fleet.work();
            self.kill("SIGKILL of snapshot", self.spawn("snapshot"), self.snapshot);
        }
        self.fleet.work();
        let start = Instant::now();
        self.fleet.sandbox.snapshot();
        self.snapshot = start.elapsed();

        let watcher = self.fleet.sandbox.watch();
        self.fleet.work();
        self.kill("SIGKILL of the watcher, at work", watcher, WINDOW / 4);

        // Nothing but the next watcher makes up for that, and the power goes as soon as it has.
        let _watcher = self.fleet.sandbox.watch();
        let (session, answer) = self.fleet.work();
        let (start, id) = (Instant::now(), session.conversation.clone());
        let sandbox = &self.fleet.sandbox;
        let copies = sandbox.state_directory().join(format!("vault/claude-{id}"));
        wait_until("the copy", || {
            programs::entries(&copies).any(|copy| sandbox.read(copy).contains(&answer))
        });
        self.lags.push(start.elapsed());
        self.fleet.power_cycle();
        self.fleet.damage_transcripts();
    }

    fn kill_restorers(&mut self) {
        for _ in 0..3 {
            // Each goes on from where the one before it was killed.
            for _ in 0..2 {
                let (victim, verb) = match self.fleet.rng.u8(..4) {
                    0 => ("SIGKILL of the watcher, at boot", "watch"),
                    _ => ("SIGKILL of restore", "restore"),
                };
                self.kill(victim, self.spawn(verb), self.restore);
            }
            if self.fleet.rng.bool() {
                self.fleet.recover();
            }
            self.fleet.power_cycle();
        }
        let start = Instant::now();
        self.fleet.sandbox.restore().success();
        self.restore = start.elapsed();
        self.fleet.recover();
    }
}
