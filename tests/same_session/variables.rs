//! Each variable comes back, or is named. No secret is stored unasked.

use okaeri_lab::scenes::{assert_remembers, round_trip, type_into_shell};
use okaeri_lab::{Sandbox, Signal, json, wait_until};

use crate::same_session::scenes::*;

const VENDOR: &str = "ANTHROPIC_BASE_URL=https://vendor.example ANTHROPIC_AUTH_TOKEN=vendor-token";

fn with_second_vendor() -> Sandbox {
    let sandbox = Sandbox::new();
    append(&sandbox, ".profile", "export ANTHROPIC_AUTH_TOKEN=employer-token");
    type_into_shell(&sandbox, "app", &format!("{VENDOR} claude")).ask("apple");
    sandbox
}

#[test]
fn a_session_is_never_given_another_key_in_the_place_of_its_own() {
    let sandbox = with_second_vendor();
    let keep = r#"environment.keep = ["ANTHROPIC_AUTH_TOKEN"]"#;
    assert_has(&findings(&sandbox), &["problem | credential", keep]);
    sandbox.okaeri(&["park", "app"]).exits(1).says("left running");
    reboot(&sandbox);
    assert_refused(&sandbox, &["ANTHROPIC_AUTH_TOKEN", "okaeri restore --anyway app"]);
    assert!(!is_stored(&sandbox, "vendor-token"));

    let row = sandbox.service(&["restore", "app", "--anyway", "--json"]).success().row("app");
    assert_eq!(row["differences"][0]["unsafe"], true);
    assert_eq!(variable(&sandbox, "ANTHROPIC_AUTH_TOKEN"), None);
    // The user has decided, and is not asked again.
    assert_back_the_same(round_trip(&sandbox));
}

#[test]
fn the_same_key_is_taken_from_the_running_agent_or_from_the_caller() {
    let sandbox = with_second_vendor();
    sandbox.okaeri(&["restart", "app"]).success();
    assert_eq!(variable(&sandbox, "ANTHROPIC_AUTH_TOKEN").unwrap(), "vendor-token");
    reboot(&sandbox);
    let mut okaeri = sandbox.command("okaeri");
    okaeri.env("ANTHROPIC_AUTH_TOKEN", "vendor-token").args(["restore", "--json"]);
    assert_back_the_same(sandbox.run(&mut okaeri));
    assert_eq!(variable(&sandbox, "ANTHROPIC_AUTH_TOKEN").unwrap(), "vendor-token");
}

#[test]
fn a_kept_value_comes_back_and_is_in_one_file_until_it_is_no_longer_wanted() {
    let sandbox = with_second_vendor();
    sandbox.snapshot();
    sandbox.configure("environment.keep", json!(["ANTHROPIC_*"]));
    assert_eq!(findings(&sandbox), "");
    assert_back_the_same(round_trip(&sandbox));
    assert_eq!(variable(&sandbox, "ANTHROPIC_AUTH_TOKEN").unwrap(), "vendor-token");

    sandbox.okaeri(&["export", "-o", "all.tar.gz"]).success();
    let everything = "tar -xzOf all.tar.gz; okaeri show app; okaeri show app --json; okaeri log
        cd .local/state/okaeri; grep -r . --exclude kept-variables.json";
    let shown = sandbox.run(sandbox.command("sh").args(["-ec", everything])).success();
    assert!(shown.stdout.contains("vendor.example") && !shown.stdout.contains("vendor-token"));

    // A mistake in the config erases nothing.
    sandbox.write(sandbox.config_file(), "environment.kep = ['ANTHROPIC_*']");
    sandbox.okaeri(&["snapshot"]);
    assert!(is_stored(&sandbox, "vendor-token"));
    sandbox.configure("environment.keep", json!([]));
    sandbox.snapshot();
    assert!(!is_stored(&sandbox, "vendor-token"));

    sandbox.configure("environment.keep", json!(["ANTHROPIC_*"]));
    sandbox.snapshot();
    assert!(is_stored(&sandbox, "vendor-token"));
    sandbox.okaeri(&["forget", "app"]).success();
    assert!(!is_stored(&sandbox, "vendor-token"));
}

#[test]
fn a_rotated_key_works_unless_the_profile_has_moved_to_another_address() {
    let sandbox = Sandbox::new();
    append(&sandbox, ".profile", "export ANTHROPIC_API_KEY=first");
    type_into_shell(&sandbox, "app", "claude").ask("apple");
    reboot(&sandbox);
    replace(&sandbox, ".profile", "first", "second");
    assert_back_the_same(sandbox.restore());
    assert_eq!(variable(&sandbox, "ANTHROPIC_API_KEY").unwrap(), "second");

    // An address alone is not taken, and the key in use is still good for the old one.
    reboot(&sandbox);
    append(&sandbox, ".profile", "export ANTHROPIC_BEDROCK_BASE_URL=https://vendor.example");
    assert_back_the_same(sandbox.restore());
    assert_eq!(variable(&sandbox, "ANTHROPIC_BEDROCK_BASE_URL"), None);

    reboot(&sandbox);
    replace(&sandbox, ".profile", "second", "vendors");
    assert_refused(&sandbox, &["ANTHROPIC_API_KEY", "another address"]);
}

#[test]
fn a_key_that_the_profile_no_longer_sets_stops_the_launch() {
    let sandbox = Sandbox::new();
    append(&sandbox, ".profile", "export ANTHROPIC_API_KEY=first");
    type_into_shell(&sandbox, "app", "claude").ask("apple");
    reboot(&sandbox);
    replace(&sandbox, ".profile", "export ANTHROPIC_API_KEY", "# export ANTHROPIC_API_KEY");
    assert_refused(&sandbox, &["ANTHROPIC_API_KEY", "profile"]);
    replace(&sandbox, ".profile", "# ", "");
    assert_back_the_same(sandbox.restore());
}

#[test]
fn what_was_set_by_hand_is_back_or_named_everywhere_and_gets_no_prompt() {
    let sandbox = Sandbox::new();
    sandbox.configure("restore.continue_prompt", "go on");
    sandbox.configure("notify.command", json!([sandbox.script("channel", "cat >>~/messages")]));
    append(&sandbox, ".profile", "export GH_TOKEN=from-profile AWS_SECRET_ACCESS_KEY=removed");
    let set = format!(
        "GH_TOKEN={SECRET} NODE_OPTIONS=--inspect MAX_THINKING_TOKENS=8000 ANTHROPIC_BEDROCK_BASE_URL=https://b.example"
    );
    let pane =
        type_into_shell(&sandbox, "app", &format!("env -u AWS_SECRET_ACCESS_KEY {set} claude"));
    pane.ask("apple");
    let named = "it had GH_TOKEN, NODE_OPTIONS, which";
    assert_has(&findings(&sandbox), &["note | difference", named]);
    pane.begin_slow_turn();
    reboot(&sandbox);

    sandbox.service(&["restore", "--dry-run"]).success().prints(named);
    sandbox.service(&["restore"]).success().prints("resumed").prints(named);
    assert!(!sandbox.launches()[0].arguments.contains(&"go on".into()));
    for (name, value) in [
        ("MAX_THINKING_TOKENS", Some("8000")),
        ("ANTHROPIC_BEDROCK_BASE_URL", Some("https://b.example")),
        ("GH_TOKEN", None),
        ("AWS_SECRET_ACCESS_KEY", None),
    ] {
        assert_eq!(variable(&sandbox, name).as_deref(), value, "{name}");
    }
    assert_has(&differences(&sandbox.status().row("app")), &[named]);
    sandbox.okaeri(&["show", "app"]).prints(named);
    wait_until("the boot message", || sandbox.read("messages").contains(named));
    assert!(!is_stored(&sandbox, SECRET));
}

#[test]
fn the_watcher_says_once_that_a_new_session_could_not_come_back_and_does_not_revive_it() {
    let sandbox = Sandbox::new();
    sandbox.configure("notify.command", json!([sandbox.script("channel", "cat >>~/messages")]));
    let watcher = sandbox.watch();
    let pane = type_into_shell(&sandbox, "app", &format!("{VENDOR} claude"));
    pane.ask("apple");
    let warnings = || sandbox.read("messages").matches("would not come back").count();
    wait_until("the warning", || warnings() > 0);

    watcher.stop(Signal::TERM);
    let _watcher = sandbox.watch();
    sandbox.start("other");
    sandbox.wait_for_record("other", |record| record["launch"]["examined"] == true);
    pane.kill_agent(Signal::KILL);
    let row = sandbox.wait_for_state("app", "failed");
    assert_has(row["reason"].as_str().unwrap(), &["ANTHROPIC_AUTH_TOKEN"]);
    assert_eq!(warnings(), 1);
    assert!(!sandbox.read("messages").contains("vendor-token"));
}

#[test]
fn an_import_names_what_stayed_behind_and_finds_the_program_on_the_callers_path() {
    let (old, new) = (Sandbox::new(), Sandbox::new());
    type_into_shell(&old, "app", &format!("GH_TOKEN={SECRET} claude")).ask("apple");
    let archive = old.path("all.tar.gz").display().to_string();
    old.okaeri(&["export", "-o", &archive]).success();
    new.project("app");
    replace(&new, ".profile", ".local/bin", ".local/none");
    append(&new, ".profile", "export GH_TOKEN=another");
    new.okaeri(&["import", &archive]).success();
    let row = new.okaeri(&["restore", "--json"]).success().row("app");
    assert_has(&differences(&row), &["GH_TOKEN", "other machine"]);
    assert_eq!(variable(&new, "GH_TOKEN"), None);
    assert_remembers(&new.pane("app"));
}
