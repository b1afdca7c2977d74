//! Which panes and servers are looked at.

use okaeri_lab::{Sandbox, json, wait_until};

use crate::workspace::wait_for_command;

#[test]
fn verbose_says_why_each_pane_was_or_was_not_adopted() {
    let sandbox = Sandbox::new();
    sandbox.configure("ignore.names", json!(["scratch"]));
    let (kept, ignored) = (sandbox.start("app"), sandbox.start("scratch"));
    let plain = sandbox.tmux().open("plain", sandbox.home(), &["cat", "-"]);
    wait_for_command(&plain, "cat");
    sandbox.switch("batch/slow-start", "600");
    let batch = sandbox.tmux().open("batch", &sandbox.project("batch"), &["claude", "-p", "hi"]);
    wait_for_command(&batch, "claude");

    let (kept_pid, ignored_pid) = (kept.agent().pid, ignored.agent().pid);
    let batch_pid = batch.format("#{pane_pid}");
    sandbox
        .okaeri(&["--verbose", "snapshot"])
        .success()
        .warns(&format!("pane {} of app runs claude, and holds agent [{kept_pid}]", kept.id))
        .warns("app: adopted (found in tmux)")
        .warns(&format!("of scratch runs claude, and holds agent [{ignored_pid}]"))
        .warns(&format!("process {ignored_pid} is not adopted: the config ignores it"))
        .warns(&format!("pane {} of plain runs cat, and holds no agent", plain.id))
        .warns(&format!("process {batch_pid} is claude, but not an interactive session"));
    assert_eq!(sandbox.stored().len(), 1);
    assert!(!sandbox.okaeri(&["snapshot"]).stderr.contains("debug:"));
}

#[test]
fn a_script_whose_name_starts_with_tmux_is_no_server() {
    let sandbox = Sandbox::new();
    sandbox.start("app").ask("apple");
    crate::workspace::save_and_reboot(&sandbox);
    for name in ["tmux-boot.sh", "wrappers/tmux"] {
        let script = sandbox.script(name, r#"sh -c 'touch "$0.ran"; exec sleep 600' "$0""#);
        sandbox.spawn(&mut sandbox.service_command(script));
        wait_until("the script", || sandbox.path(format!("{name}.ran")).exists());
    }
    assert!(!sandbox.restore().success().stderr.contains("tmux server"));
    assert!(sandbox.pane("app").ask("again").contains("apple"));
}
