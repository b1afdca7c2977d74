//! Timing, and the table.

use std::collections::HashMap;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

/// From spawn to exit, with the output read as a caller would.
pub fn time(command: &mut Command) -> Duration {
    let started = Instant::now();
    let output = command.output().unwrap();
    let taken = started.elapsed();
    assert!(output.status.success(), "{command:?}: {output:?}");
    taken
}

/// The medians of okaeri's work and of its floor. They take turns, so noise falls on both.
pub fn alternate(
    rounds: usize,
    work: impl Fn() -> Duration,
    floor: impl Fn() -> Duration,
) -> (Duration, Duration) {
    let (mut works, mut floors): (Vec<_>, Vec<_>) = (0..rounds).map(|_| (work(), floor())).unzip();
    works.sort();
    floors.sort();
    (works[rounds / 2], floors[rounds / 2])
}

pub struct Figures {
    missed: bool,
    /// What okaeri took, by the name of the row.
    times: HashMap<String, Duration>,
}

impl Figures {
    pub fn new() -> Self {
        println!("| work | okaeri | floor | ratio | at most |\n|---|---|---|---|---|");
        Self { missed: false, times: HashMap::new() }
    }

    pub fn times(
        &mut self,
        what: &str,
        (work, floor): (Duration, Duration),
        limit: impl Into<Option<f64>>,
    ) {
        self.times.insert(what.into(), work);
        self.ratio(what, (work.as_secs_f64() * 1e3, floor.as_secs_f64() * 1e3), "ms", limit);
    }

    /// A row whose `goal` is known to be missed in some runs, or in all. It says so, and fails only above `limit`.
    pub fn times_with_goal(
        &mut self,
        what: &str,
        (work, floor): (Duration, Duration),
        goal: f64,
        limit: f64,
    ) {
        let verdict = if work.div_duration_f64(floor) > goal { "missed" } else { "met" };
        self.times(&format!("{what} (its goal of {goal}× is {verdict})"), (work, floor), limit);
    }

    /// What okaeri took in an earlier row of this run.
    pub fn recall(&self, what: &str) -> Option<Duration> {
        self.times.get(what).copied()
    }

    /// A row that has no limit.
    pub fn report(&self, what: &str, value: f64, unit: &str) {
        println!("| {what} | {value:.1} {unit} | | | |");
    }

    pub fn ratio(
        &mut self,
        what: &str,
        (work, floor): (f64, f64),
        unit: &str,
        limit: impl Into<Option<f64>>,
    ) {
        let ratio = work / floor;
        let limit = match limit.into() {
            Some(limit) => format!("{limit}×{}", self.judge(ratio, limit)),
            None => String::new(),
        };
        println!("| {what} | {work:.1} {unit} | {floor:.1} {unit} | {ratio:.2}× | {limit} |");
    }

    pub fn absolute(&mut self, what: &str, value: f64, unit: &str, limit: f64) {
        let (digits, mark) = (if limit < 5.0 { 2 } else { 1 }, self.judge(value, limit));
        println!("| {what} | {value:.digits$} {unit} | | | {limit}{mark} |");
    }

    fn judge(&mut self, value: f64, limit: f64) -> &'static str {
        self.missed |= value > limit;
        if value > limit { " MISSED" } else { "" }
    }

    pub fn exit_code(&self) -> ExitCode {
        ExitCode::from(u8::from(self.missed))
    }
}
