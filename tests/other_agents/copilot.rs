use okaeri_lab::other_agents::{COPILOT, Installed};

use crate::life;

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
    life::is_followed_and_kept_in_the_vault(&COPILOT, &[], "/new");
}

#[test]
fn is_new_unprompted_and_fresh_if_lost() {
    life::is_new_unprompted_and_fresh_if_lost(&COPILOT, &[]);
}

#[test]
fn is_blocked_by_the_trust_dialog() {
    life::is_blocked_by_the_trust_dialog(&COPILOT);
}
