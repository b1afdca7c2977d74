//! Flags come back whole and can be changed, and a secret among them is in the private file only.

use okaeri_lab::scenes::{assert_remembers, round_trip, type_into_shell};
use okaeri_lab::{Sandbox, Value, programs};

use crate::same_session::scenes::*;

const TOKEN: &str = "ghp_Mk9Qx7Lm2Zr4Wt8Yb";
const PRIVATE_FILE: &str = "kept-variables.json";

fn mcp_config() -> String {
    format!(r#"{{"mcpServers":{{"db":{{"env":{{"TOKEN":"{TOKEN}"}}}}}}}}"#)
}

/// The names of the files in the state directory that hold a text.
fn files_with(sandbox: &Sandbox, text: &str) -> Vec<String> {
    let mut grep = sandbox.command("grep");
    let found = sandbox.run(grep.args(["-rlF", text]).current_dir(sandbox.state_directory()));
    found.stdout.lines().map(str::to_owned).collect()
}

#[test]
fn a_token_in_a_flag_comes_back_and_is_in_no_record_archive_or_output() {
    let (sandbox, other) = (Sandbox::new(), Sandbox::new());
    let config = mcp_config();
    sandbox.start_in("app", &sandbox.project("app"), &["--mcp-config", &config]).ask("apple");
    assert_back_the_same(round_trip(&sandbox));
    assert_eq!(sandbox.pane("app").agent().flags(), ["--mcp-config", &config]);

    let archive = sandbox.path("all.tar.gz").display().to_string();
    let mut shown =
        sandbox.okaeri(&["export", "-o", &archive]).success().prints("stays here").stdout;
    reboot(&sandbox);
    sandbox.switch("die", &format!("cannot parse {config}, nor use {TOKEN}"));
    let script = "okaeri restore --dry-run; okaeri restore; okaeri restore --json; okaeri show app
        okaeri show app --json; okaeri ls; okaeri check; okaeri log; tar -xzOf all.tar.gz";
    shown +=
        &sandbox.run(sandbox.command("sh").args(["-c", &format!("exec 2>&1; {script}")])).stdout;
    assert!(
        shown.contains("cannot parse …")
            && shown.contains("--mcp-config")
            && !shown.contains(TOKEN),
        "{shown}"
    );
    assert_eq!(files_with(&sandbox, TOKEN), [PRIVATE_FILE]);
    sandbox.okaeri(&["forget", "app"]).success();
    assert!(!is_stored(&sandbox, TOKEN));

    other.project("app");
    other.okaeri(&["import", &archive]).success();
    other
        .okaeri(&["restore"])
        .exits(1)
        .prints("--mcp-config may have been a secret")
        .prints("restart app -- FLAGS");
    assert!(other.launches().is_empty());
    other.okaeri(&["restart", "app", "--", "--mcp-config", &config]).success();
    assert_remembers(&other.pane("app"));
}

#[test]
fn no_secret_is_stored_for_having_the_agents_prefix_or_for_being_in_another_pane() {
    let sandbox = Sandbox::new();
    let set = format!(
        "CLAUDE_GITHUB_PAT={TOKEN} CLAUDE_SLACK_WEBHOOK=https://a.example/{TOKEN} ANTHROPIC_BEDROCK_BASE_URL=https://b.example/{TOKEN}/v1"
    );
    type_into_shell(&sandbox, "app", &format!("{set} claude")).ask("apple");
    let line =
        ["perl", "-e", r"print qq(connected\n); sleep", "scott/tigerlily", "25575", "hunter2"];
    let tmux = sandbox.tmux();
    let other = tmux.new_pane(&["split-window", "-t", "app:"], sandbox.home(), &line);
    other.wait_for_text("connected");
    tmux.run(&["select-pane", "-t", &other.id, "-T", "sqlplus scott/tigerlily"]);
    sandbox.snapshot();
    assert!(!is_stored(&sandbox, TOKEN));
    for password in ["tigerlily", "hunter2"] {
        assert_eq!(files_with(&sandbox, password), [PRIVATE_FILE]);
    }
}

#[test]
fn the_first_snapshot_cleans_what_the_last_release_stored() {
    let sandbox = Sandbox::new();
    let config = mcp_config();
    append(
        &sandbox,
        ".profile",
        &format!("export ANTHROPIC_BEDROCK_BASE_URL=https://b.example/{SECRET}"),
    );
    type_into_shell(
        &sandbox,
        "app",
        &format!("CLAUDE_GITHUB_PAT=x{SECRET} claude --mcp-config '{config}'"),
    )
    .ask("apple");
    sandbox.run(sandbox.command(programs::released_okaeri()).arg("snapshot")).success();
    assert!(files_with(&sandbox, TOKEN).len() > 1 && files_with(&sandbox, SECRET).len() > 1);

    sandbox.snapshot();
    assert_eq!(files_with(&sandbox, TOKEN), [PRIVATE_FILE]);
    assert!(!is_stored(&sandbox, SECRET));
    assert_eq!(round_trip(&sandbox).row("app")["outcome"], "resumed");
    assert_eq!(sandbox.pane("app").agent().flags(), ["--mcp-config", &config]);
    assert_has(&variable(&sandbox, "ANTHROPIC_BEDROCK_BASE_URL").unwrap(), &[SECRET]);
}

#[test]
fn a_restart_replaces_the_flags_and_keeps_the_old_ones_if_the_new_do_not_start() {
    let sandbox = Sandbox::new();
    let given = ["--model", "opus", "--dangerously-skip-permissions"];
    let pane = sandbox.start_in("app", &sandbox.project("app"), &given);
    pane.ask("apple");
    sandbox
        .okaeri(&["restart", "app", "--", "--no-such-flag"])
        .exits(1)
        .prints("okaeri restore app");
    sandbox.okaeri(&["restore", "app"]).success();
    assert_eq!(sandbox.pane("app").agent().flags(), given);

    let new = ["--model", "haiku", "--permission-mode", "plan"];
    sandbox.okaeri(&[&["restart", "app", "--"][..], &new].concat()).success();
    assert_back_the_same(round_trip(&sandbox));
    assert_eq!(sandbox.pane("app").agent().flags(), new);
    sandbox.pane("app").switch_to_mode("acceptEdits");
    sandbox.okaeri(&[&["restart", "app", "--"][..], &new].concat()).success();
    assert_eq!(sandbox.pane("app").mode(), "plan");
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn only_a_session_that_is_named_has_its_flags_replaced() {
    let (sandbox, given) = (Sandbox::new(), ["--model", "opus"]);
    sandbox.start_in("app", &sandbox.project("app"), &given).ask("apple");
    for words in [&["restart", "--", "--"][..], &["restart", "--", "--", "--model", "haiku"]] {
        sandbox.okaeri(words).exits(2).says("okaeri restart NAME -- FLAGS");
    }
    sandbox.okaeri(&["restart", "--all", "--"]).success();
    assert_eq!(sandbox.pane("app").agent().flags(), given);
}

#[test]
fn a_name_with_a_percent_sign_and_a_backslash_returns_to_its_pane_unchanged() {
    let sandbox = Sandbox::new();
    let pane = sandbox.start_in(r"100% a\b", &sandbox.project("app"), &[]);
    pane.ask("apple");
    let name = sandbox.snapshot().rows()[0]["name"].as_str().unwrap().to_owned();
    let in_tmux = sandbox.tmux().sessions();
    sandbox.okaeri(&["restart", "--all"]).success();
    assert_eq!(
        (sandbox.stored()[0]["name"].as_str(), sandbox.tmux().sessions()),
        (Some(&*name), in_tmux)
    );
    assert_remembers(&pane);
}

#[test]
fn a_session_starts_just_as_the_last_one_of_its_tmux_server_ends() {
    let sandbox = Sandbox::new();
    sandbox.project("app");
    for round in 0..12 {
        let name = format!("app{round}");
        let script = format!("sleep 0.0{round:02}; tmux kill-session -t =app{}", round - 1);
        let closer = sandbox.spawn(sandbox.command("sh").args(["-c", &script]));
        sandbox.okaeri(&["start", "app", "--name", &name]).success();
        closer.wait();
    }
}

#[test]
fn a_dialog_that_a_start_stops_at_is_named_at_once() {
    let (sandbox, _) = okaeri_lab::scenes::rebooted(["app"]);
    sandbox.configure("restore.timeout", "1h");
    for (text, name) in [
        ("WARNING: Loading development channels", "development channels"),
        ("Allow external CLAUDE.md file imports?", "external CLAUDE.md imports"),
        ("Managed settings require approval", "managed settings"),
    ] {
        sandbox.switch("dialog", text);
        sandbox.okaeri(&["restore"]).exits(1).prints(name);
        sandbox.power_cycle();
    }
}

#[test]
fn real_claude_comes_back_with_its_model_and_its_added_directories() {
    let sandbox = Sandbox::with_claude(programs::NEWEST_CLAUDE);
    append(&sandbox, ".profile", "export ANTHROPIC_MODEL=from-profile");
    let plain = type_into_shell(&sandbox, "plain", "env -u ANTHROPIC_MODEL claude");
    plain.ask("apple");
    let model_for = |name: &str, word: &str| {
        sandbox.pane(name).ask(word);
        sandbox.api().find_turn(|turn| turn.prompts.last().unwrap() == word).unwrap().model
    };
    let default = model_for("plain", "first");
    sandbox.snapshot();
    plain.clear();

    type_into_shell(&sandbox, "flag", "claude --model MiniMax-M2").ask("apple");
    let typed = type_into_shell(&sandbox, "typed", "claude");
    typed.holder();
    typed.set_model("haiku");
    let library = sandbox.project("library");
    typed.add_directory(&library);
    typed.ask("apple");
    typed.clear();
    okaeri_lab::wait_until("the /clear to be written", || {
        typed.agent().transcript().is_some_and(|path| sandbox.read(path).contains("/clear"))
    });
    for _ in 0..2 {
        sandbox.snapshot();
        sandbox.power_cycle();
        let rows = sandbox.restore().success().rows();
        assert!(rows.iter().all(|row| row["differences"] == Value::Array(Vec::new())), "{rows:?}");
    }
    assert_eq!(model_for("flag", "second"), "MiniMax-M2");
    assert_has(&model_for("typed", "third"), &["haiku"]);
    assert_eq!(model_for("plain", "fourth"), default);
    assert!(sandbox.pane("typed").has_directory(&library));
}
