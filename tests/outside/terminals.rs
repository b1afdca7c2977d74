//! The stand-in in an ssh login.

use okaeri_lab::scenes::assert_remembers;
use okaeri_lab::ssh::Sshd;
use okaeri_lab::{Pane, Sandbox, Signal, is_alive, json, wait_until};

use super::{kept, over_ssh};
use crate::commands::scenes::{add_inbox, installed, messages, tool};

fn talk<'c>(sshd: &Sshd, laptop: &'c Sandbox) -> Pane<'c> {
    let terminal =
        over_ssh(sshd, laptop, "RUST_LOG=debug claude --permission-mode plan --effort high");
    terminal.mode();
    terminal.type_line("apple");
    terminal.wait_for_text("seen=[apple]");
    terminal
}

#[track_caller]
fn assert_same_in_tmux(sandbox: &Sandbox) {
    let pane = sandbox.pane("app");
    let agent = pane.agent();
    assert_eq!((pane.mode(), &*agent.environment["RUST_LOG"]), ("plan", "debug"));
    assert!(
        agent.argv.contains(&"high".into()) && !agent.environment.contains_key("SSH_TTY"),
        "{agent:?}"
    );
    assert_remembers(&pane);
    let row = sandbox.status().row("app");
    assert_eq!((&row["outside_tmux"], &row["notices"]), (&json!(false), &json!([])));
}

#[test]
fn it_is_listed_and_read_and_a_dropped_connection_parks_it_with_no_alarm() {
    let (sandbox, laptop) = (installed(), Sandbox::new());
    let (sshd, _watcher) = (Sshd::start(&sandbox), sandbox.watch());
    talk(&sshd, &laptop);
    assert_eq!(kept(&sandbox)["outside_tmux"], true);
    sandbox.okaeri(&["ls"]).success().prints("outside tmux");
    sandbox.okaeri(&["peek", "app"]).success().prints("seen=[apple]");
    sandbox.okaeri(&["search", "apple"]).success().prints("app");
    sandbox.okaeri(&["check"]).success().prints("will be parked").prints("Safe to reboot.");
    for command in [&["send", "app", "x"][..], &["restart", "app"]] {
        sandbox.okaeri(command).exits(1).warns("okaeri adopt app");
    }

    sshd.cut_connections();
    let record = sandbox.wait_for_record("app", |record| record["state"] == "parked");
    assert_eq!(record["notices"], json!(null));
    std::fs::remove_file(sandbox.transcript(record["conversation"]["id"].as_str().unwrap()))
        .unwrap();
    sandbox.okaeri(&["wake", "app"]).success();
    assert_same_in_tmux(&sandbox);
}

#[test]
fn a_quit_closes_it_and_a_kill_parks_it() {
    for (key, state) in [("/exit", "closed"), ("C-d", "closed"), ("", "parked")] {
        let (sandbox, laptop) = (Sandbox::new(), Sandbox::new());
        let (sshd, _watcher) = (Sshd::start(&sandbox), sandbox.watch());
        let terminal = talk(&sshd, &laptop);
        let pid = kept(&sandbox)["pid"].as_u64().unwrap() as u32;
        match key {
            "" => sandbox.kill(pid, Signal::KILL),
            "/exit" => terminal.type_line(key),
            _ => terminal.press_until(key, || !is_alive(pid)),
        }
        sandbox.wait_for_record("app", |record| record["state"] == state);
    }
}

#[test]
fn a_quit_closes_it_even_if_its_end_is_found_before_the_watcher_hears_of_the_keys() {
    let (sandbox, laptop) = (Sandbox::new(), Sandbox::new());
    let (sshd, mut watcher) = (Sshd::start(&sandbox), sandbox.watch());
    let terminal = talk(&sshd, &laptop);
    let pid = kept(&sandbox)["pid"].as_u64().unwrap() as u32;
    // The watcher must not be stopped while it holds the records.
    let lock = sandbox.lock_records();
    watcher.signal(Signal::STOP);
    terminal.press_until("C-d", || !is_alive(pid));
    drop(lock);
    sandbox.okaeri(&["snapshot"]).success();
    sandbox.wait_for_record("app", |record| record["state"] == "parked");
    watcher.signal(Signal::CONT);
    sandbox.wait_for_record("app", |record| record["state"] == "closed");
}

#[test]
fn a_power_cut_parks_it_the_message_counts_it_and_it_is_not_opened_twice() {
    let (sandbox, laptop) = (Sandbox::new(), Sandbox::new());
    add_inbox(&sandbox);
    let (sshd, _watcher) = (Sshd::start(&sandbox), sandbox.watch());
    talk(&sshd, &laptop);
    let conversation = kept(&sandbox)["conversation"].as_str().unwrap().to_owned();
    sandbox.power_cycle();
    sshd.listen();
    let _watcher = sandbox.watch();
    let [message] = messages(&sandbox);
    assert!(message.contains("Parked: 1 session from outside tmux"), "{message}");
    assert!(sandbox.agents().is_empty());

    over_ssh(&sshd, &laptop, &format!("claude --resume {conversation}")).mode();
    assert_eq!(
        sandbox.service(&["restore", "app", "--json"]).success().row("app")["outcome"],
        "running"
    );
    assert_eq!((sandbox.agents().len(), sandbox.status().rows().len()), (1, 1));
}

#[test]
fn the_config_can_have_it_restored_or_ignored() {
    for is_power_cut in [false, true] {
        let (sandbox, laptop) = (Sandbox::new(), Sandbox::new());
        sandbox.configure("outside_tmux", "restore");
        let (sshd, _watcher) = (Sshd::start(&sandbox), sandbox.watch());
        talk(&sshd, &laptop);
        kept(&sandbox);
        if is_power_cut {
            sandbox.power_cycle();
            sandbox.restore().success();
        } else {
            sshd.cut_connections();
        }
        sandbox.wait_for_record("app", |record| record["run"]["by_okaeri"] == true);
        assert_same_in_tmux(&sandbox);
    }
    let (sandbox, laptop) = (installed(), Sandbox::new());
    sandbox.configure("outside_tmux", "ignore");
    let sshd = Sshd::start(&sandbox);
    talk(&sshd, &laptop);
    assert!(sandbox.snapshot().rows().is_empty());
    sandbox.okaeri(&["check"]).success().prints("the config ignores it");
}

#[test]
fn a_mode_that_only_its_screen_showed_comes_back_no_wider_and_that_is_said() {
    let (sandbox, laptop) = (Sandbox::new(), Sandbox::new());
    let (sshd, _watcher) = (Sshd::start(&sandbox), sandbox.watch());
    let terminal = over_ssh(&sshd, &laptop, "claude --permission-mode acceptEdits");
    terminal.mode();
    terminal.type_line("apple");
    kept(&sandbox);
    wait_until("a key that is known to be later than the prompt", || {
        terminal.press("Right");
        sandbox.okaeri(&["show", "app"]).stdout.contains("not known")
    });
    terminal.switch_to_mode("plan");
    sandbox.snapshot();
    sandbox.power_cycle();
    sandbox.okaeri(&["wake", "app"]).success().prints("could not be read outside tmux");
    assert_eq!(sandbox.pane("app").mode(), "plan");
}

#[test]
fn adopt_waits_for_the_turn_and_moves_it_into_tmux() {
    let (sandbox, laptop) = (Sandbox::new(), Sandbox::new());
    sandbox.okaeri(&["adopt"]).exits(2).warns("no kept session runs outside tmux");
    let sshd = Sshd::start(&sandbox);
    let terminal = talk(&sshd, &laptop);
    terminal.type_line("SLOW");
    wait_until("the turn", || sandbox.agents()[0].entry["status"] == "busy");
    let adopt = sandbox.spawn(sandbox.command("okaeri").arg("adopt"));
    adopt.wait_for_text("waiting for the turn of app");
    sandbox.release_turns();
    adopt.wait().success().prints("resumed").prints("it is in tmux now");
    assert_eq!(sandbox.pane("app").ask("fig"), "turns=3 seen=[apple|SLOW|fig]");
    assert_eq!(sandbox.agents().len(), 1);
    sandbox.okaeri(&["adopt", "app"]).exits(1).warns("in tmux already");
}

#[test]
fn adopt_from_inside_takes_effect_after_the_turn() {
    let (sandbox, laptop) = (Sandbox::new(), Sandbox::new());
    let sshd = Sshd::start(&sandbox);
    talk(&sshd, &laptop).type_line(&tool("okaeri adopt >~/said"));
    wait_until("its answer", || {
        sandbox.read("said").contains("will be moved into tmux when this turn is over")
    });
    sandbox.wait_for_record("app", |record| record["run"]["by_okaeri"] == true);
    assert!(sandbox.pane("app").ask("fig").starts_with("turns=3 seen=[apple|TOOL"));
}

#[test]
fn adopt_leaves_running_what_could_not_come_back() {
    let (sandbox, laptop) = (Sandbox::new(), Sandbox::new());
    let (sshd, settings) = (Sshd::start(&sandbox), sandbox.write("settings.json", "{}"));
    over_ssh(&sshd, &laptop, &format!("claude --settings {}", settings.display())).mode();
    std::fs::remove_file(settings).unwrap();
    sandbox.okaeri(&["adopt"]).exits(1).warns("left running");
    assert_eq!(sandbox.status().row("app")["outside_tmux"], true);
    assert_eq!(sandbox.launches().len(), 1);
}

#[test]
fn older_ones_are_folded_away_and_not_erased() {
    let (sandbox, laptop) = (Sandbox::new(), Sandbox::new());
    let (sshd, watcher) = (Sshd::start(&sandbox), sandbox.watch());
    talk(&sshd, &laptop);
    kept(&sandbox);
    sshd.cut_connections();
    sandbox.wait_for_record("app", |record| record["state"] == "parked");
    watcher.stop(Signal::TERM);
    sandbox.copy_closed_session("app", 39);
    sandbox.snapshot();
    sandbox.okaeri(&["ls"]).success().warns("30 older sessions");
    assert_eq!(sandbox.okaeri(&["ls", "--json"]).rows().len(), 10);
    assert_eq!(sandbox.status().rows().iter().filter(|row| row["state"] == "parked").count(), 40);
}

#[test]
fn a_parked_one_makes_way_for_a_tmux_session_of_its_name() {
    let (sandbox, laptop) = (Sandbox::new(), Sandbox::new());
    let (sshd, _watcher) = (Sshd::start(&sandbox), sandbox.watch());
    talk(&sshd, &laptop);
    kept(&sandbox);
    sshd.cut_connections();
    sandbox.wait_for_record("app", |record| record["state"] == "parked");
    sandbox.start("app").ask("quince");
    sandbox.okaeri(&["stop", "app"]).success();
    sandbox.okaeri(&["restore", "app"]).success();
    assert_eq!(sandbox.pane("app").ask("fig"), "turns=2 seen=[quince|fig]");
    sandbox.okaeri(&["peek", "app-2"]).success().prints("seen=[apple]");
}

#[test]
fn a_key_during_a_turn_of_an_older_release_makes_the_mode_unknown() {
    let (sandbox, laptop) = (Sandbox::new(), Sandbox::new());
    sandbox.switch("version", "2.1.289");
    let (sshd, _watcher) = (Sshd::start(&sandbox), sandbox.watch());
    let terminal = over_ssh(&sshd, &laptop, "claude --permission-mode acceptEdits");
    terminal.mode();
    terminal.type_line("SLOW");
    sandbox.wait_for_record("app", |record| record["mid_turn"] == true);
    wait_until("a key that is known to be later than the prompt", || {
        terminal.press("Right");
        sandbox.okaeri(&["show", "app"]).stdout.contains("not known")
    });
    sandbox.release_turns();
    kept(&sandbox);
    sandbox.okaeri(&["show", "app"]).prints("not known");
}
