//! The user, the umask and the mode come back the same or narrower, or the agent does not.

use okaeri_lab::Sandbox;
use okaeri_lab::scenes::{round_trip, type_into_shell};

use crate::same_session::scenes::*;

#[test]
fn the_umask_and_the_niceness_come_back() {
    let sandbox = Sandbox::new();
    let read = || {
        let pid = sandbox.pane("app").agent().pid;
        let status = sandbox.read(format!("/proc/{pid}/status"));
        let umask = status.lines().find(|line| line.starts_with("Umask")).unwrap().to_owned();
        (umask, sandbox.read(format!("/proc/{pid}/stat")).split(' ').nth(18).unwrap().to_owned())
    };
    type_into_shell(&sandbox, "app", "umask 077; nice -n 39 claude").ask("apple");
    assert_back_the_same(round_trip(&sandbox));
    assert_eq!(read(), ("Umask:\t0077".into(), "19".into()));
}

/// Only root can run an agent as another user, so any other is given the record that root would have.
#[test]
fn another_users_agent_is_not_started_even_anyway() {
    let sandbox = Sandbox::new();
    let run = |line: &str| sandbox.run(sandbox.command("sh").args(["-c", line]));
    if run("setpriv --reuid 65534 true").code == 0 {
        sandbox.project("app");
        let copy = format!(
            "cp --remove-destination {} ~/.local/bin/claude",
            okaeri_lab::programs::stand_in().display()
        );
        run(&format!("{copy} && chmod -R a+rwX ~ && chmod a+rx ~/..")).success();
        type_into_shell(&sandbox, "app", "setpriv --reuid 65534 claude").ask("apple");
        reboot(&sandbox);
    } else {
        sandbox.start("app").ask("apple");
        reboot(&sandbox);
        let other = r#""identity": {"other_user": 65534}, "from_shell""#;
        replace(&sandbox, ".local/state/okaeri/records.json", r#""from_shell""#, other);
    }
    assert_refused(&sandbox, &["another user (uid 65534)"]);
    sandbox.okaeri(&["restore", "app", "--anyway"]).exits(1);
    assert!(sandbox.launches().is_empty());
}

#[test]
fn an_agent_that_comes_up_in_a_wider_mode_is_ended() {
    let sandbox = Sandbox::new();
    let pane = sandbox.start_in("app", &sandbox.project("app"), &["--permission-mode", "plan"]);
    pane.ask("apple");
    let conversation = pane.conversation();
    reboot(&sandbox);
    sandbox.link("real/claude", okaeri_lab::programs::stand_in());
    let overriding =
        format!("exec ~/real/claude --resume {conversation} --permission-mode acceptEdits");
    sandbox.script(".local/bin/claude", &overriding);

    sandbox.restore().exits(1).says("came up in acceptEdits mode, and had been in plan");
    assert!(sandbox.agents().is_empty());
    assert_eq!(sandbox.stored()[0]["mode"], "plan");
    let row = sandbox.service(&["restore", "app", "--anyway", "--json"]).success().row("app");
    assert_has(&differences(&row), &["acceptEdits"]);
}
