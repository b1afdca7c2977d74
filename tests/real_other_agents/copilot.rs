use okaeri_lab::other_agents::{COPILOT, Installed, Shell};
use okaeri_lab::{Sandbox, wait_until};

use crate::real_other_agents::{adopt, conversation, life};

fn sessions(copilot: &Installed) -> Vec<String> {
    life::files(copilot, ".copilot/session-state/*/events.jsonl")
}

#[test]
fn outlives_a_reboot_a_crash_and_parking() {
    life::outlives_a_reboot_a_crash_and_parking(&COPILOT, &["--deny-tool", "write"]);
}

#[test]
fn is_started_checked_rehearsed_and_moved() {
    life::is_started_checked_rehearsed_and_moved(&COPILOT, sessions);
}

#[test]
fn is_followed_to_a_new_conversation() {
    let drift = life::Drift {
        files: ".copilot/session-state/*/events.jsonl",
        from: "\"type\"",
        to: "\"kind\"",
    };
    life::is_followed_and_kept_in_the_vault(&COPILOT, &[], "/new", &drift);
}

#[test]
fn is_new_unprompted_and_fresh_if_lost() {
    life::is_new_unprompted_and_fresh_if_lost(&COPILOT, &[]);
}

#[test]
fn is_blocked_by_the_trust_dialog() {
    life::is_blocked_by_the_trust_dialog(&COPILOT);
}

/// Copilot writes no event when it takes back what the variable allowed.
#[test]
fn allow_all_that_was_turned_off_stays_off() {
    let sandbox = Sandbox::new();
    let copilot = COPILOT.install(&sandbox);
    let pane = copilot.start_with("app", &[("COPILOT_ALLOW_ALL", "true")], &[]);
    assert_eq!(copilot.try_shell(&pane, "apple"), Shell::RanUnasked);
    adopt(&sandbox, "app");
    copilot.narrow(&pane);
    adopt(&sandbox, "app");
    // Its notice leaves the screen, and then nothing shows the change.
    pane.tmux.run(&["resize-window", "-t", &pane.id, "-y", "12"]);
    for word in ["banana", "cherry", "damson"] {
        copilot.ask(&pane, word);
    }
    assert!(!pane.screen().contains("Permission policy"));
    adopt(&sandbox, "app");
    pane.tmux.run(&["resize-window", "-t", &pane.id, "-y", "50"]);
    adopt(&sandbox, "app");

    sandbox.power_cycle();
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
    assert_eq!(copilot.try_shell(&sandbox.pane("app"), "elder"), Shell::Asked);
}

#[test]
fn a_rewind_is_not_undone_and_a_stale_lock_does_not_block() {
    let sandbox = Sandbox::new();
    let copilot = COPILOT.install(&sandbox);
    let pane = copilot.start("app", &["--allow-all-tools"]);
    copilot.try_shell(&pane, "apple");
    copilot.ask(&pane, "banana");
    let id = conversation(&adopt(&sandbox, "app")).to_owned();
    copilot.rewind(&pane, "banana");
    // No scan sees this before the power goes.
    copilot.press_for(&pane, "BTab", "Plan · ");
    wait_until("the change to be written", || {
        sessions(&copilot)[0].contains(r#""newMode":"plan""#)
    });

    sandbox.power_cycle();
    // The pid of the lock now belongs to another process.
    let directory = sandbox.path(".copilot/session-state").join(id);
    let other = std::process::id();
    sandbox.write(directory.join(format!("inuse.{other}.lock")), format!("{other}\n"));
    sandbox.write(directory.join(format!("inuse.{other}.hold")), "");
    let restored = sandbox.restore().success();
    assert_eq!(restored.row("app")["outcome"], "resumed");
    assert!(!restored.json().to_string().contains("repaired"), "{}", restored.json());
    sandbox.pane("app").wait_for_text("Plan · ");
    assert_eq!(copilot.ask(&sandbox.pane("app"), "cherry"), ["RUNapple", "cherry"]);
    adopt(&sandbox, "app");

    sandbox.power_cycle();
    std::fs::remove_dir_all(&directory).unwrap();
    assert_eq!(sandbox.restore().success().row("app")["outcome"], "resumed");
    assert!(sandbox.read(directory.join("rewind-file-snapshots/index.json")).contains("RUNapple"));
    assert_eq!(copilot.ask(&sandbox.pane("app"), "damson"), ["RUNapple", "cherry", "damson"]);
}

#[test]
fn is_not_started_with_another_key_than_its_provider_had() {
    let sandbox = Sandbox::new();
    life::is_not_started_with_another_key(
        &COPILOT.install(&sandbox),
        "COPILOT_PROVIDER_API_KEY",
        &[],
    );
}

#[test]
fn allow_all_that_was_turned_off_before_okaeri_first_ran_stays_off() {
    let sandbox = Sandbox::new();
    let copilot = COPILOT.install(&sandbox);
    let pane = copilot.start("app", &["--allow-all-tools"]);
    copilot.narrow(&pane);
    pane.tmux.run(&["resize-window", "-t", &pane.id, "-y", "12"]);
    for word in ["banana", "cherry", "damson"] {
        copilot.ask(&pane, word);
    }
    assert!(!pane.screen().contains("Permission policy"));
    adopt(&sandbox, "app");
    sandbox.power_cycle();
    sandbox.restore().success();
    sandbox.tmux().run(&["resize-window", "-t", "app:", "-y", "50"]);
    assert_eq!(copilot.try_shell(&sandbox.pane("app"), "elder"), Shell::Asked);
}
