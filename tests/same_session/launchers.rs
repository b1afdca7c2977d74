//! What started an agent is run again, or named.

use okaeri_lab::scenes::{assert_remembers, round_trip, type_into_shell};
use okaeri_lab::{Sandbox, json};

use crate::same_session::scenes::*;

/// Like `op run --`: puts the key in the place of a reference to it, and waits for the command.
const SECRET_MANAGER: &str = r#"shift 2
[ "$ANTHROPIC_API_KEY" = op://key ] && [ -e ~/unlocked ] && export ANTHROPIC_API_KEY=$(cat ~/unlocked) || unset ANTHROPIC_API_KEY
"$@"; exit"#;

const ROUTER: &str = r#"echo "$*" >>~/router-runs; shift
export ANTHROPIC_BASE_URL=http://127.0.0.1:9
claude --verbose "$@"; exit"#;

#[test]
fn a_parent_whose_command_line_ends_in_the_agents_is_run_again() {
    let sandbox = Sandbox::new();
    sandbox.script(".local/bin/op", SECRET_MANAGER);
    sandbox.write("unlocked", SECRET);
    append(&sandbox, ".profile", "export ANTHROPIC_API_KEY=op://key");
    type_into_shell(&sandbox, "app", "op run -- claude --effort high").ask("apple");
    assert_eq!(findings(&sandbox), "");
    for _ in 0..2 {
        assert_back_the_same(round_trip(&sandbox));
        assert_eq!(variable(&sandbox, "ANTHROPIC_API_KEY").unwrap(), SECRET);
    }
    assert_eq!(sandbox.pane("app").agent().flags(), ["--effort", "high"]);
    assert!(!is_stored(&sandbox, SECRET));

    reboot(&sandbox);
    std::fs::remove_file(sandbox.path("unlocked")).unwrap();
    sandbox.restore().exits(1).says("ANTHROPIC_API_KEY, which op did not set again");
    assert!(sandbox.agents().is_empty());
}

#[test]
fn a_script_that_serves_the_address_is_run_again_only_if_the_config_lists_it() {
    let sandbox = Sandbox::new();
    sandbox.script(".local/bin/ccr", ROUTER);
    type_into_shell(&sandbox, "app", "ccr code --effort high").ask("apple");
    let fix = r#"launchers = ["ccr"]"#;
    assert_has(&findings(&sandbox), &["problem | difference", "127.0.0.1:9", fix]);
    reboot(&sandbox);
    assert_refused(&sandbox, &["started by ccr", fix]);
    assert_eq!(sandbox.read("router-runs").lines().count(), 1);

    sandbox.configure("launchers", json!(["ccr"]));
    let row = sandbox.restore().success().row("app");
    // This router only pretends.
    assert_has(&differences(&row), &["nothing listens on port 9"]);
    assert_eq!(sandbox.pane("app").agent().flags(), ["--verbose", "--effort", "high"]);
    assert!(sandbox.read("router-runs").lines().any(|run| run.starts_with("code --effort high")));
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn any_other_script_is_named_once_and_a_command_string_is_not() {
    let sandbox = Sandbox::new();
    sandbox.script(".local/bin/work", r#"echo ran >>~/runs; PLACE=work claude "$@"; exit"#);
    type_into_shell(&sandbox, "app", "sh -c 'work; exit'").ask("apple");
    let row = round_trip(&sandbox).row("app");
    assert_eq!(differences(&row), "it was started by work, which is not run again");
    assert_back_the_same(round_trip(&sandbox));
    assert_eq!(sandbox.read("runs"), "ran\n");
}

#[test]
fn a_file_that_a_boot_deletes_is_foreseen() {
    let sandbox = Sandbox::new();
    let script = r#"file=$(mktemp); echo {} >"$file"; claude --settings "$file" "$@"; exit"#;
    sandbox.script(".local/bin/tuned", script);
    type_into_shell(&sandbox, "app", "tuned").ask("apple");
    assert_has(&findings(&sandbox), &["problem | file", r#"launchers = ["tuned"]"#]);
    sandbox.configure("launchers", json!(["tuned"]));
    assert_eq!(findings(&sandbox), "");
    assert_back_the_same(round_trip(&sandbox));
}

#[test]
fn a_key_among_the_words_of_bwrap_is_given_again_and_not_stored() {
    let sandbox = Sandbox::new();
    append(&sandbox, ".profile", &format!("export ANTHROPIC_API_KEY={SECRET}"));
    let bwrap = r#"bwrap --dev-bind / / --setenv ANTHROPIC_API_KEY "$ANTHROPIC_API_KEY""#;
    type_into_shell(&sandbox, "app", &format!("{bwrap} --setenv COLOUR blue claude")).ask("apple");
    assert_back_the_same(round_trip(&sandbox));
    assert_eq!(variable(&sandbox, "ANTHROPIC_API_KEY").unwrap(), SECRET);
    assert_eq!(variable(&sandbox, "COLOUR").unwrap(), "blue");
    assert!(!is_stored(&sandbox, SECRET));
    sandbox.okaeri(&["show", "app"]).prints(r#"ANTHROPIC_API_KEY "$ANTHROPIC_API_KEY" --setenv"#);
}

#[test]
fn a_launcher_with_a_secret_of_its_own_is_only_named() {
    let sandbox = Sandbox::new();
    sandbox.script(".local/bin/doppler", r#"shift 2; DOPPLER_CONFIG=dev "$@"; exit"#);
    type_into_shell(&sandbox, "app", &format!("doppler --token {SECRET} claude")).ask("apple");
    assert_has(&differences(&round_trip(&sandbox).row("app")), &["started by doppler"]);
    assert!(!is_stored(&sandbox, SECRET));
}

#[test]
fn a_task_with_the_agents_name_is_not_taken_for_a_wrapper() {
    let sandbox = Sandbox::new();
    sandbox.script(".local/bin/just", "echo ran >>~/runs; TASK=one claude; exit");
    type_into_shell(&sandbox, "app", "just claude").ask("apple");
    assert_has(&differences(&round_trip(&sandbox).row("app")), &["started by just"]);
    assert_eq!(sandbox.read("runs"), "ran\n");
}

#[test]
fn a_wrapper_that_gives_the_agent_nothing_is_no_difference() {
    let sandbox = Sandbox::new();
    sandbox
        .script(".local/bin/cc", r#"tmux rename-window work; VIM_TERMINAL=900 claude "$@"; exit"#);
    type_into_shell(&sandbox, "app", "cc").ask("apple");
    assert_back_the_same(round_trip(&sandbox));
}
