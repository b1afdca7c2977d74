//! The tie by the screen, with the real agents' ways of drawing a reply.

use okaeri_lab::Sandbox;
use okaeri_lab::described_agents::{Build, KIMI, PI};

use crate::described_agents::rows::{adopt, snapshot_until};

fn is_right_or_in_doubt(build: &Build) {
    let sandbox = Sandbox::new();
    let agent = build.install(&sandbox);
    let (one, two) = (agent.open("one", &[]), agent.open("two", &[]));
    let assert_tied = |name: &str, prompt: &str| {
        adopt(&sandbox, name);
        let record = sandbox.wait_for_record(name, |_| true);
        let mut grep = sandbox.command("grep");
        grep.args(["-r", &format!("MARK-{prompt}")]);
        sandbox.run(grep.arg(record["conversation"]["transcript"].as_str().unwrap())).success();
    };

    agent.ask(&one, "polite1");
    agent.ask(&two, "polite2");
    for name in ["one", "two"] {
        let row = snapshot_until(&sandbox, name, |row| row["activity"] == "idle");
        assert!(row["conversation"].is_null(), "guessed: {row}");
    }
    sandbox.okaeri_in_login(&["check"]).exits(1).prints("exactly one stored conversation");

    agent.ask(&one, "markdown");
    agent.ask(&two, "japanese");
    assert_tied("one", "markdown");
    assert_tied("two", "japanese");
}

#[test]
fn real_pi_is_tied_through_markdown_and_japanese_and_not_by_identical_endings() {
    is_right_or_in_doubt(&PI);
}

#[test]
fn real_kimi_is_tied_through_markdown_and_japanese_and_not_by_identical_endings() {
    is_right_or_in_doubt(&KIMI);
}
