use okaeri_lab::Sandbox;
use okaeri_lab::other_agents::{Installed, OPENCODE};

use crate::{adopt, assert_doubt_is_reported, conversation, life};

fn sessions(opencode: &Installed) -> Vec<String> {
    let sandbox = opencode.sandbox;
    let mut list = sandbox.command("opencode");
    list.args(["session", "list", "--format", "json"]).current_dir(&opencode.project);
    let listed = sandbox.run(&mut list).success().json();
    listed.as_array().unwrap().iter().map(ToString::to_string).collect()
}

#[test]
fn outlives_a_reboot_a_crash_and_parking() {
    life::outlives_a_reboot_a_crash_and_parking(&OPENCODE, &["--agent", "plan"]);
}

#[test]
fn is_started_checked_rehearsed_and_moved() {
    life::is_started_checked_rehearsed_and_moved(&OPENCODE, sessions);
}

#[test]
fn is_followed_to_a_new_conversation() {
    life::is_followed_and_kept_in_the_vault(&OPENCODE, &[], "/new");
}

#[test]
fn is_new_unprompted_and_fresh_if_lost() {
    life::is_new_unprompted_and_fresh_if_lost(&OPENCODE, &[]);
}

#[test]
fn two_in_one_directory_are_told_apart_but_a_continued_one_is_in_doubt() {
    let sandbox = Sandbox::new();
    let opencode = OPENCODE.install(&sandbox);
    let [first, second] = ["first", "second"].map(|name| opencode.start(name, &[]));
    opencode.ask(&second, "banana");
    opencode.ask(&first, "apple");
    let latest = adopt(&sandbox, "first");
    assert_ne!(conversation(&latest), conversation(&adopt(&sandbox, "second")));
    sandbox.okaeri(&["stop", "first"]).success();
    opencode.start("continued", &["--continue"]);

    assert_doubt_is_reported(
        &sandbox,
        &["continued"],
        "send it a prompt",
        &[conversation(&latest).into()],
    );
    assert_eq!(opencode.ask(&sandbox.pane("second"), "cherry"), ["banana", "cherry"]);
}
