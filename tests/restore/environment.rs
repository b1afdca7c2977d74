//! The environment that a restored agent gets, and what is stored of the one it had.

use std::collections::HashMap;
use std::fs;

use okaeri_lab::scenes::{assert_remembers, converse, rebooted, round_trip, type_into_shell};
use okaeri_lab::{Sandbox, programs};

const SECRET: &str = "made-up-secret-value";

fn add_to_profile(sandbox: &Sandbox, line: &str) {
    sandbox.write(".profile", sandbox.read(".profile") + line + "\n");
}

fn variables(sandbox: &Sandbox, name: &str) -> HashMap<String, String> {
    sandbox.pane(name).agent().environment
}

#[test]
fn a_service_restores_the_sessions_path_locale_and_terminal() {
    let sandbox = Sandbox::new();
    type_into_shell(&sandbox, "app", "PATH=$PATH:/opt/mine LC_TIME=C claude").ask("apple");
    let before = variables(&sandbox, "app");
    round_trip(&sandbox);
    let after = variables(&sandbox, "app");
    for name in ["PATH", "LANG", "LC_TIME", "TERM", "HOME"] {
        assert_eq!(after[name], before[name], "{name}");
    }
    assert_eq!(after["PWD"], sandbox.project("app").to_str().unwrap());
}

#[test]
fn a_key_comes_back_from_the_login_shell_and_is_never_stored() {
    let sandbox = Sandbox::new();
    add_to_profile(&sandbox, &format!("export ANTHROPIC_API_KEY={SECRET} GITHUB_TOKEN={SECRET}"));
    type_into_shell(&sandbox, "app", "claude").ask("apple");
    round_trip(&sandbox);
    assert_eq!(variables(&sandbox, "app")["ANTHROPIC_API_KEY"], SECRET);
    assert_eq!(variables(&sandbox, "app")["GITHUB_TOKEN"], SECRET);

    let mut grep = sandbox.command("grep");
    sandbox.run(grep.args(["-r", SECRET]).arg(sandbox.state_directory())).exits(1);
    for pid in sandbox.pids() {
        assert!(!sandbox.read(format!("/proc/{pid}/cmdline")).contains(SECRET));
    }
}

#[test]
fn a_session_that_had_no_key_or_config_directory_is_given_none() {
    let (sandbox, _) = rebooted(["app"]);
    add_to_profile(
        &sandbox,
        &format!("export ANTHROPIC_API_KEY={SECRET} CLAUDE_CONFIG_DIR=~/other"),
    );
    sandbox.restore().success();
    for name in ["ANTHROPIC_API_KEY", "CLAUDE_CONFIG_DIR"] {
        assert_eq!(variables(&sandbox, "app").get(name), None);
    }
}

#[test]
fn the_markers_of_an_enclosing_agent_or_service_are_dropped() {
    let (sandbox, _) = rebooted(["app"]);
    let markers = ["CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION", "INVOCATION_ID", "NOTIFY_SOCKET"];
    let mut okaeri = sandbox.service_command("okaeri");
    okaeri.envs(markers.map(|marker| (marker, sandbox.path("marker"))));
    sandbox.run(okaeri.arg("restore")).success();
    for marker in markers {
        assert_eq!(variables(&sandbox, "app").get(marker), None, "{marker}");
    }
}

#[test]
fn the_login_shell_is_asked_once_and_may_chatter() {
    let (sandbox, _) = rebooted(["a", "b", "c"]);
    add_to_profile(
        &sandbox,
        "echo asked >>~/logins; echo Welcome=back; export EDITOR='two\nlines'",
    );
    sandbox.restore().success();
    assert_eq!(sandbox.read("logins"), "asked\n");
    assert_eq!(variables(&sandbox, "c")["EDITOR"], "two\nlines");
    assert_eq!(variables(&sandbox, "c").get("Welcome"), None);
}

#[test]
fn a_login_shell_that_hangs_or_fails_does_not_stop_the_restore() {
    for line in ["sleep 600", "exit 3"] {
        let (sandbox, _) = rebooted(["app"]);
        add_to_profile(&sandbox, line);
        sandbox.restore().success();
        assert_remembers(&sandbox.pane("app"));
    }
}

#[test]
fn zsh_and_fish_serve_as_the_login_shell() {
    let shells = [
        ("zsh", ".zshrc", "export FROM_RC=yes"),
        ("fish", ".config/fish/config.fish", "set -x FROM_RC yes"),
    ];
    for (shell, file, line) in shells {
        let (sandbox, _) = rebooted(["app"]);
        sandbox.write(file, line);
        let mut okaeri = sandbox.service_command("okaeri");
        sandbox.run(okaeri.env("SHELL", programs::tool(shell)).arg("restore")).success();
        assert_eq!(variables(&sandbox, "app")["FROM_RC"], "yes", "{shell}");
    }
}

#[test]
fn an_upgrade_that_deletes_the_old_program_does_no_harm() {
    let sandbox = Sandbox::new();
    let [old, new] = ["versions/1", "versions/2"].map(|path| sandbox.write(path, ""));
    fs::copy(programs::stand_in(), &old).unwrap();
    sandbox.link(".local/bin/claude", &old);
    converse(&sandbox, "app");

    sandbox.link(&new, programs::stand_in());
    sandbox.link(".local/bin/claude", &new);
    fs::remove_file(old).unwrap();
    round_trip(&sandbox);
    assert_remembers(&sandbox.pane("app"));
}
