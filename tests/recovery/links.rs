//! Remote Control: waiting for the network, and regaining a link that a start missed.

use okaeri_lab::scenes::{assert_remembers, converse};
use okaeri_lab::{Sandbox, wait_until};

/// These sessions had a link, and the machine has booted without a network.
fn offline<const N: usize>(names: [&str; N]) -> (Sandbox, [String; N]) {
    let sandbox = Sandbox::new();
    sandbox.configure("watch.relink_after", "200ms");
    sandbox.switch("network-up", "");
    let ids = names.map(|name| converse(&sandbox, name));
    let rows = sandbox.snapshot().rows();
    assert!(rows.iter().all(|row| row["linked"] == true));
    sandbox.switch_off("network-up");
    sandbox.reboot();
    sandbox.clear_stand_in_log();
    (sandbox, ids)
}

fn launches_of(sandbox: &Sandbox, conversation: &str) -> usize {
    let launches = sandbox.launches().into_iter();
    (launches.filter(|launch| launch.resumes() == Some(conversation))).count()
}

#[track_caller]
fn wait_for_link(sandbox: &Sandbox, name: &str) {
    sandbox.wait_for_record(name, |record| record["run"]["was_linked"] == true);
}

#[test]
fn a_session_that_missed_its_link_is_shown_so_and_relaunched_on_its_conversation() {
    let (sandbox, [id]) = offline(["app"]);
    sandbox.restore();
    assert_eq!(sandbox.status().row("app")["linked"], false);
    sandbox.okaeri(&["status"]).prints("not linked");
    sandbox.switch("network-up", "");
    let _watcher = sandbox.watch();
    wait_for_link(&sandbox, "app");
    assert_eq!(sandbox.status().row("app")["linked"], true);
    assert_eq!(launches_of(&sandbox, &id), 2);
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn a_link_that_no_resume_regains_is_given_up_and_the_conversation_kept() {
    let (sandbox, [id, clock]) = offline(["app", "clock"]);
    sandbox.configure("watch.relink_limit", 2);
    sandbox.switch("network-up", "");
    sandbox.switch("no-link-on-resume", "");
    sandbox.okaeri(&["park", "clock"]).success();
    let _watcher = sandbox.watch();
    wait_until("both attempts", || launches_of(&sandbox, &id) >= 3);
    // By the time that another has used up its attempts, a third would have been due.
    sandbox.okaeri(&["wake", "clock"]);
    wait_until("the other's", || launches_of(&sandbox, &clock) >= 3);
    assert_eq!(launches_of(&sandbox, &id), 3);
    let row = sandbox.wait_for_state("app", "running");
    assert_eq!(row["conversation"], id);
    assert_eq!(row["linked"], false);
}

#[test]
fn one_that_was_used_or_opened_by_hand_or_never_linked_is_not_relaunched() {
    let (sandbox, [_, by_hand, _]) = offline(["used", "by-hand", "due"]);
    converse(&sandbox, "never");
    sandbox.snapshot();
    sandbox.reboot();
    let arguments = ["--remote-control", "by-hand", "--resume", &by_hand];
    sandbox.start_in("by-hand", &sandbox.project("by-hand"), &arguments);
    sandbox.okaeri(&["restore", "used", "never"]);
    sandbox.pane("used").ask("banana");
    sandbox.okaeri(&["restore", "due"]);
    let spared = || ["used", "by-hand", "never"].map(|name| sandbox.pane(name).agent().pid);
    let before = spared();
    sandbox.switch("network-up", "");
    let _watcher = sandbox.watch();
    wait_for_link(&sandbox, "due");
    assert_eq!(spared(), before);
}

#[cfg(target_os = "linux")]
mod routes {
    use okaeri_lab::Job;

    use super::*;

    /// Restores in a network of its own, which gets a default route once `~/route` exists.
    fn restore_without_a_route(sandbox: &Sandbox) -> Job {
        let script = "PATH=$PATH:/usr/sbin:/sbin
            ip link set lo up || exit
            (until [ -e route ]; do sleep 0.05; done; ip route add default dev lo) &
            exec okaeri restore --json";
        let mut command = sandbox.service_command("unshare");
        command.args(["--map-current-user", "--keep-caps", "--net"]);
        sandbox.spawn(command.args(["sh", "-c", script]))
    }

    #[test]
    fn a_boot_waits_for_a_default_route() {
        let (sandbox, _) = offline(["app"]);
        sandbox.configure("restore.network_wait", "10m");
        let restore = restore_without_a_route(&sandbox);
        restore.wait_for_text("for the network");
        assert!(sandbox.launches().is_empty());
        sandbox.switch("network-up", "");
        sandbox.write("route", "");
        assert_eq!(restore.wait().success().row("app")["outcome"], "resumed");
        wait_for_link(&sandbox, "app");
    }

    #[test]
    fn a_boot_goes_on_without_a_route_at_the_deadline() {
        let (sandbox, _) = offline(["app"]);
        sandbox.configure("restore.network_wait", "1s");
        let restored = restore_without_a_route(&sandbox).wait();
        let row = restored.warns("no default route").row("app");
        assert_eq!(row["outcome"], "resumed");
    }
}
