//! `okaeri search`

use std::fs;

use okaeri_lab::{Sandbox, Value};

use crate::commands::scenes::{kept, tool};

#[track_caller]
fn hits(sandbox: &Sandbox, words: &[&str]) -> Vec<Value> {
    let found = sandbox.okaeri(&[&["search", "--json"], words].concat());
    let hits = found.json()["hits"].as_array().unwrap().clone();
    found.exits(i32::from(hits.is_empty()));
    hits
}

#[track_caller]
fn reopen(sandbox: &Sandbox, word: &str) {
    let [hit] = &hits(sandbox, &[word])[..] else { panic!("one conversation has {word}") };
    sandbox.run(sandbox.command("sh").args(["-c", hit["command"].as_str().unwrap()])).success();
    assert!(sandbox.agents().iter().any(|agent| hit["conversation"] == agent.conversation()));
}

#[test]
fn only_what_was_said_is_found_in_any_case_and_in_japanese() {
    let sandbox = Sandbox::new();
    let shop = kept(&sandbox, "shop");
    shop.ask("the \"Refund\" for CAFÉ orders");
    shop.type_line(&tool("echo only$((6*7))output"));
    okaeri_lab::wait_until("the tool's output", || {
        sandbox.read(shop.agent().transcript().unwrap()).contains("only42output")
    });
    kept(&sandbox, "家計簿").ask("昨日の返金について、refund");
    let sessions = |words: &[&str]| -> Vec<Value> {
        hits(&sandbox, words).iter().map(|hit| hit["session"].clone()).collect()
    };
    assert_eq!(sessions(&["REFUND"]), ["家計簿", "shop"]);
    assert_eq!(sessions(&["REFUND", "--limit", "1"]), ["家計簿"]);
    assert_eq!(sessions(&["café", "\"refund\" for"]), ["shop"]);
    assert_eq!(sessions(&["返金"]), ["家計簿"]);
    assert_eq!(hits(&sandbox, &["seen=[apple]"])[0]["speaker"], "agent");
    for unsaid in ["only42output", "sessionId", "r.fund"] {
        assert!(sessions(&[unsaid]).is_empty(), "{unsaid}");
    }
    let shown = sandbox.okaeri(&["search", "返金"]).success();
    shown.prints("you: 昨日の返金について、refund").prints("$ okaeri attach");
    sandbox.okaeri(&["search", " "]).exits(2).warns("give a word");
}

#[test]
fn the_command_of_a_hit_reopens_an_earlier_a_swept_or_an_unrecorded_conversation() {
    let sandbox = Sandbox::new();
    let stranger = sandbox.start_in("old", &sandbox.project("it's old"), &[]);
    stranger.ask("walrus");
    stranger.quit();
    let app = kept(&sandbox, "app");
    app.ask("narwhal");
    sandbox.snapshot();
    app.clear();
    app.ask("manatee");
    let transcript = app.agent().transcript().unwrap();
    sandbox.okaeri(&["stop", "app"]).success();
    fs::remove_file(transcript).unwrap();
    for word in ["manatee", "narwhal", "walrus"] {
        reopen(&sandbox, word);
    }
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_stops_nothing() {
    let sandbox = Sandbox::new();
    let broken = kept(&sandbox, "broken").agent().transcript().unwrap();
    kept(&sandbox, "whole");
    fs::remove_file(&broken).unwrap();
    std::os::unix::fs::symlink(&broken, &broken).unwrap();
    sandbox.okaeri(&["search", "apple"]).success().prints("attach whole").warns("not searched");
}
