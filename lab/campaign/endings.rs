//! Agents that end unasked, and commands that are killed while they end or start one.

use std::thread::sleep;
use std::time::Duration;

use okaeri_lab::{Signal, Value, wait_for, wait_until};

use crate::fleet::{Fleet, NAMES};

/// About as long as a restart takes, which is the time to aim a kill within.
const COMMAND: Duration = Duration::from_millis(250);

/// Does one fault to one session under a watcher, and brings the session back as a person would.
/// Returns what the fault was. Nothing if a command had ended before its signal came.
pub fn strike(fleet: &mut Fleet) -> Option<&'static str> {
    let name = NAMES[fleet.rng.usize(..NAMES.len())];
    let pid = fleet.sandbox.pane(name).agent().pid;
    fleet.sandbox.wait_for_record(name, |record| record["run"]["process"]["pid"] == pid);
    let fault = match fleet.rng.u8(..8) {
        0 => signal(fleet, name, Signal::TERM).then_some("SIGTERM of an agent"),
        1 => signal(fleet, name, Signal::HUP).then_some("SIGHUP of an agent"),
        2 => (!signal(fleet, name, Signal::USR1)).then_some("error exit of an agent"),
        3 => (!signal(fleet, name, Signal::KILL)).then_some("SIGKILL of an agent"),
        4 => kill_command(fleet, name, "restart").then_some("SIGKILL of restart"),
        5 => kill_command(fleet, name, "stop").then_some("SIGKILL of stop"),
        6 => kill_command(fleet, name, "park").then_some("SIGKILL of park"),
        _ => {
            fleet.sandbox.okaeri(&["park", name]).success();
            kill_command(fleet, name, "wake").then_some("SIGKILL of wake")
        }
    };
    fleet.sandbox.okaeri(&["restore", name]).success();
    // A command that was killed may have left it starting.
    fleet.sandbox.pane(name).agent();
    // One session has been launched in this boot before.
    fleet.sandbox.clear_stand_in_log();
    fleet.assert_safe();
    fleet.assert_open_once_each();
    fleet.ask_session(name);
    fault
}

/// Signals an agent, and asserts that it is revived if that is a crash, or else held and told of.
/// Returns whether it was held.
fn signal(fleet: &Fleet, name: &str, signal: Signal) -> bool {
    let (sandbox, is_crash) = (&fleet.sandbox, [Signal::KILL, Signal::USR1].contains(&signal));
    let pid = sandbox.pane(name).agent().pid;
    sandbox.kill(pid, signal);
    let record = sandbox.wait_for_record(name, |record| {
        record["state"] == "closed"
            || record["notices"].is_array()
            || record["run"]["process"]["pid"] != pid
    });
    let is_held = record["notices"][0]["kind"] == "held";
    let is_right = if is_crash { record["state"] == "running" } else { is_held };
    assert!(is_right, "after {signal:?}: {record:#}");
    // The watcher would otherwise wait longer after each crash, and then give up.
    if is_crash {
        sandbox.okaeri(&["restart", name]).success();
    }
    is_held
}

/// Kills a command at a random moment, and asserts that its wish is then either never recorded or
/// carried out. Returns whether the command was still running.
fn kill_command(fleet: &mut Fleet, name: &str, verb: &str) -> bool {
    let sandbox = &fleet.sandbox;
    let command = sandbox.spawn(sandbox.service_command("okaeri").args([verb, name]));
    sleep(COMMAND.mul_f64(fleet.rng.f64().powi(2)));
    let was_killed = command.stop(Signal::KILL).code == 128 + Signal::KILL.as_raw();
    let is_settled = |record: &Value| record["name"] == name && record["request"].is_null();
    let record =
        wait_for("the wish to be carried out", || sandbox.stored().into_iter().find(is_settled));
    let allowed: &[&str] = match verb {
        "restart" => &["running"],
        "stop" => &["running", "closed"],
        _ => &["running", "parked"],
    };
    assert!(allowed.contains(&record["state"].as_str().unwrap()), "after {verb}: {record:#}");
    assert!(record["notices"].is_null(), "a false alarm after {verb}: {record:#}");
    let expected = NAMES.len() - usize::from(record["state"] != "running");
    wait_until("the agents to be as the records say", || sandbox.agents().len() == expected);
    was_killed
}
