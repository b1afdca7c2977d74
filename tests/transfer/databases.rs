//! Conversations that are in an agent's database, and travel as its own dumps.

use okaeri_lab::other_agents::{Installed, OPENCODE};
use okaeri_lab::{Pane, Sandbox, wait_until};

/// Parks the session on one machine, and restores it on the other from an archive.
fn send<'a>(from: &Installed, to: &Installed<'a>) -> Pane<'a> {
    let archive = from.sandbox.path("sessions.tar.gz").display().to_string();
    wait_until("its conversation to be recorded, and its turn to end", || {
        let row = from.sandbox.snapshot().row("app");
        row["conversation"].is_string() && row["activity"] == "idle"
    });
    from.sandbox.okaeri_in_login(&["park", "app"]).success();
    from.sandbox.okaeri_in_login(&["export", "-o", &archive]).success();
    to.sandbox.okaeri_in_login(&["import", &archive]).success();
    let row = to.sandbox.okaeri_in_login(&["restore", "app", "--json"]).success().row("app");
    assert_eq!(row["outcome"], "resumed");
    to.sandbox.pane_of(&row)
}

#[test]
fn real_opencode_comes_home_with_what_was_said_away() {
    let [first, second] = [(); 2].map(|()| Sandbox::new());
    let home = OPENCODE.install(&first);
    let away = home.install_on(&second);
    home.ask(&home.start("app", &[]), "apple");
    away.ask(&send(&home, &away), "banana");
    assert_eq!(home.ask(&send(&away, &home), "cherry"), ["apple", "banana", "cherry"]);
}
