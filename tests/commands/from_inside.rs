//! From a phone, a command is run by asking an agent to run it.

use okaeri_lab::{Agent, Sandbox, is_alive, wait_until};

use crate::commands::scenes::{installed, kept, tool};

/// Has the session `phone` run okaeri, and waits until that turn has been answered.
fn run_inside(sandbox: &Sandbox, arguments: &str) -> Agent {
    let pane = kept(sandbox, "phone");
    let agent = pane.agent();
    pane.type_line(&tool(&format!("okaeri {arguments} >~/said 2>&1; echo $? >~/code")));
    let transcript = agent.transcript().unwrap();
    wait_until("the answer", || sandbox.read(&transcript).contains("turns=2"));
    assert_eq!(sandbox.read("code"), "0\n", "{}", sandbox.read("said"));
    agent
}

#[test]
fn check_neither_waits_for_its_caller_nor_warns_of_it() {
    let sandbox = installed();
    run_inside(&sandbox, "check --wait --rehearse");
    assert!(sandbox.read("said").contains("phone: will resume (rehearsed)"));
}

#[test]
fn stop_and_park_let_their_caller_answer_first() {
    for (command, state) in [("stop phone", "closed"), ("park phone", "parked")] {
        let sandbox = Sandbox::new();
        let caller = run_inside(&sandbox, command);
        sandbox.wait_for_state("phone", state);
        wait_until("the caller to end", || !is_alive(caller.pid));
    }
}

#[test]
fn restarting_all_takes_the_caller_last_and_after_its_answer() {
    let sandbox = Sandbox::new();
    let other = kept(&sandbox, "other").agent();
    let caller = run_inside(&sandbox, "restart --all --when-idle");
    assert!(!is_alive(other.pid));
    sandbox.wait_for_record("phone", |record| {
        record["state"] == "running" && record["run"]["process"]["pid"] != caller.pid
    });
    let pane = sandbox.pane("phone");
    assert!(pane.ask("banana").starts_with("turns=3"));
    assert!(!pane.agent().environment.contains_key("CLAUDECODE"));
}
