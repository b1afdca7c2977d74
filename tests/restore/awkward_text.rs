//! Names, paths and arguments that mean something to tmux, a shell or systemd.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use okaeri_lab::Sandbox;
use okaeri_lab::scenes::{assert_remembers, column, converse, round_trip};

const TEXTS: [&str; 16] = [
    "two words",
    "tab\there",
    "line\nbreak",
    "it's",
    "say \"hi\"",
    "C#Sharp",
    "#{pid}",
    "#(touch marker)",
    "ends;",
    ";",
    "100%",
    "$HOME",
    "back\\slash",
    "a*",
    "日本語🙂",
    "`id`",
];

#[test]
fn directories_come_back_exactly() {
    let sandbox = Sandbox::new();
    for (index, text) in TEXTS.iter().enumerate() {
        sandbox.start_in(&format!("s{index}"), &sandbox.project(text), &[]).ask("apple");
    }
    assert_eq!(column(&round_trip(&sandbox), "outcome"), ["resumed"; TEXTS.len()]);
    for (index, text) in TEXTS.iter().enumerate() {
        assert_eq!(sandbox.pane(&format!("s{index}")).agent().cwd, sandbox.project(text));
    }
    assert_eq!(sandbox.run(sandbox.command("find").args([".", "-name", "marker"])).stdout, "");
}

#[test]
fn arguments_come_back_exactly() {
    let sandbox = Sandbox::new();
    let arguments = [&["--disallowedTools", ""], &TEXTS[..]].concat();
    sandbox.start_in("app", &sandbox.project("app"), &arguments).ask("apple");
    round_trip(&sandbox);
    assert_eq!(sandbox.pane("app").agent().flags(), arguments);
}

#[test]
fn an_argument_longer_than_tmux_accepts_comes_back() {
    let sandbox = Sandbox::new();
    sandbox.project("app");
    let long = "x".repeat(100_000);
    sandbox.okaeri(&["start", "app", "--name", "app", "--", "--system-prompt", &long]).success();
    sandbox.pane("app").ask("apple");
    round_trip(&sandbox);
    assert_eq!(sandbox.pane("app").agent().flags().last(), Some(&long));
}

#[test]
fn session_names_stay_the_same_boot_after_boot() {
    let sandbox = Sandbox::new();
    for name in TEXTS.iter().chain(&["0", "$1", "@1", "%1", "=x", "-x"]) {
        sandbox.start_in(name, &sandbox.project("app"), &[]).ask("apple");
    }
    let before = sandbox.tmux().sessions();
    for _ in 0..2 {
        assert_eq!(column(&round_trip(&sandbox), "outcome"), vec!["resumed"; before.len()]);
        assert_eq!(sandbox.tmux().sessions(), before);
    }
}

#[test]
fn start_and_stop_take_such_names() {
    let sandbox = Sandbox::new();
    sandbox.project("app");
    converse(&sandbox, "bystander");
    for name in TEXTS {
        sandbox.okaeri(&["start", "app", "--name", name]).success();
        let row = sandbox.status().row(name);
        assert_eq!(sandbox.pane_of(&row).agent().flags(), ["--remote-control", name]);
        sandbox.okaeri(&["stop", name]).success();
    }
    assert_eq!(sandbox.tmux().sessions(), ["bystander"]);
}

#[test]
fn repositories_whose_names_tmux_would_rewrite_stay_apart() {
    let sandbox = Sandbox::new();
    for repository in ["a.b", "a_b", "a:b", "-dash", "日本語 x"] {
        let directory = sandbox.project(repository);
        sandbox.okaeri(&["start", directory.to_str().unwrap()]).success();
    }
    assert_eq!(column(&round_trip(&sandbox), "name"), sandbox.tmux().sessions());
    assert_eq!(sandbox.agents().len(), 5);
}

#[test]
fn a_home_with_a_space_and_a_percent_sign_works() {
    let sandbox = Sandbox::with_home_named("my 100% home");
    converse(&sandbox, "app");
    round_trip(&sandbox);
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn a_directory_that_is_not_utf8_does_not_cost_the_other_sessions() {
    let sandbox = Sandbox::new();
    sandbox.start_in("odd", &sandbox.project(OsStr::from_bytes(b"caf\xe9")), &[]).ask("apple");
    converse(&sandbox, "app");
    sandbox.okaeri(&["snapshot"]);
    sandbox.reboot();
    assert_eq!(sandbox.restore().row("app")["outcome"], "resumed");
    assert!(sandbox.launches().iter().all(|launch| launch.cwd != sandbox.home()));
}
