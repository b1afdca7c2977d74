//! `okaeri snapshot`: what it adopts and what it leaves out.

use std::fs;
use std::os::unix::fs::MetadataExt;

use okaeri_lab::scenes::{
    assert_remembers, column, converse, rebooted, recorded, round_trip, type_into_shell,
};
use okaeri_lab::{Sandbox, Signal, json, programs, wait_for, wait_until};

#[test]
fn records_name_directory_and_conversation() {
    let sandbox = Sandbox::new();
    let conversation = converse(&sandbox, "app");
    let row = sandbox.snapshot().row("app");
    assert_eq!(row["cwd"], sandbox.project("app").to_str().unwrap());
    assert_eq!(row["agent"], "claude");
    assert_eq!(row["conversation"], conversation);
    assert_eq!(row["previous_conversations"], json!([]));
    assert_eq!(row["state"], "running");
}

#[test]
fn takes_the_arguments_of_the_agent_and_not_of_its_wrapper_or_children() {
    let sandbox = Sandbox::new();
    sandbox.script(".local/bin/wrapper", "claude --effort high\necho done");
    let pane = type_into_shell(&sandbox, "app", "wrapper --of-the-wrapper");
    pane.ask(r#"TOOL Bash {"command": "sleep 600", "run_in_background": true}"#);
    assert_eq!(round_trip(&sandbox).row("app")["outcome"], "resumed");
    assert_eq!(sandbox.pane("app").agent().flags(), ["--effort", "high"]);
}

#[test]
fn adopts_an_agent_behind_node() {
    let sandbox = Sandbox::new();
    let launcher = "require('child_process').spawnSync('claude', process.argv.slice(2), \
                    {stdio: 'inherit'})";
    let launcher = sandbox.write("launcher.js", launcher);
    let command = ["node", launcher.to_str().unwrap(), "--effort", "high"];
    sandbox.tmux().open("app", &sandbox.project("app"), &command).ask("apple");
    round_trip(&sandbox);
    assert_eq!(sandbox.pane("app").agent().flags(), ["--effort", "high"]);
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn tells_apart_several_in_one_directory() {
    let sandbox = Sandbox::new();
    let names = ["one", "two", "three"];
    for name in names {
        sandbox.start_in(name, &sandbox.project("app"), &[]).ask(name);
    }
    round_trip(&sandbox);
    for name in names {
        assert_eq!(sandbox.pane(name).ask("again"), format!("turns=2 seen=[{name}|again]"));
    }
}

#[test]
fn keeps_several_in_one_tmux_session_together() {
    let sandbox = Sandbox::new();
    sandbox.start("app").ask("app");
    for how in ["split-window", "new-window"] {
        sandbox.tmux().new_pane(&[how, "-t", "=app:"], &sandbox.project(how), &["claude"]).ask(how);
    }
    let restored = round_trip(&sandbox);
    assert_eq!(column(&restored, "outcome"), ["resumed"; 3]);
    assert_eq!(sandbox.tmux().sessions(), ["app"]);
    for row in sandbox.status().rows() {
        let first = row["cwd"].as_str().unwrap().rsplit('/').next().unwrap();
        assert_eq!(sandbox.pane_of(&row).ask("again"), format!("turns=2 seen=[{first}|again]"));
    }
}

#[test]
fn a_pane_that_two_grouped_sessions_show_is_one_record() {
    let sandbox = Sandbox::new();
    converse(&sandbox, "app");
    sandbox.tmux().run(&["new-session", "-d", "-s", "view", "-t", "=app:"]);
    assert_eq!(column(&sandbox.snapshot(), "name"), ["app"]);
}

#[test]
fn follows_claude_config_dir() {
    let sandbox = Sandbox::new();
    let config = sandbox.path("work-account");
    sandbox.configure_claude(Some(&config));
    type_into_shell(&sandbox, "work", "CLAUDE_CONFIG_DIR=~/work-account claude").ask("apple");
    converse(&sandbox, "private");
    round_trip(&sandbox);
    assert_eq!(sandbox.pane("work").agent().config_directory, config);
    assert!(!sandbox.pane("private").agent().environment.contains_key("CLAUDE_CONFIG_DIR"));
    assert_remembers(&sandbox.pane("work"));
}

#[test]
fn finds_every_socket_and_restores_to_it() {
    let sandbox = Sandbox::new();
    let servers = [sandbox.tmux(), sandbox.tmux_named("other"), sandbox.tmux_at("sockets/a,b")];
    for (server, prompt) in servers.iter().zip(["one", "two", "three"]) {
        server.open("app", &sandbox.project("app"), &["claude"]).ask(prompt);
    }
    assert_eq!(column(&round_trip(&sandbox), "name"), ["app"; 3]);
    for (server, prompt) in servers.iter().zip(["one", "two", "three"]) {
        assert_eq!(server.pane("app").ask("again"), format!("turns=2 seen=[{prompt}|again]"));
    }
}

#[test]
fn takes_the_present_name_and_not_the_one_in_the_registry() {
    let (sandbox, _) = recorded(["before"]);
    let id = sandbox.status().row("before")["id"].clone();
    sandbox.tmux().run(&["rename-session", "-t", "=before:", "after"]);
    assert_eq!(round_trip(&sandbox).row("after")["id"], id);
    assert_eq!(sandbox.tmux().sessions(), ["after"]);
}

#[test]
fn leaves_out_print_mode() {
    let sandbox = Sandbox::new();
    let pane = sandbox.tmux().open("job", &sandbox.project("job"), &["claude", "-p", "SLOW"]);
    pane.wait_for_status("busy");
    converse(&sandbox, "app");
    assert_eq!(column(&sandbox.snapshot(), "name"), ["app"]);
}

#[test]
fn leaves_out_an_agent_that_is_another_agents_child() {
    let sandbox = Sandbox::new();
    let parent = sandbox.start("app");
    parent.ask(r#"TOOL Bash {"command": "sleep 600 | claude", "run_in_background": true}"#);
    wait_until("the child to register", || sandbox.agents().len() == 2);
    assert_eq!(column(&sandbox.snapshot(), "conversation"), [parent.conversation()]);
}

#[test]
fn takes_a_background_worker_for_no_agent_of_its_pane() {
    let sandbox = Sandbox::new();
    sandbox.tmux().open("job", &sandbox.project("job"), &["claude", "--bg"]).agent();
    let row = sandbox.snapshot().row("job");
    assert!(row["background"] == true && row["pane"].is_null(), "{row}");
}

#[test]
fn leaves_out_an_agent_with_no_terminal() {
    let sandbox = Sandbox::new();
    let mut shell = sandbox.command("sh");
    let _job =
        sandbox.spawn(shell.current_dir(sandbox.project("x")).args(["-c", "sleep 600 | claude"]));
    wait_for("the agent to register", || sandbox.agents().pop());
    converse(&sandbox, "app");
    assert_eq!(column(&sandbox.snapshot(), "name"), ["app"]);
}

#[test]
fn leaves_out_a_stale_registry_file_whose_pid_is_in_use_again() {
    let sandbox = Sandbox::new();
    let bystander = sandbox.tmux().open("bystander", sandbox.home(), &["cat"]);
    let pid: u32 = bystander.format("#{pane_pid}").parse().unwrap();
    let mut entry = sandbox.start("app").agent().entry;
    entry["pid"] = pid.into();
    entry["procStart"] = "1".into();
    entry["sessionId"] = "11111111-2222-4333-8444-555555555555".into();
    entry["tmux"] = bystander.format("bystander:#{window_id}.#{pane_id}").into();
    sandbox.write(format!(".claude/sessions/{pid}.json"), entry.to_string());
    let rows = sandbox.snapshot().rows();
    let running: Vec<_> = rows.iter().filter(|row| row["state"] == "running").collect();
    assert_eq!(running.len(), 1, "{rows:?}");
    assert_eq!(running[0]["name"], "app");
}

#[test]
fn leaves_out_the_servers_of_another_home() {
    let (mine, theirs) = (Sandbox::new(), Sandbox::new());
    converse(&mine, "mine");
    converse(&theirs, "theirs");
    assert_eq!(column(&mine.snapshot(), "name"), ["mine"]);
}

#[test]
fn one_that_sees_nothing_erases_nothing() {
    let (sandbox, _) = rebooted(["app", "blog"]);
    for _ in 0..3 {
        sandbox.okaeri(&["snapshot"]);
        sandbox.reboot();
    }
    assert_eq!(column(&sandbox.restore().success(), "outcome"), ["resumed"; 2]);
}

#[test]
fn one_that_finds_no_change_writes_nothing() {
    let (sandbox, _) = recorded(["app"]);
    let inode = || fs::metadata(sandbox.records_file()).unwrap().ino();
    // The link keeps the number from being given to the next file.
    fs::hard_link(sandbox.records_file(), sandbox.path("first")).unwrap();
    let before = inode();
    sandbox.snapshot();
    assert_eq!(inode(), before);
}

#[test]
fn a_dead_pane_that_remains_is_not_running() {
    let (sandbox, _) = recorded(["app"]);
    sandbox.tmux().run(&["set-option", "-g", "remain-on-exit", "on"]);
    sandbox.pane("app").kill_agent(Signal::KILL);
    assert_eq!(sandbox.status().row("app")["state"], "waiting");
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
    assert_remembers(&sandbox.pane_of(&sandbox.status().row("app")));
}

#[test]
fn reads_the_screens_that_have_changed_in_one_run_of_tmux() {
    let modes = [("a", "plan"), ("b", "acceptEdits"), ("c", "default")];
    let (sandbox, _) = recorded(modes.map(|(name, _)| name));
    for (name, mode) in modes {
        sandbox.pane(name).next_mode();
        sandbox.pane(name).switch_to_mode(mode);
    }
    let (log, tmux) = (sandbox.path("tmux.log"), programs::tmux());
    sandbox.shim("tmux", &format!("echo \"$*\" >>{log:?}; exec {tmux:?} \"$@\""));
    sandbox.snapshot();
    let runs = sandbox.read(log);
    assert!(runs.contains("list-panes") && !runs.contains("capture-pane"), "{runs}");

    sandbox.power_cycle();
    sandbox.restore().success();
    for (name, mode) in modes {
        assert_eq!(sandbox.pane(name).mode(), mode, "{name}");
    }
}
