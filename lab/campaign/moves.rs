//! One session goes back and forth between two machines, and each move is cut short at a random point.

use std::collections::BTreeMap;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use fastrand::Rng;
use okaeri_lab::ssh::Sshd;
use okaeri_lab::{Job, Sandbox, Signal, git, wait_until};

const FAULTS: [&str; 6] = [
    "SIGKILL of move",
    "the connection cut",
    "SIGKILL of the source's okaeri",
    "SIGKILL of the target's okaeri",
    "a power cut at the source",
    "a power cut at the target",
];

struct Machine<'a> {
    sandbox: &'a Sandbox,
    sshd: Sshd<'a>,
    _watcher: Job,
}

impl<'a> Machine<'a> {
    fn new(sandbox: &'a Sandbox, other: &Sandbox) -> Self {
        let sshd = Sshd::start(sandbox);
        sshd.admit(other, "other");
        Self { sandbox, sshd, _watcher: sandbox.watch() }
    }

    fn cut_power(&mut self) {
        self.sshd.cut_connections();
        self.sandbox.power_cycle();
        self.sshd.listen();
        self._watcher = self.sandbox.watch();
    }

    /// Kills its side of the move, and tells whether there was one.
    fn kill_side(&self) -> bool {
        let is_side = |pid: &u32| {
            let line = std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
            line.ends_with(b"okaeri\0remote\0")
        };
        let sides = Vec::from_iter(self.sandbox.pids().into_iter().filter(is_side));
        sides.iter().for_each(|pid| okaeri_lab::sandbox::send(*pid, Signal::KILL));
        !sides.is_empty()
    }

    fn begin_move(&self) -> Job {
        let arguments = ["move", "app", "other", "--trust"];
        self.sandbox.spawn(self.sandbox.command("okaeri").args(arguments))
    }
}

pub fn run(rng: &mut Rng, count: usize) {
    let (first, second) = (Sandbox::new(), Sandbox::with_home_named("elsewhere"));
    git::with_work(&first, "app");
    first.set_trust(&first.project("app"), true);
    thread::scope(|scope| {
        let mover = scope.spawn(|| move_about(rng, count, [&first, &second]));
        // Seen in this order, the first machine's agent ran all the while that the second's was seen.
        while !mover.is_finished() {
            let pids =
                |sandbox: &Sandbox| Vec::from_iter(sandbox.agents().iter().map(|agent| agent.pid));
            let (before, other, after) = (pids(&first), pids(&second), pids(&first));
            let all_along = before.iter().filter(|pid| after.contains(pid)).count();
            assert!(all_along + other.len() <= 1, "the session runs twice");
            sleep(Duration::from_millis(20));
        }
    });
}

fn move_about(rng: &mut Rng, count: usize, [first, second]: [&Sandbox; 2]) {
    let (mut source, mut target) = (Machine::new(first, second), Machine::new(second, first));
    first.start("app").ask("0");
    let (mut faults, mut left, mut turns) = (BTreeMap::<_, usize>::new(), count, 1);
    // The time to aim within: that of the last move that was left alone, and less after a miss.
    let mut span = Duration::from_secs(2);
    while left > 0 {
        let change =
            format!("echo {turns} >>changed; echo {turns} >new/{turns}; rm -f new/{}", turns - 1);
        let commit = ["", "git add -A", "git commit -qam more"][rng.usize(..3)];
        git::run(source.sandbox, "git/app", &format!("{change}\n{commit}"));
        let work = git::state(source.sandbox, "git/app");
        // A move waits this long after a turn, and a fault in that time would show little.
        sleep(Duration::from_secs(1));

        let strikes = if turns % 10 == 3 { 0 } else { rng.usize(1..4) };
        for _ in 0..strikes.min(left) {
            let (mut job, fault) = (source.begin_move(), rng.usize(..FAULTS.len()));
            sleep(span.mul_f64(rng.f64()));
            if !job.is_running() {
                span = span.mul_f64(0.8);
                break;
            }
            let mut has_hit = true;
            match fault {
                0 => job.signal(Signal::KILL),
                1 => target.sshd.cut_connections(),
                2 => has_hit = source.kill_side(),
                3 => has_hit = target.kill_side(),
                4 => source.cut_power(),
                _ => target.cut_power(),
            }
            job.wait();
            *faults.entry(FAULTS[fault]).or_default() += usize::from(has_hit);
            left -= usize::from(has_hit);
        }
        let began = Instant::now();
        source.begin_move().wait().success();
        if strikes == 0 {
            span = began.elapsed();
        }

        for machine in [&source, &target] {
            assert_eq!(git::state(machine.sandbox, "git/app"), work);
        }
        assert!(source.sandbox.okaeri(&["ls", "--json"]).rows().is_empty());
        wait_until("the session to run there", || {
            let rows = target.sandbox.okaeri(&["ls", "--json"]).rows();
            matches!(&rows[..], [row] if row["name"] == "app" && row["state"] == "running")
        });
        turns += 1;
        let answer = target.sandbox.pane("app").ask("t");
        assert!(answer.starts_with(&format!("turns={turns} ")), "a turn is lost: {answer}");
        std::mem::swap(&mut source, &mut target);
        eprintln!("{left} faults in moves to go");
    }
    for (fault, count) in faults {
        println!("{count:4} × {fault}");
    }
    println!("{} moves, each finished by running it again", turns - 1);
}
