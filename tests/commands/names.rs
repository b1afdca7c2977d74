//! The names of agents that share a tmux session, and `okaeri rename`.

use okaeri_lab::scenes::column;
use okaeri_lab::{Pane, Sandbox, is_alive};

use crate::commands::scenes::{assert_remembers, installed, kept, messages};

fn labels(sandbox: &Sandbox) -> Vec<String> {
    let mut labels = column(&sandbox.okaeri(&["status", "--json"]), "label");
    labels.sort();
    labels
}

fn add_window<'a>(sandbox: &'a Sandbox, options: &[&str], command: &[&str]) -> Pane<'a> {
    let how = [&["new-window", "-t", "=shop:"], options].concat();
    let pane = sandbox.tmux().new_pane(&how, &sandbox.project("shop"), command);
    pane.ask("apple");
    pane
}

#[test]
fn every_message_says_which_of_the_agents_in_a_tmux_session_it_means() {
    let sandbox = installed();
    crate::commands::scenes::add_inbox(&sandbox);
    let first = kept(&sandbox, "shop");
    let review = add_window(&sandbox, &["-n", "code review"], &["claude"]).agent().pid;
    add_window(&sandbox, &[], &["claude", "--name", "返金"]);
    sandbox.okaeri(&["snapshot"]).prints("shop/code-review: found");
    assert_eq!(labels(&sandbox), ["shop/1", "shop/code-review", "shop/返金"]);
    sandbox.okaeri(&["peek", "shop"]).exits(2).warns("shop/code-review").warns("shop/1");
    sandbox.okaeri(&["send", "shop", "hi"]).exits(2).warns("several");
    sandbox.okaeri(&["peek", "返金"]).exits(2).warns("did you mean shop/返金?");

    sandbox.okaeri(&["park", "shop/code-review"]).success().prints("parked shop/code-review");
    assert!(!is_alive(review));
    sandbox.okaeri(&["check"]).prints("shop/code-review: is parked");
    first.begin_slow_turn();
    sandbox.snapshot();
    sandbox.power_cycle();
    sandbox.okaeri(&["restore"]).success().prints("shop/返金").prints("shop/1: it was cut off");
    assert!(messages::<1>(&sandbox)[0].contains("Cut off mid-turn: shop/1\n"));
    assert_eq!(labels(&sandbox), ["shop/1", "shop/code-review", "shop/返金"]);
    let rows = sandbox.status().rows();
    let parked = rows.iter().find(|row| row["state"] == "parked").unwrap();
    let by_id = format!("shop@{}", parked["id"].as_str().unwrap());
    sandbox.okaeri(&["wake", &by_id]).success().prints("resumed  shop/code-review");
}

#[test]
fn a_rename_is_of_one_agent_or_of_the_tmux_session_and_outlasts_a_reboot() {
    let sandbox = Sandbox::new();
    kept(&sandbox, "shop");
    add_window(&sandbox, &["-n", "tests"], &["claude"]);
    kept(&sandbox, "blog");
    sandbox.tmux().open("plain", sandbox.home(), &["sh"]);
    sandbox.okaeri(&["rename", "shop/tests", "qa"]).success().prints("shop/tests to shop/qa");
    for (name, new, why) in [
        ("shop/1", "qa", "taken"),
        ("shop", "blog", "taken"),
        ("blog", "plain", "taken"),
        ("blog", "a.b", "cannot hold"),
        ("blog", "", "1 to 200"),
    ] {
        sandbox.okaeri(&["rename", name, new]).exits(2).warns(why);
    }
    sandbox.okaeri(&["park", "shop/qa", "blog"]).success();
    let awkward = "#(touch x) 店;";
    sandbox.okaeri(&["rename", "shop", awkward]).success();
    sandbox.okaeri(&["rename", "blog", "diary"]).success();
    assert_eq!(sandbox.tmux().sessions(), [awkward, "plain"]);

    sandbox.reboot();
    sandbox.restore().success();
    sandbox.okaeri(&["wake", "diary", &format!("{awkward}/qa")]).success();
    assert_eq!(sandbox.tmux().sessions(), [awkward, "diary"]);
    assert_eq!(labels(&sandbox), [format!("{awkward}/1"), format!("{awkward}/qa"), "diary".into()]);
    assert_remembers(&sandbox, "diary");
}

#[test]
fn the_names_within_a_tmux_session_move_to_another_machine() {
    let (old, new) = (Sandbox::new(), Sandbox::new());
    kept(&old, "shop");
    add_window(&old, &["-n", "tests"], &["claude"]);
    old.okaeri(&["rename", "shop/tests", "qa"]).success();
    let archive = old.path("sessions.tar.gz").display().to_string();
    old.okaeri(&["export", "--output", &archive]).success();
    new.project("shop");
    new.okaeri(&["import", &archive]).success().prints("shop/qa");
    assert_eq!(labels(&new), ["shop/1", "shop/qa"]);
}

#[test]
fn a_repository_with_a_similar_name_is_suggested() {
    let sandbox = Sandbox::new();
    sandbox.project("api-server");
    sandbox.project("blog");
    sandbox.okaeri(&["start", "api"]).exits(2).warns("did you mean api-server?");
}
