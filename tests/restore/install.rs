//! `install` and `uninstall`, against shims. The VM scenarios try them on a real systemd.

use std::fs;
use std::path::PathBuf;

use okaeri_lab::scenes::{agent_pids, assert_remembers, converse, rebooted};
use okaeri_lab::{Sandbox, programs};

fn with_systemd() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.set_system_state("running");
    sandbox
}

fn unit_file(sandbox: &Sandbox) -> PathBuf {
    sandbox.path(".config/systemd/user/okaeri.service")
}

#[track_caller]
fn assert_called(sandbox: &Sandbox, words: &[&str]) {
    let calls = sandbox.systemd_calls();
    let has_all = |call: &str| words.iter().all(|word| call.split(' ').any(|part| part == *word));
    assert!(calls.lines().any(has_all), "no call with {words:?} in:\n{calls}");
}

#[test]
fn print_shows_a_user_unit_and_changes_nothing() {
    let sandbox = with_systemd();
    let unit = sandbox.okaeri(&["install", "--print"]).success().stdout;
    for line in ["Type=notify", "Restart=always", "OOMPolicy=continue", "WantedBy=default.target"] {
        assert!(unit.lines().any(|found| found == line), "no {line} in:\n{unit}");
    }
    let start = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap();
    let words = shlex::split(start).unwrap();
    assert_eq!(fs::canonicalize(&words[0]).unwrap(), programs::okaeri());
    assert_eq!(words[1..], ["watch"]);
    assert!(!unit.contains("ExecStop") && !unit.contains("User="), "{unit}");

    assert!(!unit_file(&sandbox).exists());
    assert!(!sandbox.systemd_calls().contains("enable"));
}

#[test]
fn the_system_unit_names_its_user() {
    let sandbox = with_systemd();
    let output = sandbox.okaeri(&["install", "--system", "--print"]).success();
    output.prints("\nUser=").prints("WantedBy=multi-user.target");
}

#[test]
fn a_path_that_means_something_to_systemd_is_escaped() {
    let sandbox = with_systemd();
    let program = sandbox.write("my 100% tools/okaeri", "");
    fs::copy(programs::okaeri(), &program).unwrap();
    let output = sandbox.run(sandbox.command(program).args(["install", "--print"]));
    output.success().prints("/my 100%% tools/okaeri\"");
}

#[test]
fn it_enables_the_unit_and_lingering_and_adopts_what_is_running() {
    let sandbox = with_systemd();
    converse(&sandbox, "app");
    let pids = agent_pids(&sandbox);
    sandbox.okaeri(&["install"]).success().says("okaeri.service").says("1 running session");

    let printed = sandbox.okaeri(&["install", "--print"]).stdout;
    assert_eq!(sandbox.read(unit_file(&sandbox)), printed);
    assert_called(&sandbox, &["systemctl", "--user", "daemon-reload"]);
    assert_called(&sandbox, &["systemctl", "--user", "enable"]);
    assert_called(&sandbox, &["loginctl", "enable-linger"]);
    assert_eq!(sandbox.stored()[0]["name"], "app");

    sandbox.okaeri(&["install"]).success();
    assert_eq!(agent_pids(&sandbox), pids);
}

#[test]
fn it_says_what_needs_root_when_lingering_is_denied() {
    let sandbox = with_systemd();
    sandbox.shim("loginctl", "echo 'Could not enable linger: Access denied' >&2; exit 1");
    sandbox.okaeri(&["install"]).exits(1).says("sudo loginctl enable-linger");
    assert!(unit_file(&sandbox).exists());
}

#[test]
fn without_systemd_it_says_how_to_run_the_watcher() {
    let sandbox = Sandbox::new();
    let output = sandbox.okaeri(&["install"]).says("@reboot").says(" watch");
    assert_ne!(output.code, 0);
    assert!(!unit_file(&sandbox).exists());
}

#[test]
fn uninstall_removes_the_unit_and_leaves_agents_and_records() {
    let sandbox = with_systemd();
    converse(&sandbox, "app");
    let pids = agent_pids(&sandbox);
    sandbox.okaeri(&["install"]).success();
    sandbox.okaeri(&["uninstall"]).success();
    assert_called(&sandbox, &["systemctl", "--user", "disable"]);
    assert!(!unit_file(&sandbox).exists());
    assert_eq!(agent_pids(&sandbox), pids);
    assert_eq!(sandbox.stored().len(), 1);
    sandbox.okaeri(&["uninstall"]).success();
}

#[test]
fn the_watcher_reports_ready_before_its_restore_is_over() {
    let (sandbox, _) = rebooted(["app"]);
    sandbox.switch("slow-start", "600");
    let address = sandbox.root().join("run/notify");
    let manager = std::os::unix::net::UnixDatagram::bind(&address).unwrap();
    manager.set_nonblocking(true).unwrap();
    let mut okaeri = sandbox.service_command("okaeri");
    let _watcher = sandbox.spawn(okaeri.env("NOTIFY_SOCKET", address).arg("watch"));

    let mut message = [0; 256];
    let length = okaeri_lab::wait_for("a message", || manager.recv(&mut message).ok());
    assert!(message[..length].starts_with(b"READY=1"));
}

/// A rebooted machine with a user manager that lingers, and the session `app` waiting.
fn rebooted_with_lingering() -> Sandbox {
    let (sandbox, _) = rebooted(["app"]);
    sandbox.set_system_state("running");
    sandbox.write(sandbox.root().join("run/systemd/private"), "");
    sandbox.shim("loginctl", "echo Linger=yes");
    sandbox
}

#[test]
fn a_tmux_server_is_started_in_a_scope_of_its_own() {
    let sandbox = rebooted_with_lingering();
    sandbox.restore().success();
    assert_called(&sandbox, &["systemd-run", "--user", "--scope"]);
    assert_remembers(&sandbox.pane("app"));
}

#[test]
fn a_scope_that_is_refused_does_not_cost_the_restore() {
    let sandbox = rebooted_with_lingering();
    sandbox.shim("systemd-run", "echo 'Failed to connect to bus' | tee ~/refused >&2; exit 1");
    sandbox.restore().success();
    assert!(sandbox.path("refused").exists());
    assert_remembers(&sandbox.pane("app"));
}
