//! `okaeri start`

use okaeri_lab::scenes::assert_remembers;
use okaeri_lab::{Sandbox, json, wait_until};

/// Makes a directory under HOME that agents may start in, and returns its path.
fn trusted(sandbox: &Sandbox, path: &str) -> String {
    sandbox.write(format!("{path}/.git/HEAD"), "ref: refs/heads/main\n");
    sandbox.set_trust(&sandbox.path(path), true);
    sandbox.path(path).to_str().unwrap().to_owned()
}

#[test]
fn opens_a_repository_under_a_generated_name_with_remote_control() {
    let sandbox = Sandbox::new();
    let directory = trusted(&sandbox, "git/app");
    let output = sandbox.okaeri(&["start", "app"]).success();

    let [name] = &sandbox.tmux().sessions()[..] else { panic!("not one session") };
    let suffix = name.strip_prefix("app-").unwrap();
    assert!(suffix.len() == 4 && suffix.chars().all(|digit| digit.is_ascii_hexdigit()), "{name}");
    output.prints(name);
    let agent = sandbox.pane(name).try_agent().unwrap();
    assert_eq!(agent.entry["status"], "idle");
    assert_eq!(agent.argv[1..], ["--remote-control", name]);
    assert_eq!(agent.entry["cwd"], directory);
}

#[test]
fn the_record_is_on_disk_when_it_returns() {
    let sandbox = Sandbox::new();
    sandbox.project("app");
    sandbox.switch("slow-start", "0.5");
    sandbox.okaeri(&["start", "app", "--name", "app"]).success();
    let conversation = sandbox.pane("app").try_agent().unwrap().conversation();
    assert_eq!(sandbox.stored()[0]["conversation"]["id"], conversation);

    sandbox.pane("app").ask("apple");
    sandbox.power_cycle();
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn code_is_an_alias_and_each_start_is_a_session_of_its_own() {
    let sandbox = Sandbox::new();
    sandbox.project("app");
    sandbox.okaeri(&["start", "app"]).success();
    sandbox.okaeri(&["code", "app"]).success();
    assert_eq!(sandbox.tmux().sessions().len(), 2);
    assert_eq!(sandbox.stored().len(), 2);
}

#[test]
fn takes_a_path_or_else_the_current_directory() {
    let sandbox = Sandbox::new();
    let directory = trusted(&sandbox, "elsewhere/tool");
    sandbox.okaeri(&["start", &directory, "--name", "absolute"]).success();
    sandbox.okaeri(&["start", "./elsewhere/tool", "--name", "relative"]).success();
    let mut okaeri = sandbox.command("okaeri");
    sandbox.run(okaeri.current_dir(&directory).args(["start", "--name", "here"])).success();
    for name in ["absolute", "relative", "here"] {
        assert_eq!(sandbox.pane(name).agent().entry["cwd"], directory);
    }
}

#[test]
fn looks_under_the_configured_roots() {
    let sandbox = Sandbox::new();
    let directory = trusted(&sandbox, "clients/app");
    trusted(&sandbox, "git/app");
    sandbox.configure("roots", json!(["~/clients"]));
    sandbox.okaeri(&["start", "app", "--name", "app"]).success();
    assert_eq!(sandbox.pane("app").agent().entry["cwd"], directory);
}

#[test]
fn an_ambiguous_name_lists_its_candidates_and_starts_nothing() {
    let sandbox = Sandbox::new();
    trusted(&sandbox, "git/app");
    trusted(&sandbox, "src/app");
    sandbox.okaeri(&["start", "app"]).exits(2).warns("git/app").warns("src/app");
    assert!(sandbox.launches().is_empty());
}

#[test]
fn an_unknown_repository_starts_nothing() {
    let sandbox = Sandbox::new();
    sandbox.okaeri(&["start", "nowhere"]).exits(2).warns("nowhere");
    assert!(sandbox.launches().is_empty());
    assert!(sandbox.stored().is_empty());
}

#[test]
fn arguments_come_from_the_config_and_from_after_the_dashes() {
    let sandbox = Sandbox::new();
    sandbox.project("app");
    sandbox.configure("agents.claude.args", json!(["--effort", "high"]));
    sandbox.okaeri(&["start", "app", "--name", "app", "--", "--model", "opus"]).success();
    let expected = ["--remote-control", "app", "--effort", "high", "--model", "opus"];
    assert_eq!(sandbox.pane("app").agent().flags(), expected);
}

#[test]
fn a_first_prompt_is_sent_once_and_not_again_at_boot() {
    let sandbox = Sandbox::new();
    sandbox.project("app");
    sandbox.okaeri(&["start", "app", "--name", "app", "--", "apple"]).success();
    sandbox.pane("app").wait_for_text("turns=1 seen=[apple]");
    sandbox.reboot();
    sandbox.restore().success();
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn a_taken_name_is_refused_and_its_owner_left_alone() {
    let sandbox = Sandbox::new();
    let owner = sandbox.tmux().open("app", &sandbox.project("app"), &["cat"]);
    let pid = owner.format("#{pane_pid}");
    sandbox.okaeri(&["start", "app", "--name", "app"]).exits(2).warns("app");
    assert_eq!(sandbox.pane("app").format("#{pane_pid}"), pid);
    assert!(sandbox.launches().is_empty());
}

#[test]
fn says_which_dialog_blocks_it_and_answers_none() {
    let sandbox = Sandbox::new();
    sandbox.write("git/app/.git/HEAD", "");
    let output = sandbox.okaeri(&["start", "app", "--name", "app"]).exits(1);
    output.says("blocked").says("rust").says("attach app");
    assert_eq!(sandbox.status().row("app")["state"], "blocked");
    assert!(sandbox.events("key").is_empty());

    let pane = sandbox.pane("app");
    pane.choose("Yes, I trust this folder");
    let conversation = pane.conversation();
    let row = sandbox.snapshot().row("app");
    assert_eq!(row["state"], "running");
    assert_eq!(row["conversation"], conversation);
}

#[test]
fn an_agent_that_dies_gives_its_last_words_and_is_not_restored() {
    let sandbox = Sandbox::new();
    sandbox.project("app");
    let output = sandbox.okaeri(&["start", "app", "--", "--bogus-flag"]);
    assert_ne!(output.says("unknown option '--bogus-flag'").code, 0);
    sandbox.reboot();
    assert!(sandbox.restore().success().rows().is_empty());
}

#[test]
fn an_unknown_agent_is_refused_with_the_known_ones() {
    let sandbox = Sandbox::new();
    sandbox.project("app");
    sandbox.okaeri(&["start", "app", "--agent", "hal"]).exits(2).warns("hal").warns("claude");
}

#[test]
fn attach_puts_the_terminal_in_the_new_session() {
    let sandbox = Sandbox::new();
    sandbox.project("app");
    let command = ["env", "-u", "TMUX", "okaeri", "start", "app", "--name", "app", "--attach"];
    sandbox.tmux_named("terminal").open("terminal", sandbox.home(), &command);
    wait_until("a client in the session", || {
        sandbox.tmux().try_run(&["list-clients", "-F", "#{session_name}"]).as_deref() == Ok("app")
    });
}

#[test]
fn the_server_it_starts_does_not_hold_its_output_open() {
    let sandbox = Sandbox::new();
    sandbox.project("app");
    let pipeline = "okaeri start app --name app 2>&1 | cat";
    sandbox.run(sandbox.command("sh").args(["-c", pipeline])).success().prints("app");
}
