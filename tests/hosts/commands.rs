use okaeri_lab::scenes::{agent_pids, column};
use okaeri_lab::{Signal, json, wait_until};

use super::{answer_with, list_as_box, two_hosts};
use crate::commands::scenes::question;
use crate::top::screen::Top;

#[test]
fn lists_cover_every_host_and_no_host_passes_on_its_own() {
    let (here, there) = two_hosts();
    let _sshd = list_as_box(&here, &there);
    there.configure("hosts", json!(["beyond"]));
    there.write(
        ".profile",
        there.read(".profile") + "echo 'Welcome, {friend}'; printf no-newline\n",
    );
    let listed = here.okaeri(&["ls", "--json"]).success();
    assert_eq!(column(&listed, "label"), ["app", "box:app"]);
    assert_eq!(
        (&listed.rows()[0]["host"], &listed.rows()[1]["host"]),
        (&json!(null), &json!("box"))
    );
    assert_eq!(listed.json()["hosts"], json!([{"host": "box", "problem": null}]));
    here.okaeri(&["search", "quince"]).success().prints("$ okaeri attach box:app");
    here.okaeri(&["check"])
        .success()
        .prints("ok   box:app: will resume")
        .prints("Safe to reboot every host");
    assert_eq!(here.okaeri(&["check", "--json"]).rows()[1]["host"], "box");
    assert_eq!(column(&here.okaeri(&["ls", "--local", "--json"]), "label"), ["app"]);
    here.okaeri(&["search", "--local", "quince"]).exits(1);

    there.pane("app").type_line(&question());
    there.pane("app").wait_for_status("waiting");
    let table = here.okaeri(&["ls"]).success().prints("Which database?").stdout;
    assert!(table.lines().nth(1).unwrap().starts_with("box:app"), "{table}");
    here.okaeri(&["check"])
        .exits(1)
        .prints("fix: okaeri attach box:app")
        .prints("Not safe to reboot every host");
    here.okaeri(&["check", "--local"]).success();
}

#[test]
fn a_name_with_a_host_works_wherever_a_name_does_and_stays_text() {
    let (here, there) = two_hosts();
    let _sshd = list_as_box(&here, &there);
    let own = agent_pids(&here);
    here.okaeri(&["peek", "box:app"]).success().prints("seen=[quince]");
    here.okaeri(&["send", "box:app", "--wait", "$(touch x) '`y`\" ;"])
        .success()
        .prints("seen=[quince|$(touch x) '`y`\" ;]");
    here.run(here.command("sh").args(["-c", "echo piped | okaeri send -w box:app"]))
        .success()
        .prints("|piped]");
    here.okaeri(&["continue", "box:app"]).success().prints("no unfinished work");
    assert_eq!(
        here.okaeri(&["show", "box:app", "--json"]).success().row("app")["label"],
        "box:app"
    );
    for (command, state) in [
        ("park", "parked"),
        ("wake", "running"),
        ("restart", "running"),
        ("stop", "closed"),
        ("restore", "running"),
    ] {
        here.okaeri(&[command, "box:app"]).success();
        assert_eq!(there.status().row("app")["state"], state);
    }
    here.okaeri(&["restart", "box:app", "--", "--effort", "low"]).success();
    assert!(there.pane("app").agent().argv.contains(&"low".into()));
    here.okaeri(&["stop", "box:app"]).success();
    here.okaeri(&["wake", "box:app"]).exits(1).warns("`okaeri restore box:app`");

    there.project("shop");
    let name = "-$(touch x) 'a' 日本";
    here.okaeri(&["start", "box:shop", &format!("--name={name}")]).success();
    here.okaeri(&["park", &format!("box:{name}")]).success();
    assert_eq!(there.status().row(name)["state"], "parked");
    assert!(!there.path("x").exists() && agent_pids(&here) == own);
    here.okaeri(&["stop", "box:nothing", "app"])
        .exits(1)
        .warns("box: error: no session is named nothing")
        .prints("stopped app");
}

#[test]
fn nothing_falls_back_to_another_host_and_a_local_name_wins() {
    let (here, there) = two_hosts();
    let _sshd = list_as_box(&here, &there);
    there.start("remote").ask("apple");
    here.start("local").ask("apple");
    here.okaeri(&["peek", "remote"]).exits(2);
    here.okaeri(&["peek", "box:local"]).exits(2);
    here.okaeri(&["peek", "other:app"]).exits(2).warns("no session is named");
    // tmux would not allow the name, so only a record can have it.
    here.okaeri(&["park", "app"]).success();
    here.write(
        here.records_file(),
        here.read(here.records_file()).replace(r#""name": "app""#, r#""name": "box:app""#),
    );
    here.okaeri(&["peek", "box:app"]).success().prints("seen=[apple]");
}

#[test]
fn a_key_that_is_limited_to_okaeri_can_list_and_attach_and_nothing_else() {
    let (here, there) = two_hosts();
    let _sshd = list_as_box(&here, &there);
    let docs =
        include_str!("../../docs/hosts.md").lines().find(|line| line.starts_with("restrict,"));
    let options = docs.unwrap().split(" ssh-ed25519").next().unwrap();
    there
        .write(".ssh/authorized_keys", format!("{options} {}", there.read(".ssh/authorized_keys")));
    here.run(here.command("ssh").args(["box", "touch x"]));
    assert!(!there.path("x").exists());
    here.okaeri(&["ls"]).success().prints("box:app");
    let terminal = Top::run(&here, "okaeri attach box:app", 100, 24);
    terminal.pane.wait_for_text("seen=[quince]");
    wait_until("the client", || !there.tmux().run(&["list-clients"]).is_empty());

    let refused = json!({"args": ["okaeri", "export", "-o", "x"], "names": ["app"]});
    here.run(
        here.command("sh").args(["-c", &format!("printf '%s\\n' '\"run\"' '{refused}' | ssh box")]),
    )
    .exits(2)
    .warns("not run for another host");
}

#[test]
fn a_wait_ends_only_when_every_host_is_safe_at_once() {
    let (here, there) = two_hosts();
    let _sshd = list_as_box(&here, &there);
    there.pane("app").begin_slow_turn();
    let check = here.spawn(here.command("okaeri").args(["check", "--wait", "--timeout", "0"]));
    wait_until("the check there", || {
        let is_remote = |pid: u32| {
            std::fs::read(format!("/proc/{pid}/cmdline"))
                .is_ok_and(|line| line.ends_with(b"remote\0"))
        };
        there.pids().into_iter().any(is_remote)
    });
    here.pane("app").begin_slow_turn();
    there.release_turns();
    check.wait_for_text("waiting for");
    here.release_turns();
    check.wait().success().prints("Safe to reboot every host");
}

#[test]
fn a_remedy_names_the_host_whichever_word_meant_the_session() {
    let (here, there) = two_hosts();
    let _sshd = list_as_box(&here, &there);
    let id = there.status().row("app")["id"].as_str().unwrap().to_owned();
    there.okaeri(&["stop", "app"]).success();
    here.okaeri(&["wake", &format!("box:{id}")]).exits(1).warns("`okaeri restore box:app`");
}

#[test]
fn tsv_names_the_host_and_says_what_is_stale() {
    let (here, there) = two_hosts();
    let sshd = list_as_box(&here, &there);
    here.okaeri(&["ls", "--tsv"]).success().prints("\nbox:app\trunning\t");
    sshd.signal(Signal::KILL);
    here.okaeri(&["ls", "--tsv"]).exits(1).prints("\nbox:app\tstale\t");
}

#[test]
fn a_session_that_is_started_and_attached_there_has_the_shells_variables() {
    let (here, there) = two_hosts();
    let _sshd = list_as_box(&here, &there);
    let interactive = "\ncase $- in *i*) export FROM_PROMPT=yes ;; esac\n";
    there.write(".profile", there.read(".profile") + interactive);
    there.project("shop");
    let _terminal = Top::run(&here, "okaeri start -a box:shop --name shop", 100, 24);
    wait_until("the client", || !there.tmux().run(&["list-clients"]).is_empty());
    assert_eq!(there.pane("shop").agent().environment["FROM_PROMPT"], "yes");
}

#[test]
fn agents_that_a_host_does_not_keep_yet_are_named() {
    let (here, there) = two_hosts();
    let _sshd = list_as_box(&here, &there);
    there.start("new").ask("apple");
    here.okaeri(&["ls"]).exits(1).warns("box: not kept yet: 1 agent");
}

#[test]
fn the_remedy_inside_a_failure_names_the_host() {
    let (here, there) = two_hosts();
    let _sshd = list_as_box(&here, &there);
    let mut row = there.status().row("app");
    let what = "it would differ; to start it all the same: okaeri restore --anyway app";
    row["reason"] = json!(what);
    row["notices"] = json!([{"kind": "held", "what": what, "fix": "", "since": row["since"]}]);
    answer_with(&there, json!({"sessions": [[row, null]], "warnings": []}));
    let listed = here.okaeri(&["ls", "--json"]).rows().remove(1);
    let wanted = what.replace("anyway app", "anyway box:app");
    assert_eq!(
        (&listed["reason"], &listed["notices"][0]["what"]),
        (&json!(wanted), &json!(wanted))
    );
}
