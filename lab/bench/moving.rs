//! Moving a session to another machine, and backing it up.

use std::fs;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use okaeri_lab::programs::NEWEST_CLAUDE;
use okaeri_lab::ssh::Sshd;
use okaeri_lab::{Sandbox, git};

use crate::copying::with_transcript;
use crate::figure::{Figures, alternate, time};
use crate::fleet::Fleet;

/// Makes the directory of the session `s0` a repository of that size, with a tenth more that is not committed.
fn add_repository(fleet: &Fleet, megabytes: usize) {
    let script = format!(
        "git init -q -b main; mkdir old new
        head -c {megabytes}000000 /dev/urandom | split -b 100000 -a 4 - old/; git add .; git commit -qm first; git gc -q
        head -c {megabytes}00000 /dev/urandom | split -b 100000 -a 4 - new/"
    );
    git::run(&fleet.sandbox, "git/s0", &script);
    fleet.sandbox.set_trust(&fleet.sandbox.project("s0"), true);
}

/// A machine that has nothing yet, and that `here` reaches as `box` while `work` runs.
fn with_new_machine<T>(here: &Sandbox, is_real: bool, work: impl FnOnce(&Sandbox) -> T) -> T {
    let there = Sandbox::with_home_named("elsewhere");
    if is_real {
        there.install_claude(NEWEST_CLAUDE);
    }
    there.set_trust(&there.path("git/s0"), true);
    let sshd = Sshd::start(&there);
    _ = fs::remove_file(here.path(".ssh/hosts"));
    sshd.admit(here, "box");
    time(&mut Command::new("sync"));
    work(&there)
}

pub fn moves(figures: &mut Figures) {
    let at_work = || {
        let fleet = Fleet::start(Sandbox::with_claude(NEWEST_CLAUDE), 1);
        add_repository(&fleet, 50);
        fleet
    };
    let by_okaeri = || {
        let here = at_work().sandbox;
        with_new_machine(&here, true, |_| time(here.command("okaeri").args(["move", "s0", "box"])))
    };
    let by_hand = || {
        let fleet = at_work();
        let here = &fleet.sandbox;
        with_new_machine(here, true, |there| {
            let mut rsync = here.command("rsync");
            let remote = format!("--rsync-path={}", okaeri_lab::programs::tool("rsync").display());
            rsync
                .args(["-aR", &remote, "git/s0", ".claude/projects", "box:"])
                .current_dir(here.home());
            let copied = time(&mut rsync);
            assert!(there.path("git/s0/.git").is_dir());
            copied + fleet.relaunch_bare(1)
        })
    };
    let times = alternate(5, by_okaeri, by_hand);
    figures.times_with_goal("`move`, a real session and 55 MB of work", times, 1.5, 3.5);
}

pub fn backups(figures: &mut Figures) {
    let [large, small] = [500, 5].map(|megabytes| {
        let fleet = with_transcript(megabytes);
        add_repository(&fleet, megabytes / 2);
        fleet.sandbox.write("password", "made-up");
        fleet.sandbox.configure("backup.repository", "~/repository");
        fleet.sandbox.configure("backup.password_file", "~/password");
        fleet
    });
    let peaks = |arguments: &[&str]| {
        let [large, small] = [&large, &small].map(|fleet| {
            let here = &fleet.sandbox;
            with_new_machine(here, false, |there| peak_memory([here, there], arguments))
        });
        (large, small)
    };
    let against = "okaeri's peak memory, 775 MB against 7 MB";
    figures.ratio(&format!("`backup`, {against}"), peaks(&["backup", "--init"]), "MB", 1.5);

    let sandbox = &large.sandbox;
    let size = || git::run(sandbox, sandbox.home(), "du -sb repository | cut -f1");
    let size = || size().trim().parse::<f64>().unwrap() / 1e6;
    let before = size();
    sandbox.pane("s0").ask("more");
    sandbox.okaeri(&["backup"]).success();
    figures.absolute("a backup after one turn in 500 MB adds", (size() - before) * 1e3, "kB", 1e4);
    sandbox.shim("restic", "echo >>~/restic-runs");
    sandbox.okaeri(&["backup"]).success();
    let runs = sandbox.read("restic-runs").len() as f64;
    figures.absolute("a backup with nothing changed runs restic", runs, "times", 0.0);

    figures.ratio(&format!("`move`, {against}"), peaks(&["move", "s0", "box"]), "MB", 1.5);
}

/// The most memory that one okaeri has on either machine while the first runs this command.
fn peak_memory(machines: [&Sandbox; 2], arguments: &[&str]) -> f64 {
    let of_okaeri = |pid: u32| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
        let kilobytes: f64 = peak.trim().trim_end_matches(" kB").parse().ok()?;
        status.starts_with("Name:\tokaeri\n").then_some(kilobytes * 1024.0 / 1e6)
    };
    let mut job = machines[0].spawn(machines[0].command("okaeri").args(arguments));
    let mut peak = 0.0;
    while job.is_running() {
        let pids = machines.iter().flat_map(|machine| machine.pids());
        peak = pids.filter_map(of_okaeri).fold(peak, f64::max);
        sleep(Duration::from_millis(10));
    }
    job.wait().success();
    peak
}
