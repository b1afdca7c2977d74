//! The one menu that is answered, and the dialogs that are not.

use okaeri_lab::scenes::{assert_remembers, rebooted};

#[test]
fn the_full_session_is_chosen_wherever_it_stands_in_the_menu() {
    let orders = ["summary full never", "full summary", "never summary full"];
    let names = ["a", "b", "c"];
    let (sandbox, _) = rebooted(names);
    for (name, order) in names.iter().zip(orders) {
        sandbox.switch(&format!("{name}/summary-menu"), order);
    }
    sandbox.restore().success();
    assert_eq!(sandbox.events("chose").len(), 3);
    for name in names {
        assert_remembers(&sandbox.pane(name));
    }
}

#[test]
fn the_config_may_choose_the_summary() {
    let (sandbox, _) = rebooted(["app"]);
    sandbox.configure("restore.resume_menu", "summary");
    sandbox.switch("summary-menu", "full never summary");
    sandbox.restore().success();
    assert_eq!(sandbox.pane("app").ask("b"), "turns=2 seen=[summary|b]");
}

#[test]
fn the_config_may_leave_the_menu_to_the_user() {
    let (sandbox, _) = rebooted(["app"]);
    sandbox.configure("restore.resume_menu", "ask");
    sandbox.switch("summary-menu", "");
    assert_eq!(sandbox.restore().exits(1).row("app")["outcome"], "blocked");
    let _watcher = sandbox.watch();
    assert!(sandbox.events("key").is_empty());
    sandbox.pane("app").choose("Resume full session");
    sandbox.wait_for_record("app", |record| record["state"] == "running");
}

#[test]
fn trust_in_home_is_left_to_the_user_and_holds_no_other_session_up() {
    let (sandbox, _) = rebooted(["app"]);
    let home = sandbox.tmux().open("home", sandbox.home(), &["claude"]);
    home.choose("Yes, I trust this folder");
    home.ask("apple");
    sandbox.okaeri(&["snapshot"]);
    sandbox.reboot();
    sandbox.clear_stand_in_log();
    let _watcher = sandbox.watch();
    sandbox.wait_for_state("home", "blocked");
    sandbox.wait_for_state("app", "running");
    assert_eq!(sandbox.launches().len(), 2);
    assert!(sandbox.events("key").is_empty());
}

#[test]
fn a_corrupt_agent_config_is_neither_reset_nor_in_the_way_of_a_restore() {
    let (sandbox, [id]) = rebooted(["app"]);
    let config = sandbox.write(".claude.json", "{\"projects");
    let row = sandbox.restore().exits(1).row("app");
    assert_eq!(row["outcome"], "blocked");
    assert_eq!(row["conversation"], id);
    assert_eq!(sandbox.read(config), "{\"projects");
    assert!(sandbox.events("key").is_empty());
}
