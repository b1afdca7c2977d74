//! What the cards show, and what a thumb can do to them.

use okaeri_lab::browser::{Browser, HEIGHT, WIDTH};
use okaeri_lab::scenes::{assert_remembers, converse, recorded};
use okaeri_lab::showcase::{add_answer, pretend_installed};
use okaeri_lab::web::WebServer;
use okaeri_lab::{Sandbox, Signal, Value, json, wait_until};

use super::{button, phone, wait_for_cards};

fn centre(browser: &Browser, selector: &str) -> [f64; 2] {
    let box_ = format!("document.querySelector({}).getBoundingClientRect()", json!(selector));
    let point = format!("(box => [box.x + box.width / 2, box.y + box.height / 2])({box_})");
    let point = browser.evaluate(&point);
    [0, 1].map(|axis| point[axis].as_f64().unwrap())
}

#[test]
fn a_double_tap_parks_one_a_draft_is_asked_about_and_a_stop_is_undone() {
    let (sandbox, _) = recorded(["a", "b", "c"]);
    let server = WebServer::start(&sandbox);
    let browser = phone(&server);
    wait_for_cards(&browser, "idle", &["a", "b", "c"]);
    browser.wait_for_text("#reboot", "Not safe");
    wait_until("the cards to settle", || browser.texts(".moved").is_empty());
    let [x, y] = centre(&browser, &button("Park a"));
    browser.touch(x, y);
    sandbox.wait_for_state("a", "parked");
    // A finger that keeps coming back keeps the cards where they are.
    browser.touch(x, y);
    wait_for_cards(&browser, "parked", &["a"]);

    sandbox.pane("b").type_text("half a thought");
    browser.tap(&button("Restart b"));
    browser.wait_for_text("#confirm", "a half-typed prompt");
    browser.tap("#confirm [value=no]");
    browser.tap(&button("Stop c"));
    browser.tap("#confirm-yes");
    wait_until("its closed card", || {
        browser
            .evaluate("document.querySelector('#closed').textContent")
            .to_string()
            .contains("seen=[apple]")
    });
    browser.tap(".task .undo");
    browser.wait_for_text(".task.good", "c resumed");
    assert_remembers(&sandbox.pane("c"));
    assert!(sandbox.pane("b").screen().contains("half a thought"));
    assert_eq!(sandbox.launches().len(), 4);
    assert_eq!(browser.console(), [Value::Null; 0]);
}

#[test]
fn an_answer_is_read_whole_with_its_code_tables_and_earlier_turns() {
    let (sandbox, _) = recorded(["app"]);
    sandbox.pane("app").ask("banana");
    let code = format!(
        "# comment\nbase ** n + 2 ** jitter\nrm -rf build/**/tmp/**/cache {}",
        "-".repeat(200)
    );
    let table = format!("|{}\n|{}\n", " column |".repeat(12), "---|".repeat(12));
    let links =
        "[safe](https://a.example) [odd](javascript:alert(1)) ![picture](https://a.example/p.png)";
    add_answer(
        &sandbox,
        "app",
        &format!(
            "```\n{code}\n```\n\n{table}\n{links}\n\n{} The conclusion.",
            "word ".repeat(1000)
        ),
    );
    let server = WebServer::start(&sandbox);
    let browser = phone(&server);
    browser.tap(".answer");
    browser.wait_for_text("#turns", "The conclusion.");
    assert_eq!(browser.texts("#turns pre"), [code + "\n"]);
    assert_eq!(browser.texts("#turns a, #turns img"), ["safe"]);
    let is_wide = "[...document.querySelectorAll('#conversation, #turns :is(pre, table)')].map(e => e.scrollWidth > e.clientWidth)";
    assert_eq!(browser.evaluate(is_wide), json!([false, true, true]));
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth"), WIDTH);
    browser.tap("#earlier");
    browser.wait_for_text("#turns", "turns=1 seen=[apple]");
    browser.tap("#plain");
    browser.wait_for_text("#turns", links);
    assert_eq!(browser.console(), [Value::Null; 0]);
}

#[test]
fn a_cut_turn_is_continued_and_a_lost_conversation_is_reopened() {
    let (sandbox, _) = recorded(["cut", "fresh"]);
    sandbox.pane("cut").begin_slow_turn();
    sandbox.snapshot();
    sandbox.power_cycle();
    sandbox.release_turns();
    sandbox.switch("fresh/die-on-resume", "");
    sandbox.restore().exits(1);
    sandbox.switch_off("fresh/die-on-resume");
    let server = WebServer::start(&sandbox);
    let browser = phone(&server);
    wait_for_cards(&browser, "needs_you", &["cut", "fresh"]);
    browser.wait_for_text(".answer", "No answer yet to: SLOW");
    browser.tap(&button("Continue cut"));
    sandbox.pane("cut").wait_for_text("Please carry on");
    browser.tap(&button("Reopen conversation fresh"));
    wait_for_cards(&browser, "idle", &["cut", "fresh"]);
    assert_remembers(&sandbox.pane("fresh"));
}

#[test]
fn safe_to_reboot_has_an_age_and_is_withdrawn_when_the_host_hangs() {
    let sandbox = Sandbox::new();
    pretend_installed(&sandbox);
    converse(&sandbox, "app");
    sandbox.snapshot();
    let mut server = WebServer::start(&sandbox);
    let browser = phone(&server);
    browser.wait_for_text("#reboot", "Safe to reboot");
    browser.wait_for_text("#reboot-age", "s ago");
    server.job.signal(Signal::STOP);
    browser.wait_for_text("#reboot", "Not known");
    server.job.signal(Signal::CONT);
    browser.wait_for_text("#reboot", "Safe to reboot");
    std::fs::remove_dir(sandbox.path("git/app")).unwrap();
    browser.tap("#reboot summary");
    browser.wait_for_text("#reboot", "Not safe to reboot: 1 to fix");
}

#[test]
fn a_link_leads_to_its_card_though_that_is_closed_far_down_and_filtered_out() {
    let (sandbox, _) = recorded(["app", "old"]);
    sandbox.okaeri(&["stop", "old"]).success();
    sandbox.copy_closed_session("old", 30);
    let server = WebServer::start(&sandbox);
    let browser = phone(&server);
    browser.type_into("#filter", "copy-29");
    wait_for_cards(&browser, "closed", &["copy-29"]);
    browser.open(&server.url("/#session=00000028"));
    browser.wait_for_text(".linked-to h3", "copy-28");
    assert!((0.0..HEIGHT.into()).contains(&centre(&browser, ".linked-to")[1]));
}
