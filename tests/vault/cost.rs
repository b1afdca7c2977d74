//! How much is written to keep the copies.

use std::fs::{self, File};
use std::io::Write;

use okaeri_lab::Sandbox;
use okaeri_lab::scenes::recorded;

use crate::vault::scenes;

/// The bytes that a snapshot and its children write, by the kernel's count.
fn written_by_snapshot(sandbox: &Sandbox) -> usize {
    let script = "okaeri snapshot >/dev/null && grep ^wchar /proc/$$/io";
    let output = sandbox.run(sandbox.command("sh").args(["-c", script])).success();
    output.stdout.split_whitespace().nth(1).unwrap().parse().unwrap()
}

#[test]
fn a_turn_costs_its_own_bytes_whatever_the_size_and_number_of_side_files() {
    let (sandbox, [id]) = recorded(["app"]);
    let side = sandbox.transcript(&id).with_extension("");
    let lines = |count| format!("{{\"text\":\"{}\"}}\n", "x".repeat(988)).repeat(count);
    let large = ["subagents/agent.jsonl", "tool-results/output.txt"];
    for name in large {
        sandbox.write(side.join(name), lines(5000));
    }
    for number in 0..400 {
        fs::write(side.join(format!("tool-results/{number}.txt")), lines(1)).unwrap();
    }
    assert!(written_by_snapshot(&sandbox) >= 10_400_000);

    sandbox.pane("app").ask("banana");
    for name in large {
        let mut file = File::options().append(true).open(side.join(name)).unwrap();
        file.write_all(lines(20).as_bytes()).unwrap();
    }
    let written = written_by_snapshot(&sandbox);
    assert!((40_000..2 * 40_000 + 64_000).contains(&written), "{written}");
    let copies = scenes::directory(&sandbox, &id).join("side/session");
    for name in large.into_iter().chain(["tool-results/399.txt"]) {
        assert!(sandbox.read(copies.join(name)) == sandbox.read(side.join(name)), "{name}");
    }
}
