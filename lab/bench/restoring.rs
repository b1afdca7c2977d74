//! Restoring, and the commands that look at every session.

use okaeri_lab::Sandbox;
use okaeri_lab::programs::NEWEST_CLAUDE;

use crate::figure::{Figures, alternate, time};
use crate::fleet::Fleet;

pub fn stand_ins(figures: &mut Figures, count: usize, restores: usize, limit: Option<f64>) {
    let fleet = Fleet::start(Sandbox::new(), count);
    let times = alternate(restores, || fleet.restore().all, || fleet.relaunch_bare(count));
    let what = format!("restore, {count} stand-ins");
    match limit {
        // Its ratio varies around the goal, so failing there would tell of chance alone.
        Some(goal) if count == 80 => figures.times_with_goal(&what, times, goal, 2.5),
        _ => figures.times(&what, times, limit),
    }
    fleet.restore();
    fleet.wait_until_screens_are_read();
    let against_listing = |command: &str| {
        let list = || time(fleet.sandbox.tmux().command().args(["list-panes", "-a"]));
        alternate(21, || time(fleet.sandbox.command("okaeri").arg(command)), list)
    };
    for command in ["snapshot", "status"] {
        let times = against_listing(command);
        figures.times(&format!("`{command}`, {count} sessions"), times, 10.0);
        if let Some(tenth) = figures.recall(&format!("`{command}`, {} sessions", count / 10))
            && count == 800
        {
            figures.times(&format!("`{command}`, 800 sessions against 80"), (times.0, tenth), 11.0);
        }
    }
    // `status` saves nothing, so each round finds them changed.
    fleet.change_every_screen();
    let what = format!("`status`, {count} sessions, every screen changed");
    figures.times(&what, against_listing("status"), None);
}

pub fn real_agents(figures: &mut Figures) {
    let fleet = Fleet::start(Sandbox::with_claude(NEWEST_CLAUDE), 8);
    let all = alternate(11, || fleet.restore().all, || fleet.relaunch_bare(8));
    figures.times("restore, 8 real sessions", all, 1.1);
    let first = alternate(11, || fleet.restore().first, || fleet.relaunch_bare(1));
    // okaeri's share hardly changes, and the agent's varies by a half with the machine's speed.
    figures.times_with_goal("the most recently used ready, of 8 real", first, 1.3, 1.5);

    // The floor asks no shell, and so does not pay for this one.
    let profile = fleet.sandbox.read(".profile");
    fleet.sandbox.write(".profile", format!("{profile}sleep 0.3\n"));
    let slow = alternate(3, || fleet.restore().all, || fleet.relaunch_bare(8));
    figures.times("restore, 8 real sessions, with a login shell that takes 300 ms", slow, None);
}
