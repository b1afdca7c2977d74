//! The stated limits: past each, a refusal that names it and loses nothing.

use std::fs::OpenOptions;

use okaeri_lab::scenes::{assert_remembers, converse, rebooted, recorded};
use okaeri_lab::{Sandbox, Value};

use crate::restore::state::edit_records;

const MIB: usize = 1 << 20;

/// Fills the records with copies of the first, each with a conversation of its own.
fn fill_records(sandbox: &Sandbox, count: usize) {
    edit_records(sandbox, |state| {
        let copy = |number: usize| {
            let mut record = state["sessions"][0].clone();
            record["conversation"]["transcript"] = Value::Null;
            record["id"] = format!("{number:08x}").into();
            record["name"] = format!("app-{number}").into();
            record["conversation"]["id"] =
                format!("{number:08x}-0000-4000-8000-000000000000").into();
            record
        };
        state["sessions"] = Value::from_iter((0..count).map(copy));
    });
}

#[test]
fn two_thousand_records_work_and_one_more_is_refused() {
    let (sandbox, _) = rebooted(["app"]);
    fill_records(&sandbox, 2000);
    assert_eq!(sandbox.status().rows().len(), 2000);
    sandbox.okaeri(&["start", "app"]).exits(2).warns("2,000");
    assert!(sandbox.launches().is_empty());

    converse(&sandbox, "by-hand");
    sandbox.okaeri(&["snapshot"]).warns("2,000");
    assert_eq!(sandbox.stored().len(), 2000);

    sandbox.okaeri(&["forget", "app-7"]).success();
    assert_eq!(sandbox.okaeri(&["snapshot", "--json"]).row("by-hand")["state"], "running");
}

#[test]
fn records_over_64_mib_are_refused_untouched() {
    let (sandbox, _) = rebooted(["app"]);
    let size = 64 * MIB as u64 + 1;
    OpenOptions::new().write(true).open(sandbox.records_file()).unwrap().set_len(size).unwrap();
    sandbox.okaeri(&["snapshot"]).exits(2).warns("64 MiB");
    assert_eq!(sandbox.records_file().metadata().unwrap().len(), size);
}

#[test]
fn a_registry_file_over_1_mib_is_refused_and_its_session_kept() {
    let (sandbox, [conversation]) = recorded(["app"]);
    let agent = sandbox.pane("app").agent();
    sandbox.write(agent.registry_file, agent.entry.to_string() + &" ".repeat(MIB));
    let row = sandbox.snapshot().warns("1 MiB").row("app");
    assert_eq!(row["state"], "running");
    assert_eq!(row["conversation"], conversation);
}

#[test]
fn a_config_over_1_mib_is_refused_but_does_not_stop_a_restore() {
    let (sandbox, _) = rebooted(["app"]);
    sandbox.write(sandbox.config_file(), "#".repeat(MIB + 1));
    sandbox.okaeri(&["start", "app"]).exits(2).warns("1 MiB");
    sandbox.restore().success().warns("1 MiB");
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn a_transcript_larger_than_the_memory_allowed_is_copied() {
    let (sandbox, [conversation]) = recorded(["app"]);
    let transcript = sandbox.transcript(&conversation);
    let padding = format!("{{\"type\":\"progress\",\"data\":\"{}\"}}\n", "x".repeat(MIB / 16));
    sandbox.write(&transcript, padding.repeat(16 * 48) + &sandbox.read(&transcript));
    let limited = "ulimit -d 32768 && exec okaeri snapshot";
    sandbox.run(sandbox.command("bash").args(["-c", limited])).success();

    let mut find = sandbox.command("find");
    let copies = sandbox.run(find.arg(sandbox.state_directory()).args(["-size", "+48M"]));
    assert_eq!(copies.stdout.lines().count(), 1);
}
