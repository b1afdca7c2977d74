//! What the list shows, and moving around in it.

use okaeri_lab::scenes::recorded;
use okaeri_lab::showcase::add_answer;
use okaeri_lab::{Sandbox, Signal, wait_until};

use crate::top::screen::Top;

#[test]
fn sessions_are_grouped_and_follow_changes_with_no_watcher() {
    let (sandbox, _) = recorded(["api", "blog", "docs", "shop"]);
    sandbox.okaeri(&["park", "docs"]).success();
    let top = Top::open(&sandbox);
    top.press("/ a p i Enter");
    top.wait_for_list(&["Idle 1", "> api idle"]);
    top.pane.wait_for_text("turns=1 seen=[apple]");
    top.press("Escape");
    top.pane.wait_for_text("Parked 1");

    sandbox.pane("api").ask("banana");
    top.pane.wait_for_text("turns=2 seen=[apple|banana]");
    sandbox.pane("blog").begin_slow_turn();
    sandbox.pane("shop").kill_agent(Signal::KILL);
    top.wait_for_list(&[
        "Needs you 1",
        "shop waiting",
        "Working 1",
        "blog busy",
        "Idle 1",
        "> api idle",
        "Parked 1",
        "docs parked",
    ]);

    for (key, name) in
        [("j", "docs"), ("Up", "api"), ("g", "shop"), ("Down", "blog"), ("G", "docs")]
    {
        top.press(key);
        top.wait_for_selection(name);
    }
    top.pane.wait_for_text("turns=1 seen=[apple]");
    top.press("?");
    top.pane.wait_for_text("park, or wake");
    top.press("q q");
    top.wait_for_exit(0);
}

#[test]
fn forty_columns_hold_japanese_in_line_and_a_long_list_scrolls() {
    let names = ["a", "b", "c", "d", "e", "家計簿", "とても長い名前の家計簿アプリの作業"];
    let (sandbox, _) = recorded(names);
    let answer: String = (1..=30).map(|number| format!("{number}行目\n")).collect();
    add_answer(&sandbox, "家計簿", &answer);
    let top = Top::run(&sandbox, "okaeri top", 40, 30);
    wait_until("every row", || top.list().len() == 1 + names.len());

    let screen = top.pane.screen();
    for row in screen.lines().skip(1).take(names.len()) {
        let before = row.split_once("idle").unwrap().0;
        let cells = before.chars().map(|letter| if letter > '\u{3000}' { 2 } else { 1 });
        assert_eq!(cells.sum::<usize>(), 25, "{screen}");
    }
    assert!(screen.contains("とても長い名前…の作業") && screen.contains("? help"), "{screen}");

    top.pane.tmux.run(&["resize-window", "-t", &top.pane.id, "-x", "40", "-y", "6"]);
    for key in ["G", "g"] {
        let before = top.list();
        top.press(key);
        wait_until("the selection in sight", || {
            let list = top.list();
            list != before && list.iter().any(|line| line.starts_with("> "))
        });
    }
    top.press("/ 家 計 簿 Space ~ / g i t / 家 Enter Space G");
    top.pane.wait_for_text("30行目");

    top.pane.tmux.run(&["resize-window", "-t", &top.pane.id, "-x", "2", "-y", "2"]);
    top.press("q ? q");
    top.pane.tmux.run(&["resize-window", "-t", &top.pane.id, "-x", "40", "-y", "6"]);
    top.press("q");
    top.wait_for_exit(0);
}

#[test]
fn an_answer_cannot_command_the_terminal() {
    let (sandbox, _) = recorded(["app"]);
    add_answer(&sandbox, "app", "\x1b]2;taken\x07\x1b[2J the end");
    let top = Top::open(&sandbox);
    top.pane.wait_for_text("the end");
    top.wait_for_list(&["Idle 1", "> app"]);
    assert_ne!(top.pane.format("#{pane_title}"), "taken");
}

#[test]
fn an_agent_with_no_record_is_listed_and_so_are_its_differences_and_questions() {
    let sandbox = Sandbox::new();
    let top = Top::open(&sandbox);
    top.pane.wait_for_text("No sessions yet");
    let by_hand = ["env", "SHOP_TOKEN=made-up-0123456789", "claude"];
    let pane = sandbox.tmux().open("app", &sandbox.project("app"), &by_hand);
    top.wait_for_list(&["Idle 1", "> app idle"]);
    pane.ask("apple");
    sandbox.okaeri(&["park", "app"]).success();
    sandbox.okaeri(&["wake", "app"]).success();
    top.pane.wait_for_text("it had SHOP_TOKEN");

    let pane = sandbox.pane("app");
    pane.type_line(r#"TOOL AskUserQuestion {"questions": [{"question": "Tea or coffee?"}]}"#);
    top.wait_for_list(&["Needs you 1", "> app asking"]);
    top.press("Space");
    top.pane.wait_for_text("Esc back");
    top.pane.wait_for_text("Tea or coffee?");
}
