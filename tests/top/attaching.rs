//! Going to a session: from a plain terminal, from a pane and from a popup.

use okaeri_lab::scenes::{assert_remembers, recorded};
use okaeri_lab::{Sandbox, wait_until};

use crate::top::screen::Top;

#[track_caller]
fn wait_for_client_in(sandbox: &Sandbox, session: &str) {
    wait_until(&format!("a client in {session}"), || {
        sandbox.tmux().try_run(&["list-clients", "-F", "#{session_name}"]).as_deref() == Ok(session)
    });
}

#[test]
fn enter_wakes_and_attaches_and_the_list_returns_after_a_detach() {
    let (sandbox, _) = recorded(["app"]);
    sandbox.okaeri(&["park", "app"]).success();
    let top = Top::open(&sandbox);
    top.press("Enter");
    wait_for_client_in(&sandbox, "app");
    // Every key reaches the agent, and none the dashboard.
    top.pane.type_line("quince");
    sandbox.pane("app").wait_for_text("turns=2 seen=[apple|quince]");

    top.press("C-b d");
    top.wait_for_list(&["Idle 1", "> app idle"]);
    top.press("q");
    top.wait_for_exit(0);
}

#[test]
fn attach_with_no_name_offers_the_same_list() {
    let (sandbox, _) = recorded(["api", "blog"]);
    let top = Top::run(&sandbox, "okaeri attach", 80, 24);
    top.pane.wait_for_text("Idle 2");
    top.press("/ b l Enter Enter");
    wait_for_client_in(&sandbox, "blog");
    assert_remembers(&sandbox.pane("blog"));
    top.press("C-b d");
    top.wait_for_exit(0);

    sandbox.okaeri(&["attach"]).exits(2).prints("blog").warns("okaeri attach NAME");
}

#[test]
fn inside_tmux_it_switches_the_client_and_only_a_popup_closes() {
    let (sandbox, _) = recorded(["api", "blog"]);
    let in_pane = sandbox.tmux().open("dashboard", sandbox.home(), &["okaeri", "top"]);
    let terminal = Top::run(&sandbox, "tmux attach -t dashboard", 100, 30);
    terminal.pane.wait_for_text("Idle 2");
    terminal.press("/ a p i Enter Enter");
    wait_for_client_in(&sandbox, "api");
    in_pane.wait_for_text("> api");

    sandbox.tmux().run(&["bind-key", "o", "display-popup", "-E", "-w", "42", "okaeri top"]);
    terminal.press("C-b o");
    terminal.pane.wait_for_text("Idle 2");
    terminal.press("/ b l Enter Enter");
    wait_for_client_in(&sandbox, "blog");
    wait_until("the popup to close", || !terminal.pane.screen().contains("? help"));
}
