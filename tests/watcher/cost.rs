//! The watcher's work follows what has changed. `scripts/bench` has the figures.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;

use okaeri_lab::scenes::{assert_remembers, recorded};
use okaeri_lab::{Job, Sandbox, Signal, Value, wait_until};

/// Starts a watcher that says when it scans.
fn verbose_watcher(sandbox: &Sandbox) -> Job {
    let watcher = sandbox.spawn(sandbox.service_command("okaeri").args(["--verbose", "watch"]));
    watcher.wait_for_text(" back");
    let is_examined = |record: &Value| record["launch"]["examined"] == true;
    wait_until("the sessions' examination", || sandbox.stored().iter().all(is_examined));
    watcher
}

fn wait_for_copy(sandbox: &Sandbox, text: &str) {
    let vault = sandbox.state_directory().join("vault");
    let mut grep = sandbox.command("grep");
    grep.args(["-rqF", text]).arg(vault);
    wait_until(&format!("a copy of {text}"), || grep.status().unwrap().success());
}

#[test]
fn turns_are_copied_and_recorded_without_a_scan_or_a_new_records_file() {
    let (sandbox, _) = recorded(["a", "b", "c", "d", "e", "f", "g", "app"]);
    let watcher = verbose_watcher(&sandbox);
    let scans = || watcher.stderr().matches("debug: scanning").count();
    let pane = sandbox.pane("app");
    let take_turn = |prompt: &str| {
        let before = sandbox.wait_for_record("app", |record| record["mid_turn"] == false);
        pane.ask(prompt);
        wait_for_copy(&sandbox, &format!("|{prompt}]"));
        sandbox.wait_for_record("app", |record| {
            record["mid_turn"] == false && record["last_used"] != before["last_used"]
        });
    };
    take_turn("t0");

    let (scans_before, records) = (scans(), sandbox.read(sandbox.records_file()));
    for turn in 1..=8 {
        take_turn(&format!("t{turn}"));
    }
    // The scans that follow the watcher's start may come late.
    assert!(scans() - scans_before <= 3, "{}", watcher.stderr());
    pane.begin_slow_turn();
    sandbox.wait_for_record("app", |record| record["mid_turn"] == true);
    assert_eq!(sandbox.read(sandbox.records_file()), records);

    sandbox.power_cycle();
    let turns = sandbox.state_directory().join("turns.jsonl");
    File::options().append(true).open(&turns).unwrap().write_all(b"\n{\"base\":[\"20").unwrap();
    assert_eq!(sandbox.restore().success().row("app")["cut_off_mid_turn"], true);
    assert!(!turns.exists());
}

#[test]
fn the_file_of_turns_stays_smaller_than_the_records_and_is_not_needed() {
    let (sandbox, _) = recorded(["app"]);
    let _watcher = sandbox.watch();
    let (pane, turns) = (sandbox.pane("app"), sandbox.state_directory().join("turns.jsonl"));
    let mut longest = 0;
    for number in 0.. {
        let title = format!("{number} {}", "x".repeat(50));
        pane.type_line(&format!("/rename {title}"));
        sandbox.wait_for_record("app", |record| record["title"] == title);
        let length = sandbox.read(&turns).len();
        assert!(length <= sandbox.read(sandbox.records_file()).len() && number < 100);
        if length < longest {
            break;
        }
        longest = length;
    }
    sandbox.power_cycle();
    _ = fs::remove_file(turns);
    sandbox.restore().success();
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn side_files_are_copied_from_directories_that_appear_later() {
    let (sandbox, [id]) = recorded(["app"]);
    let _watcher = sandbox.watch();
    let side = sandbox.transcript(&id).with_extension("");
    for (path, text) in [
        ("subagents/one.jsonl", "the first"),
        ("subagents/deep/er/two.jsonl", "the second"),
        ("subagents/deep/er/three.jsonl", "the third"),
    ] {
        sandbox.write(side.join(path), format!("\"{text}\"\n"));
        wait_for_copy(&sandbox, text);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn keys_alone_put_a_rename_on_record_from_a_client_that_attached_later() {
    let (sandbox, _) = recorded(["before"]);
    sandbox.tmux().run(&["bind-key", "-n", "C-t", "rename-session", "after"]);
    let _watcher = sandbox.watch();
    let mut script = sandbox.command("script");
    script.args(["-qc", "tmux attach -t =before", "/dev/null"]);
    let mut client = script.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the client", || !sandbox.tmux().run(&["list-clients"]).is_empty());
    client.stdin.as_mut().unwrap().write_all(b"\x14").unwrap();
    sandbox.wait_for_record("after", |_| true);
    sandbox.tmux().run(&["detach-client", "-s", "=after"]);
    client.wait().unwrap();
}

#[test]
fn the_copy_of_a_turn_does_not_wait_for_a_scan_that_is_due() {
    let (sandbox, _) = recorded(["app"]);
    let mut watcher = verbose_watcher(&sandbox);
    sandbox.pane("app").ask("t0");
    wait_for_copy(&sandbox, "|t0]");
    // No scan can end while a command holds the records.
    let _lock = sandbox.lock_records();
    watcher.signal(Signal::STOP);
    sandbox.write(sandbox.records_file(), sandbox.read(sandbox.records_file()) + "\n");
    sandbox.pane("app").ask("t1");
    watcher.signal(Signal::CONT);
    wait_for_copy(&sandbox, "|t1]");
}
