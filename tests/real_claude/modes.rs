//! The permission mode comes back as it was, by the agent's own footer.

use okaeri_lab::scenes::type_into_shell;
use okaeri_lab::{Sandbox, Signal, json};

on_both_releases![the_mode_survives_a_clear_a_power_cut_a_shutdown_and_a_crash];

#[track_caller]
fn assert_restored_in(sandbox: &Sandbox, modes: &[(&str, &str)]) {
    let restored = sandbox.restore().success();
    for (name, mode) in modes {
        assert_eq!(sandbox.pane(name).mode(), *mode, "{name}");
        assert_eq!(restored.row(name)["differences"], json!([]), "{name}");
    }
}

fn the_mode_survives_a_clear_a_power_cut_a_shutdown_and_a_crash(sandbox: &Sandbox) {
    // Root may bypass permissions only with this.
    sandbox.write(".profile", sandbox.read(".profile") + "export IS_SANDBOX=1\n");
    sandbox.set_claude_setting("skipDangerousModePermissionPrompt", true);
    sandbox.set_claude_setting("permissions", json!({"defaultMode": "bypassPermissions"}));
    let plain = type_into_shell(sandbox, "plain", "claude --model opusplan");
    let cleared = type_into_shell(sandbox, "cleared", "claude --dangerously-skip-permissions");
    let widened = type_into_shell(sandbox, "widened", "claude --permission-mode plan");

    plain.ask("apple");
    cleared.switch_to_mode("plan");
    cleared.ask("apple");
    cleared.clear();
    widened.ask("apple");
    widened.switch_to_mode("acceptEdits");
    sandbox.snapshot();
    // Only the transcript has this change.
    plain.switch_to_mode("default");
    plain.ask("banana");
    sandbox.power_cycle();
    assert_restored_in(
        sandbox,
        &[("plain", "default"), ("cleared", "plan"), ("widened", "acceptEdits")],
    );

    sandbox.pane("plain").switch_to_mode("plan");
    sandbox.okaeri(&["stop", "widened"]).success();

    sandbox.pane("plain").ask("cherry");
    assert!(sandbox.api().turns().pop().unwrap().model.contains("opus"));
    sandbox.pane("plain").switch_to_mode("acceptEdits");
    sandbox.snapshot();
    // This change is written only as the agent ends.
    sandbox.pane("plain").switch_to_mode("default");
    sandbox.reboot();
    assert_restored_in(sandbox, &[("plain", "default"), ("cleared", "plan")]);
    let plain = sandbox.pane("plain");
    plain.ask("date");
    assert!(sandbox.api().turns().pop().unwrap().model.contains("sonnet"));

    // And this one is never written.
    let _watcher = sandbox.watch();
    plain.switch_to_mode("plan");
    sandbox.wait_for_record("plain", |record| record["mode"] == "plan");
    let pid = plain.agent().pid;
    sandbox.kill(pid, Signal::KILL);
    sandbox.wait_for_record("plain", |record| {
        record["state"] == "running" && record["run"]["process"]["pid"] != pid
    });
    assert_eq!(sandbox.pane_of(&sandbox.status().row("plain")).mode(), "plan");
}
