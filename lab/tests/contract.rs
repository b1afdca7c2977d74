//! What okaeri relies on in Claude Code. Each test runs against the stand-in and two real
//! releases, so the stand-in cannot drift from what it stands for.

use std::fs;

use okaeri_lab::programs::{NEWEST_CLAUDE, OLDER_CLAUDE};
use okaeri_lab::{Output, Pane, Sandbox, Signal, Value, is_alive, wait_for, wait_until};

macro_rules! contract {
    ($($test:ident),* $(,)?) => {
        mod stand_in {
            $(#[test] fn $test() { super::$test(&super::Sandbox::new()) })*
        }
        mod real_claude_newest {
            $(#[test] fn $test() { super::$test(&super::Sandbox::with_claude(super::NEWEST_CLAUDE)) })*
        }
        mod real_claude_older {
            $(#[test] fn $test() { super::$test(&super::Sandbox::with_claude(super::OLDER_CLAUDE)) })*
        }
    };
}

contract![
    the_registry_ties_a_process_to_its_conversation,
    a_conversation_resumes_under_its_id_and_forks_under_another,
    only_sigkill_leaves_the_registry_file,
    a_missing_or_metadata_only_transcript_does_not_resume,
    bad_arguments_fail_with_their_own_words,
    commands_change_the_registry_and_exit_is_in_the_history,
    an_untrusted_directory_blocks_without_registering,
    a_deleted_transcript_returns_with_the_new_turns_only,
    a_turn_is_busy_and_background_work_is_shell,
    print_mode_registers_with_another_entrypoint,
    the_config_directory_can_be_moved,
    a_prompt_among_the_arguments_is_in_the_history,
];

const UNKNOWN_ID: &str = "11111111-2222-4333-8444-555555555555";

/// Starts a session, gives it the turn `apple`, and shuts the machine down.
fn finished_conversation(sandbox: &Sandbox) -> String {
    let pane = sandbox.start("app");
    pane.ask("apple");
    let conversation = pane.conversation();
    sandbox.reboot();
    conversation
}

fn resume<'a>(sandbox: &'a Sandbox, conversation: &str) -> Pane<'a> {
    sandbox.start_in("resumed", &sandbox.project("app"), &["--resume", conversation])
}

/// Runs `claude` on a terminal until it ends; what it showed there is its `stdout`.
fn run_to_its_end(sandbox: &Sandbox, arguments: &[&str]) -> Output {
    let shell = ["sh", "-c", r#"claude "$@"; echo "code=$?"; read -r _"#, "sh"];
    let name = format!("run-{}", sandbox.tmux().sessions().len());
    let pane = sandbox.tmux().open(&name, &sandbox.project("app"), &[&shell, arguments].concat());
    let code = wait_for("the exit code", || pane.screen().rsplit_once("code=")?.1.parse().ok());
    Output { code, stdout: pane.screen(), stderr: String::new() }
}

fn the_registry_ties_a_process_to_its_conversation(sandbox: &Sandbox) {
    let cwd = sandbox.project("a.b 日本");
    let pane = sandbox.start_in("app", &cwd, &["--remote-control", "app"]);
    let agent = pane.wait_for_status("idle");
    let entry = &agent.entry;
    let stat = fs::read_to_string(format!("/proc/{}/stat", agent.pid)).unwrap();
    assert_eq!(entry["pid"], agent.pid);
    assert_eq!(entry["procStart"], stat.split(' ').nth(21).unwrap());
    assert_eq!(entry["cwd"], cwd.to_str().unwrap());
    assert_eq!(entry["kind"], "interactive");
    assert_eq!(entry["entrypoint"], "cli");
    assert_eq!(entry["nameSource"], "derived");
    assert_eq!(entry["tmux"], pane.format("app:#{window_id}.#{pane_id}"));
    assert_eq!(entry["promptedAt"], Value::Null);
    assert_eq!(agent.argv, ["claude", "--remote-control", "app"]);
    assert_eq!(agent.transcript(), None);

    let version = entry["version"].as_str().unwrap();
    let printed = sandbox.run(sandbox.command("claude").arg("--version")).success();
    assert_eq!(printed.stdout, format!("{version} (Claude Code)\n"));
    let login = sandbox.run(sandbox.command("claude").args(["auth", "status"])).success();
    assert_eq!(login.json()["loggedIn"], true);

    assert_eq!(pane.ask("apple"), "turns=1 seen=[apple]");
    assert_eq!(pane.agent().entry["promptedAt"].is_number(), version != OLDER_CLAUDE);
    let transcript = agent.transcript().unwrap();
    assert!(transcript.parent().unwrap().to_str().unwrap().ends_with("-home-git-a-b---"));
}

fn a_conversation_resumes_under_its_id_and_forks_under_another(sandbox: &Sandbox) {
    let conversation = finished_conversation(sandbox);
    let before = sandbox.read(sandbox.transcript(&conversation));
    let arguments = ["--resume", &conversation, "--fork-session"];
    let fork = sandbox.start_in("fork", &sandbox.project("app"), &arguments);
    assert_ne!(fork.conversation(), conversation);
    assert_eq!(fork.ask("cherry"), "turns=2 seen=[apple|cherry]");
    assert_eq!(sandbox.read(sandbox.transcript(&conversation)), before);

    sandbox.write(sandbox.transcript(&conversation), before + r#"{"type":"user","mess"#);
    let pane = resume(sandbox, &conversation);
    assert_eq!(pane.conversation(), conversation);
    assert_eq!(pane.ask("banana"), "turns=2 seen=[apple|banana]");
}

fn only_sigkill_leaves_the_registry_file(sandbox: &Sandbox) {
    sandbox.tmux().open("keeps-the-server", sandbox.home(), &[]);
    for signal in [Signal::TERM, Signal::HUP, Signal::INT, Signal::KILL] {
        let agent = sandbox.start(&format!("signal-{}", signal.as_raw())).agent();
        sandbox.kill(agent.pid, signal);
        assert_eq!(agent.registry_file.exists(), signal == Signal::KILL, "after {signal:?}");
    }
    let agent = sandbox.start("app").agent();
    sandbox.tmux().run(&["kill-session", "-t", "=app:"]);
    wait_until("the agent to end", || !is_alive(agent.pid));
    assert!(!agent.registry_file.exists());
}

fn a_missing_or_metadata_only_transcript_does_not_resume(sandbox: &Sandbox) {
    let stub = finished_conversation(sandbox);
    sandbox.reduce_to_stub(&stub);
    for id in [UNKNOWN_ID, &stub] {
        let words = format!("No conversation found with session ID: {id}");
        run_to_its_end(sandbox, &["--resume", id]).exits(1).prints(&words);
    }
}

fn bad_arguments_fail_with_their_own_words(sandbox: &Sandbox) {
    let id = finished_conversation(sandbox);
    let cases: [(&[&str], &str); 5] = [
        (&["--bogus-flag"], "error: unknown option '--bogus-flag'"),
        (&["--settings", "gone.json"], "Error: Settings file not found: "),
        (&["--mcp-config", "gone.json"], "MCP config file not found: "),
        (&["--session-id", &id], "is already in use."),
        (&["--session-id", UNKNOWN_ID, "--resume", &id], "--fork-session"),
    ];
    for (arguments, words) in cases {
        run_to_its_end(sandbox, arguments).exits(1).prints(words);
    }
}

fn commands_change_the_registry_and_exit_is_in_the_history(sandbox: &Sandbox) {
    let inner = sandbox.project("app/inner");
    let pane = sandbox.start("app");
    pane.ask("apple");
    let first = pane.conversation();

    pane.type_line("/rename 新しい name");
    let agent = pane.wait_for_agent("to be renamed", |agent| agent.entry["name"] == "新しい name");
    assert_eq!(agent.entry["nameSource"], "user");

    pane.type_line("/cd inner");
    pane.wait_for_agent("to move", |agent| agent.entry["cwd"] == inner.to_str().unwrap());
    pane.wait_for_text("Moved to");
    assert!(sandbox.transcript(&first).to_str().unwrap().contains("-app-inner/"));

    let second = pane.clear();
    assert_eq!(pane.ask("banana"), "turns=1 seen=[banana]");
    assert_eq!(pane.agent().pid, agent.pid);

    pane.quit();
    let history = sandbox.read(".claude/history.jsonl");
    let last: Value = serde_json::from_str(history.lines().last().unwrap()).unwrap();
    assert_eq!(last["display"].as_str().unwrap().trim(), "/exit");
    assert_eq!(last["sessionId"], second);
    assert!(last["timestamp"].as_u64() > agent.entry["startedAt"].as_u64());
    assert!(!agent.registry_file.exists());
}

fn an_untrusted_directory_blocks_without_registering(sandbox: &Sandbox) {
    let stranger = sandbox.write("stranger/file", "");
    let pane = sandbox.tmux().open("app", stranger.parent().unwrap(), &["claude"]);
    pane.wait_for_text("Yes, I trust this folder");
    assert!(pane.screen().contains("No, exit"));
    assert!(pane.try_agent().is_none());
}

fn a_deleted_transcript_returns_with_the_new_turns_only(sandbox: &Sandbox) {
    let pane = sandbox.start("app");
    pane.ask("apple");
    let conversation = pane.conversation();
    let transcript = sandbox.transcript(&conversation);
    let swept = sandbox.path("swept.jsonl");
    fs::rename(&transcript, &swept).unwrap();
    assert_eq!(pane.ask("banana"), "turns=2 seen=[apple|banana]");
    sandbox.reboot();
    let joined = sandbox.read(swept) + &sandbox.read(&transcript);

    assert_eq!(resume(sandbox, &conversation).ask("cherry"), "turns=2 seen=[banana|cherry]");
    sandbox.reboot();
    sandbox.write(transcript, joined);
    assert_eq!(resume(sandbox, &conversation).ask("date"), "turns=3 seen=[apple|banana|date]");
}

fn a_turn_is_busy_and_background_work_is_shell(sandbox: &Sandbox) {
    let cwd = sandbox.project("app");
    let arguments = ["--permission-mode", "dontAsk", "--allowedTools", "Bash"];
    let pane = sandbox.start_in("app", &cwd, &arguments);
    pane.begin_slow_turn();
    sandbox.release_turns();
    pane.wait_for_status("idle");

    pane.ask(r#"TOOL Bash {"command": "printenv CLAUDECODE > marker"}"#);
    assert_eq!(sandbox.read(cwd.join("marker")), "1\n");
    pane.ask(r#"TOOL Bash {"command": "tail -f marker", "run_in_background": true}"#);
    pane.wait_for_status("shell");
}

fn print_mode_registers_with_another_entrypoint(sandbox: &Sandbox) {
    let mut claude = sandbox.command("claude");
    let job = sandbox.spawn(claude.current_dir(sandbox.project("app")).args(["-p", "SLOW"]));
    let agent = wait_for("the registry file", || sandbox.agents().pop());
    assert_eq!(agent.entry["kind"], "interactive");
    assert_eq!(agent.entry["entrypoint"], "sdk-cli");
    sandbox.release_turns();
    job.wait().success().prints("turns=1 seen=[SLOW]");
}

fn the_config_directory_can_be_moved(sandbox: &Sandbox) {
    let moved = sandbox.path("elsewhere");
    sandbox.configure_claude(Some(&moved));
    let variable = format!("CLAUDE_CONFIG_DIR={}", moved.display());
    let pane = sandbox.tmux().open("app", &sandbox.project("app"), &["env", &variable, "claude"]);
    pane.ask("apple");
    assert!(pane.agent().transcript().unwrap().starts_with(&moved));
    assert!(!sandbox.path(".claude/sessions").exists());
}

fn a_prompt_among_the_arguments_is_in_the_history(sandbox: &Sandbox) {
    let pane = sandbox.start_in("app", &sandbox.project("app"), &["--verbose", "apple"]);
    pane.wait_for_text("turns=1 seen=[apple]");
    pane.ask("banana");
    pane.quit();
    let history = sandbox.read(".claude/history.jsonl");
    let first: Value = serde_json::from_str(history.lines().next().unwrap()).unwrap();
    assert_eq!(first["display"], "apple");
}
