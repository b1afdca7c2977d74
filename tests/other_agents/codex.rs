use okaeri_lab::Sandbox;
use okaeri_lab::other_agents::{CODEX, Installed};

use crate::{adopt, assert_doubt_is_reported, conversation, life};

fn rollouts(codex: &Installed) -> Vec<String> {
    life::files(codex, ".codex/sessions/*/*/*/*.jsonl")
}

#[test]
fn outlives_a_reboot_a_crash_and_parking() {
    life::outlives_a_reboot_a_crash_and_parking(&CODEX, &["--sandbox", "read-only"]);
}

#[test]
fn is_started_checked_rehearsed_and_moved() {
    life::is_started_checked_rehearsed_and_moved(&CODEX, rollouts);
}

#[test]
fn is_followed_to_a_new_conversation() {
    life::is_followed_and_kept_in_the_vault(&CODEX, &["--no-daemon"], "/new");
}

#[test]
fn is_new_unprompted_and_fresh_if_lost() {
    life::is_new_unprompted_and_fresh_if_lost(&CODEX, &["--no-daemon"]);
}

#[test]
fn is_blocked_by_the_trust_dialog() {
    life::is_blocked_by_the_trust_dialog(&CODEX);
}

#[test]
fn behind_the_daemon_only_a_thread_with_a_name_of_its_own_is_resumed() {
    let sandbox = Sandbox::new();
    let codex = CODEX.install(&sandbox);
    for (name, prompt) in [("own", "apple"), ("twin-1", "banana"), ("twin-2", "banana")] {
        codex.ask(&codex.start(name, &[]), prompt);
    }
    let own = adopt(&sandbox, "own");
    let id = |rollout: &String| rollout.split_once("\"id\":\"").unwrap().1[..36].to_owned();
    let mut twins: Vec<_> = rollouts(&codex).iter().map(id).collect();
    twins.retain(|id| id != conversation(&own));
    assert_eq!(twins.len(), 2);

    assert_doubt_is_reported(&sandbox, &["twin-1", "twin-2"], "--no-daemon", &twins);
    assert_eq!(codex.ask(&sandbox.pane("own"), "cherry"), ["apple", "cherry"]);
}

#[test]
fn a_thread_that_the_daemon_still_holds_is_woken() {
    let sandbox = Sandbox::new();
    let codex = CODEX.install(&sandbox);
    codex.ask(&codex.start("app", &[]), "apple");
    adopt(&sandbox, "app");
    sandbox.okaeri(&["park", "app"]).success();
    sandbox.okaeri_in_login(&["wake", "app"]).success();
    let pane = sandbox.pane_of(&adopt(&sandbox, "app"));
    assert_eq!(codex.ask(&pane, "banana"), ["apple", "banana"]);
}

#[test]
fn permissions_narrowed_in_the_session_stay_narrow() {
    let sandbox = Sandbox::new();
    let codex = CODEX.install(&sandbox);
    let pane = codex.start("app", &["--no-daemon", "--yolo"]);
    codex.ask(&pane, "apple");
    let open_menu = |pane: &okaeri_lab::Pane| {
        codex.enter(pane, "/permissions", || pane.screen().contains("(current)").then_some(()));
    };
    open_menu(&pane);
    pane.wait_for_text("Full Access (current)");
    pane.press("4");
    okaeri_lab::wait_until("the change to be written", || {
        rollouts(&codex)[0].lines().last().is_some_and(|line| line.contains("on-request"))
    });
    adopt(&sandbox, "app");

    sandbox.power_cycle();
    sandbox.restore().success();
    open_menu(&sandbox.pane("app"));
    sandbox.pane("app").wait_for_text("Read Only (current)");
}
