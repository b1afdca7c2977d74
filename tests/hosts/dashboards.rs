//! `top` and the page.

use okaeri_lab::web::{WebServer, bearer};
use okaeri_lab::{Signal, Value, wait_until};

use super::{list_as_box, two_hosts};
use crate::top::screen::Top;

#[test]
fn top_follows_a_host_over_one_stream_acts_on_it_and_reconnects() {
    let (here, there) = two_hosts();
    let sshd = list_as_box(&here, &there);
    let top = Top::open(&here);
    top.wait_for_list(&["Idle 2", "> app idle", "box:app idle"]);
    there.pane("app").begin_slow_turn();
    top.wait_for_list(&["Working 1", "box:app busy", "Idle 1", "> app idle"]);
    there.release_turns();
    top.wait_for_list(&["Idle 2", "> app idle", "box:app idle"]);
    assert_eq!(sshd.logins(), 1);

    sshd.signal(Signal::STOP);
    sshd.cut_connections();
    top.wait_for_list(&[
        "Needs you 1",
        "box: no answer",
        "Idle 1",
        "> app idle",
        "Parked 1",
        "box:app stale",
    ]);
    here.start("other");
    top.pane.wait_for_text("other");
    sshd.signal(Signal::CONT);
    top.wait_for_list(&["Idle 3", "> app idle", "other idle", "box:app idle"]);

    top.press("G p");
    top.pane.wait_for_text("box:app is parked");
    top.wait_for_selection("box:app parked");
    top.press("Enter");
    wait_until("the client there", || {
        there.tmux().try_run(&["list-clients"]).is_ok_and(|clients| !clients.is_empty())
    });
    there.tmux().run(&["detach-client", "-s", "=app"]);
    top.pane.wait_for_text("q quit");
    top.press("q");
    top.wait_for_exit(0);
    wait_until("the stream to end", || sshd.connections().is_empty());
}

#[test]
fn a_refused_login_is_not_tried_again_soon() {
    let (here, there) = two_hosts();
    let sshd = list_as_box(&here, &there);
    // The pauses of a host that is merely broken show how much time has passed.
    let broken = okaeri_lab::Sandbox::new();
    broken.shim("okaeri", "exit 1");
    let clock = okaeri_lab::ssh::Sshd::start(&broken);
    clock.admit(&here, "broken");
    here.configure("hosts", okaeri_lab::json!(["box", "broken"]));
    there.write(".ssh/authorized_keys", "");
    let top = Top::open(&here);
    top.pane.wait_for_text("wants a password");
    wait_until("three attempts at the other", || clock.logins() >= 3);
    assert_eq!(sshd.sandbox.read(".ssh/log").matches("Connection closed").count(), 1);
}

#[test]
fn the_page_reads_and_acts_on_other_hosts_only_if_the_config_says_so() {
    let (here, there) = two_hosts();
    let sshd = list_as_box(&here, &there);
    let server = WebServer::start(&here);
    let token = server.pair("phone");
    let id = format!("box%3A{}", there.status().row("app")["id"].as_str().unwrap());
    let post = |action: &str| {
        server.request(
            &format!("/api/sessions/{id}/{action}"),
            &["-X", "POST", "--header", &bearer(&token)],
        )
    };
    let turns = || server.request(&format!("/api/turns/{id}"), &["--header", &bearer(&token)]);
    let checked = |count: usize| {
        let has_all = |overview: &Value| {
            overview["sessions"].as_array().is_some_and(|all| all.len() == count)
        };
        server.wait_for(&token, "the check", |overview| {
            (has_all(overview) && overview["reboot"].is_object()).then(|| overview.clone())
        })
    };
    checked(1);
    assert_eq!((post("park").status, turns().status, sshd.logins()), (404, 409, 0));

    here.configure("web.hosts", true);
    server.wait_for(&token, "the other host", |overview| {
        (overview["sessions"][1]["label"] == "box:app").then_some(())
    });
    assert_eq!(turns().json()["turns"][0]["prompt"], "quince");
    assert!(post("stop").json()["question"]["text"].as_str().unwrap().contains("30 days"));
    assert_eq!((post("trust").status, post("park").status), (403, 202));
    there.wait_for_state("app", "parked");

    sshd.signal(Signal::KILL);
    there.cut_power();
    server.wait_for(&token, "the verdict", |overview| {
        overview["reboot"]["summary"].as_str()?.contains("box: not known").then_some(())
    });
    assert_eq!(checked(3)["reboot"]["tone"], "bad");
}

#[test]
fn top_takes_keys_while_a_host_hangs_over_a_question() {
    let (here, there) = two_hosts();
    let sshd = list_as_box(&here, &there);
    let top = Top::open(&here);
    top.wait_for_list(&["Idle 2", "> app idle", "box:app idle"]);
    sshd.signal(Signal::STOP);
    top.press("G x");
    top.pane.wait_for_text("asking box");
    top.press("g");
    top.wait_for_selection("app idle");
    sshd.signal(Signal::CONT);
    top.pane.wait_for_text("Really stop box:app?");
    top.press("y");
    there.wait_for_state("app", "closed");
}

#[test]
fn the_pages_check_does_not_repeat_a_login_that_was_refused_while_the_stream_lives() {
    let (here, there) = two_hosts();
    let sshd = list_as_box(&here, &there);
    here.configure("web.hosts", true);
    let server = WebServer::start(&here);
    let token = server.pair("phone");
    // Each change here leads to another check.
    let check_again = |name: &str, wanted: &str| {
        here.start(name).begin_slow_turn();
        server.wait_for(&token, wanted, |overview| {
            let reboot = &overview["reboot"];
            let has_it = |found: &Value| found["session"] == name;
            let is_new = reboot["findings"].as_array()?.iter().any(has_it);
            (is_new && reboot["summary"].as_str()?.contains(wanted)).then_some(())
        });
    };
    check_again("first", "box: safe");
    there.write(".ssh/authorized_keys", "");
    check_again("second", "box: not known");
    check_again("third", "box: not known");
    assert_eq!(sshd.sandbox.read(".ssh/log").matches("Connection closed by auth").count(), 1);
}
