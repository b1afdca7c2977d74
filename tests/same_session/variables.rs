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
fn a_key_may_be_rotated_and_goes_only_to_the_address_that_it_was_used_with() {
    let sandbox = Sandbox::new();
    append(&sandbox, ".profile", "export ANTHROPIC_API_KEY=first");
    type_into_shell(&sandbox, "app", "claude").ask("apple");
    reboot(&sandbox);
    replace(&sandbox, ".profile", "first", "second");
    assert_back_the_same(sandbox.restore());
    assert_eq!(variable(&sandbox, "ANTHROPIC_API_KEY").unwrap(), "second");

    // An address and its key follow the shell together, and that is named.
    reboot(&sandbox);
    append(&sandbox, ".profile", "export ANTHROPIC_BASE_URL=https://one.example");
    replace(&sandbox, ".profile", "second", "third");
    assert_has(
        &differences(&sandbox.restore().row("app")),
        &["followed your shell to another ANTHROPIC_BASE_URL"],
    );
    assert_eq!(variable(&sandbox, "ANTHROPIC_API_KEY").unwrap(), "third");

    // An address alone is not taken, since the key in use is for the old one.
    reboot(&sandbox);
    replace(&sandbox, ".profile", "one.example", "two.example");
    assert_has(
        &differences(&sandbox.restore().row("app")),
        &["ANTHROPIC_BASE_URL now, which it was not given"],
    );
    assert_eq!(variable(&sandbox, "ANTHROPIC_BASE_URL").unwrap(), "https://one.example");
    assert_back_the_same(round_trip(&sandbox));

    reboot(&sandbox);
    replace(&sandbox, ".profile", "third", "fourth");
    assert_refused(&sandbox, &["ANTHROPIC_API_KEY", "another address"]);
    sandbox.okaeri(&["restart", "--fresh-env", "app"]).success();
    assert_eq!(variable(&sandbox, "ANTHROPIC_BASE_URL").unwrap(), "https://two.example");
    assert_eq!(variable(&sandbox, "ANTHROPIC_API_KEY").unwrap(), "fourth");
    assert_remembers(&sandbox.pane("app"));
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
    let named = "it had GH_TOKEN, which";
    assert_has(&findings(&sandbox), &["note | difference", named]);
    pane.begin_slow_turn();
    reboot(&sandbox);

    sandbox.service(&["restore", "--dry-run"]).success().prints(named);
    sandbox.service(&["restore"]).success().prints("resumed").prints(named);
    assert!(!sandbox.launches()[0].arguments.contains(&"go on".into()));
    for (name, value) in [
        ("MAX_THINKING_TOKENS", Some("8000")),
        ("ANTHROPIC_BEDROCK_BASE_URL", Some("https://b.example")),
        ("NODE_OPTIONS", Some("--inspect")),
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
    pane.ask("plum");
    sandbox.okaeri(&["ls"]).prints("would not come back");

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
fn that_warning_goes_at_the_next_prompt_once_its_remedy_has_been_followed() {
    let sandbox = Sandbox::new();
    let _watcher = sandbox.watch();
    let pane = type_into_shell(&sandbox, "app", &format!("{VENDOR} claude"));
    pane.ask("apple");
    sandbox.wait_for_notice("app", "at_risk");
    append(&sandbox, ".profile", &format!("export {VENDOR}"));
    pane.ask("plum");
    sandbox.wait_for_record("app", |record| record["notices"].is_null());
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
    assert_has(&row["differences"].to_string(), &["GH_TOKEN=… okaeri restart app"]);
    new.run(new.command("okaeri").env("GH_TOKEN", SECRET).args(["restart", "app"])).success();
    assert_eq!(variable(&new, "GH_TOKEN").unwrap(), SECRET);
    assert_remembers(&new.pane("app"));
}

#[test]
fn a_park_says_first_what_a_wake_will_lack_and_the_printed_remedy_brings_that_back() {
    let sandbox = Sandbox::new();
    let line = format!("RUST_LOG=debug GH_TOKEN={SECRET} ANTHROPIC_ADMIN_KEY={SECRET} claude");
    type_into_shell(&sandbox, "app", &line).ask("apple");
    sandbox
        .okaeri(&["park", "app"])
        .success()
        .warns("will differ when it is woken: it had ANTHROPIC_ADMIN_KEY, GH_TOKEN");
    sandbox.okaeri(&["wake", "app"]).success().prints("GH_TOKEN=… okaeri restart app");
    assert_eq!(variable(&sandbox, "RUST_LOG").unwrap(), "debug");
    let shown = sandbox.okaeri(&["show", "app", "--json"]).row("app")["variables"].take();
    assert_eq!(
        [&shown["RUST_LOG"], &shown["GH_TOKEN"], &shown["LANG"]],
        ["stored", "not stored", "shell"]
    );

    sandbox
        .run(sandbox.command("okaeri").env("GH_TOKEN", SECRET).args(["restart", "app"]))
        .success();
    assert_eq!(variable(&sandbox, "GH_TOKEN").unwrap(), SECRET);
}

#[test]
fn keys_for_aws_are_the_agents_own_only_on_bedrock() {
    let keys = format!("AWS_ACCESS_KEY_ID=AKIA{SECRET} AWS_SECRET_ACCESS_KEY={SECRET}");
    for switch in ["", "CLAUDE_CODE_USE_BEDROCK=1"] {
        let sandbox = Sandbox::new();
        type_into_shell(&sandbox, "app", &format!("{switch} {keys} claude")).ask("apple");
        reboot(&sandbox);
        match switch {
            "" => assert_has(
                &differences(&sandbox.restore().success().row("app")),
                &["AWS_ACCESS_KEY_ID"],
            ),
            _ => assert_refused(&sandbox, &["AWS_SECRET_ACCESS_KEY"]),
        }
    }
}

#[test]
fn a_venv_comes_back_whole_in_the_agent_in_its_shell_and_on_another_machine() {
    let (old, new) = (Sandbox::new(), Sandbox::new());
    for sandbox in [&old, &new] {
        sandbox.script("git/app/.venv/bin/tool", "echo from-the-$((6 * 7))");
    }
    let activate =
        r#"export VIRTUAL_ENV=$PWD/.venv VIRTUAL_ENV_PROMPT='(.venv) ' PATH=$PWD/.venv/bin:$PATH"#;
    type_into_shell(&old, "app", &format!("{activate}; claude")).ask("apple");
    assert_back_the_same(round_trip(&old));
    let archive = old.path("all.tar.gz").display().to_string();
    old.okaeri(&["export", "-o", &archive]).success();
    new.okaeri(&["import", &archive]).success();
    assert_back_the_same(new.okaeri(&["restore", "--json"]));
    for sandbox in [&old, &new] {
        assert_has(
            &variable(sandbox, "PATH").unwrap(),
            &[&format!("{}/git/app/.venv/bin:", sandbox.home().display())],
        );
        let pane = sandbox.pane("app");
        pane.quit();
        wait_until("the shell", || pane.format("#{pane_current_command}") == "bash");
        pane.type_line("tool");
        pane.wait_for_text("from-the-42");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_restored_agent_is_no_likelier_to_be_killed_for_memory_than_it_was() {
    let (sandbox, _) = okaeri_lab::scenes::recorded(["app"]);
    let adjustment = || sandbox.read(format!("/proc/{}/oom_score_adj", agent(&sandbox).pid));
    let before = adjustment();
    sandbox.reboot();
    let as_user_service = "echo 900 >/proc/self/oom_score_adj && exec okaeri restore";
    sandbox.run(sandbox.service_command("sh").args(["-c", as_user_service])).success();
    assert_eq!(adjustment(), before);
}

#[test]
fn the_watchers_messages_go_through_the_shells_proxy() {
    let sandbox = Sandbox::new();
    append(&sandbox, ".profile", "export https_proxy=http://proxy.example:3128");
    sandbox.configure(
        "notify.command",
        json!([sandbox.script("channel", "echo $https_proxy >~/via")]),
    );
    sandbox.start("app").ask("apple");
    reboot(&sandbox);
    let _watcher = sandbox.watch();
    wait_until("the message", || sandbox.read("via") == "http://proxy.example:3128\n");
}

#[test]
fn what_a_started_session_got_from_the_shell_and_not_from_its_caller_comes_back() {
    let sandbox = Sandbox::new();
    append(&sandbox, ".profile", "export FLAVOUR=mint");
    let directory = sandbox.project("app");
    sandbox.okaeri(&["start", directory.to_str().unwrap(), "--name", "app"]).success();
    let flavour = || sandbox.pane("app").agent().environment.get("FLAVOUR").cloned();
    assert_eq!(flavour().as_deref(), Some("mint"));
    round_trip(&sandbox);
    assert_eq!(flavour().as_deref(), Some("mint"));
}
