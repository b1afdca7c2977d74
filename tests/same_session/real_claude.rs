//! The same with the real Claude Code, judged by what the mock API is sent.

use std::fs;

use okaeri_lab::programs::{NEWEST_CLAUDE, OLDER_CLAUDE, real_agent};
use okaeri_lab::scenes::{assert_remembers, type_into_shell};
use okaeri_lab::{Sandbox, json};

use crate::same_session::scenes::*;

#[test]
fn real_claude_presents_its_own_key_after_a_move_an_upgrade_and_a_power_cut() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    sandbox.write(
        ".claude/settings.json",
        r#"{"env": {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}}"#,
    );
    sandbox.link("nvm/old/claude", real_agent("claude", OLDER_CLAUDE));
    sandbox.link("nvm/new/claude", real_agent("claude", NEWEST_CLAUDE));
    let vendor = format!("ANTHROPIC_BASE_URL={} ANTHROPIC_AUTH_TOKEN=vendor", sandbox.api().url());
    append(&sandbox, ".profile", "export ANTHROPIC_AUTH_TOKEN=employer PATH=~/nvm/old:$PATH");
    append(&sandbox, ".profile", &format!("other() {{ {vendor} claude; }}"));
    type_into_shell(&sandbox, "app", "other").ask("apple");
    assert_has(&findings(&sandbox), &["problem | credential"]);
    sandbox.configure("environment.keep", json!(["ANTHROPIC_AUTH_TOKEN"]));

    replace(&sandbox, ".profile", "nvm/old", "nvm/new");
    assert_eq!(sandbox.okaeri_in_login(&["status", "--json"]).row("app")["outdated"], true);
    fs::rename(sandbox.path("git/app"), sandbox.path("git/moved")).unwrap();
    sandbox.snapshot();
    sandbox.power_cycle();
    assert_back_the_same(sandbox.restore());

    let pane = sandbox.pane("app");
    assert_remembers(&pane);
    assert_eq!(pane.agent().cwd, sandbox.path("git/moved"));
    assert_eq!(pane.agent().entry["version"], NEWEST_CLAUDE);
    let turns = sandbox.api().turns();
    assert!(turns.len() >= 2 && turns.iter().all(|turn| turn.key.ends_with("vendor")));
}

#[test]
fn a_session_that_real_claude_starts_has_none_of_what_that_sets_for_its_tools() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    let (shop, _) = (sandbox.project("shop"), sandbox.project("blog"));
    sandbox.write(shop.join(".claude/settings.json"), r#"{"env": {"STAGE": "production"}}"#);
    let caller = sandbox.start_in(
        "shop",
        &shop,
        &["--permission-mode", "default", "--allowedTools", "Bash"],
    );
    let command = "echo $STAGE >~/stage; OWN=1 okaeri start blog --name blog";
    caller.ask(&format!("TOOL Bash {}", json!({"command": command})));
    assert_eq!(sandbox.read("stage"), "production\n");

    let has = sandbox.pane("blog").agent().environment;
    assert_eq!((has.get("STAGE"), has["OWN"].as_str()), (None, "1"));
    sandbox.pane("blog").ask("apple");
    sandbox.snapshot();
    sandbox.power_cycle();
    assert_eq!(sandbox.restore().success().row("blog")["differences"], json!([]));
    assert_remembers(&sandbox.pane("blog"));
}

#[test]
fn real_claude_as_a_fork_keeps_its_model_when_its_origin_changes_its_own() {
    let sandbox = Sandbox::with_claude(NEWEST_CLAUDE);
    let origin = sandbox.start("origin");
    origin.ask("apple");
    let flags = ["--resume", &origin.conversation(), "--fork-session", "--model", "opus"];
    let fork = sandbox.start_in("app", &sandbox.project("origin"), &flags);
    sandbox.snapshot();
    origin.set_model("sonnet");
    fork.ask("banana");
    assert_back_the_same(okaeri_lab::scenes::round_trip(&sandbox));
    sandbox.pane("app").ask("cherry");
    assert!(sandbox.api().turns().pop().unwrap().model.contains("opus"));
}
