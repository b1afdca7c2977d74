//! `peek` and `search` show what was said, and `send` gives each sender its own answer.

use okaeri_lab::{Sandbox, json};

use crate::commands::scenes::kept;

#[test]
fn earlier_turns_and_a_hit_of_search_are_read_without_opening_anything() {
    let sandbox = Sandbox::new();
    let pane = kept(&sandbox, "app");
    pane.ask("banana");
    pane.ask("cherry");
    let turns = sandbox.okaeri(&["peek", "app", "-n", "2"]).success().stdout;
    let expected = "> banana\n\nturns=2 seen=[apple|banana]\n\n> cherry\n\nturns=3 seen=[apple|banana|cherry]\n";
    assert_eq!(turns, expected);
    let old = pane.conversation();
    pane.clear();
    sandbox.okaeri(&["peek", "--conversation", &old]).success().prints("> cherry");
    assert_eq!(sandbox.launches().len(), 1);
}

#[test]
fn an_odd_character_hides_no_message() {
    let sandbox = Sandbox::new();
    let pane = kept(&sandbox, "app");
    pane.ask("platypus");
    let path = pane.agent().transcript().unwrap();
    sandbox.okaeri(&["park", "app"]).success();
    let text = sandbox.read(&path);
    let (before, after) = text.split_once("turns=2").unwrap();
    for odd in [&br"\ud83d"[..], br"\udc00", b"\xff"] {
        sandbox.write(&path, [before.as_bytes(), b"wombat ", odd, b" ", after.as_bytes()].concat());
        sandbox.okaeri(&["peek", "app"]).success().prints("wombat \u{fffd}");
        sandbox.okaeri(&["search", "wombat"]).success();
    }
}

#[test]
fn senders_take_turns_and_each_gets_its_own_answer() {
    let sandbox = Sandbox::new();
    kept(&sandbox, "app");
    let send = |word| sandbox.spawn(sandbox.command("okaeri").args(["send", "app", "-w", word]));
    let words = ["one", "two", "three"];
    for (job, word) in words.map(send).into_iter().zip(words) {
        job.wait().success().prints(&format!("|{word}]"));
    }
    assert_eq!(sandbox.events("prompt").len(), 4);
}

#[test]
fn a_remark_before_an_interruption_is_no_answer_and_a_turn_has_all_that_was_said() {
    let sandbox = Sandbox::new();
    let path = kept(&sandbox, "app").agent().transcript().unwrap();
    sandbox.okaeri(&["park", "app"]).success();
    let line = |kind, text| json!({"type": kind, "message": {"content": text}}).to_string() + "\n";
    let more =
        line("assistant", "I will deploy it.") + &line("user", "[Request interrupted by user]");
    sandbox.write(&path, sandbox.read(&path) + &more);
    sandbox.okaeri(&["peek", "app"]).success().warns("interrupted before its answer");
    sandbox.okaeri(&["peek", "app", "-n", "1"]).prints("seen=[apple]\n\nI will deploy it.");
}
