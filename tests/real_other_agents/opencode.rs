use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use okaeri_lab::other_agents::{Installed, OPENCODE, Shell};
use okaeri_lab::{Pane, Sandbox, Signal, is_alive};

use crate::real_other_agents::{adopt, assert_doubt_is_reported, conversation, life, pid};

fn sessions(opencode: &Installed) -> Vec<String> {
    let sandbox = opencode.sandbox;
    let mut list = sandbox.command("opencode");
    list.args(["session", "list", "--format", "json"]).current_dir(&opencode.project);
    let listed = sandbox.run(&mut list).success().json();
    listed.as_array().unwrap().iter().map(ToString::to_string).collect()
}

#[test]
fn outlives_a_reboot_a_crash_and_parking() {
    life::outlives_a_reboot_a_crash_and_parking(&OPENCODE, &["--agent", "plan"]);
}

#[test]
fn is_started_checked_rehearsed_and_moved() {
    life::is_started_checked_rehearsed_and_moved(&OPENCODE, sessions);
}

#[test]
fn is_followed_to_a_new_conversation() {
    let drift =
        life::Drift { files: ".local/share/opencode/log/*.log", from: " run=", to: " job=" };
    life::is_followed_and_kept_in_the_vault(&OPENCODE, &[], "/new", &drift);
}

#[test]
fn is_new_unprompted_and_fresh_if_lost() {
    life::is_new_unprompted_and_fresh_if_lost(&OPENCODE, &[]);
}

/// It exits with 0 either way, so only the keys tell the two apart.
#[test]
fn as_its_panes_command_it_is_held_after_sigterm_and_closed_after_ctrl_c() {
    let sandbox = Sandbox::new();
    let opencode = OPENCODE.install(&sandbox);
    let _watcher = sandbox.watch();
    let open = |name| {
        let pane = sandbox.tmux().open(name, &opencode.project, &["opencode"]);
        opencode.wait_until_ready(&pane);
        sandbox.wait_for_record(name, |record| record["run"]["holds_pane"] == true);
        opencode.ask(&pane, "apple");
        (pane, pid(&adopt(&sandbox, name)))
    };
    sandbox.kill(open("term").1, Signal::TERM);
    sandbox.wait_for_notice("term", "held");
    let (pane, pid) = open("quit");
    pane.press_until("C-c", || !is_alive(pid));
    sandbox.wait_for_record("quit", |record| record["state"] == "closed");
    assert_eq!(sandbox.status().row("term")["state"], "waiting");
}

#[test]
fn two_in_one_directory_are_told_apart_but_a_continued_one_is_in_doubt() {
    let sandbox = Sandbox::new();
    let opencode = OPENCODE.install(&sandbox);
    let [first, second] = ["first", "second"].map(|name| opencode.start(name, &[]));
    opencode.ask(&second, "banana");
    opencode.ask(&first, "apple");
    let latest = adopt(&sandbox, "first");
    assert_ne!(conversation(&latest), conversation(&adopt(&sandbox, "second")));
    sandbox.okaeri(&["stop", "first"]).success();
    opencode.start("continued", &["--continue"]);

    assert_doubt_is_reported(
        &sandbox,
        &["continued"],
        "send it a prompt",
        &[conversation(&latest).into()],
    );
    assert_eq!(opencode.ask(&sandbox.pane("second"), "cherry"), ["banana", "cherry"]);
}

/// It is restored on one session and moves to another; then the clock steps forward.
#[test]
fn auto_false_an_unprompted_switch_to_plan_and_a_step_of_the_clock_change_nothing() {
    let sandbox = Sandbox::new();
    let opencode = OPENCODE.install(&sandbox);
    let pane = opencode.start("app", &["--auto", "false"]);
    opencode.ask(&pane, "apple");
    opencode.press_for(&pane, "Tab", "Plan · mock mock");
    let first = adopt(&sandbox, "app");

    sandbox.power_cycle();
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
    let pane = sandbox.pane("app");
    assert_eq!(opencode.try_shell(&pane, "banana"), Shell::Asked);
    pane.wait_for_text("Plan · mock mock");

    opencode.start_over(&pane, "/new", "RUNbanana");
    opencode.ask(&pane, "cherry");
    let second = adopt(&sandbox, "app");
    assert_ne!(conversation(&second), conversation(&first));
    life::step_the_clock_an_hour(&sandbox, ".local/share/opencode/log/*.log");
    assert_eq!(conversation(&adopt(&sandbox, "app")), conversation(&second));
}

#[test]
fn is_not_started_without_its_password_its_restrictions_or_its_key() {
    const PASSWORD: (&str, &str) = ("OPENCODE_SERVER_PASSWORD", "made-up-password");
    const NO_SHELL: (&str, &str) = ("OPENCODE_CONFIG_CONTENT", r#"{"permission":{"bash":"deny"}}"#);
    const KEY: (&str, &str) = ("VENDOR", "made-up-key-of-the-session");
    let sandbox = Sandbox::new();
    let opencode = OPENCODE.install(&sandbox);
    let config = ".config/opencode/opencode.json";
    sandbox.write(config, sandbox.read(config).replace("made-up", "{env:VENDOR}"));
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let assert_is_guarded = |pane: &Pane, word| {
        opencode.ask(pane, word);
        assert!(!opencode.last_turn().offers_shell);
        assert_eq!(opencode.last_turn().key, KEY.1);
        let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
        server.write_all(b"GET /session HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        let status = BufReader::new(server).lines().next().unwrap().unwrap();
        assert!(status.contains(" 401 "), "{status}");
    };
    let pane =
        opencode.start_with("app", &[PASSWORD, NO_SHELL, KEY], &["--port", &port.to_string()]);
    assert_is_guarded(&pane, "apple");
    adopt(&sandbox, "app");
    sandbox.okaeri_in_login(&["check"]).exits(1).prints(PASSWORD.0).prints(NO_SHELL.0);

    let refuses_without = |name| {
        let row = sandbox.service(&["restore", "app", "--json"]).exits(1).row("app");
        assert_eq!(row["outcome"], "failed");
        assert!(row["reason"].as_str().unwrap().contains(name), "{row}");
        assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
    };
    let export = |(name, value)| {
        sandbox.write(".profile", sandbox.read(".profile") + &format!("export {name}='{value}'\n"));
    };
    sandbox.power_cycle();
    refuses_without(PASSWORD.0);
    export(PASSWORD);
    refuses_without(NO_SHELL.0);
    export(NO_SHELL);
    refuses_without(KEY.0);
    export(KEY);
    let row = sandbox.service(&["restore", "app", "--json"]).success().row("app");
    assert_is_guarded(&sandbox.pane_of(&row), "banana");
}

#[test]
fn a_session_that_was_left_with_new_does_not_come_back() {
    let sandbox = Sandbox::new();
    let opencode = OPENCODE.install(&sandbox);
    let pane = opencode.start("app", &[]);
    opencode.ask(&pane, "apple");
    adopt(&sandbox, "app");
    opencode.start_over(&pane, "/new", "apple");
    super::snapshot_until(&sandbox, "app", |row| row["conversation"].is_null());
    sandbox.snapshot();
    sandbox.power_cycle();
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "new");
    assert_eq!(opencode.ask(&sandbox.pane("app"), "banana"), ["banana"]);
}
