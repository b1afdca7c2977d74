use okaeri_lab::scenes::assert_remembers;
use okaeri_lab::{Signal, git, json, wait_until};

use super::{at_work, join, memory, two_machines};
use crate::commands::scenes::tool;

const GIT_FILES: &str = "find .git -type f | sort | xargs cksum";

#[test]
fn a_session_goes_there_and_back_with_its_work_and_its_memory() {
    let (here, there) = two_machines();
    let _sshd = join(&here, &there);
    here.configure("move.include", json!([".env"]));
    at_work(&here);
    git::run(
        &here,
        "git/app",
        "git worktree add -q ../side other; echo side >../side/new; echo x >>../side/kept; cd ../side; git stash -q",
    );
    here.write(memory(&here, "git/app"), "likes apples\n");
    let (state, files) = (git::state(&here, "git/app"), git::run(&here, "git/app", GIT_FILES));

    here.okaeri(&["move", "app", "box", "--dry-run"])
        .success()
        .prints("would move app to box")
        .prints("--trust");
    assert!(!there.path("git/app").exists() && there.status().rows().is_empty());
    let moved = here.okaeri(&["move", "app", "box", "--trust"]).success();
    moved
        .prints("resumed as app")
        .prints("ignored files in ~/git/app (build/)")
        .prints("1 change of git's stash");
    assert_eq!(git::state(&there, "git/app"), state);
    assert_eq!(git::state(&there, "git/side"), git::state(&here, "git/side"));
    assert_eq!(git::run(&here, "git/app", GIT_FILES), files);
    assert_eq!(
        git::run(&there, "git/app", "git remote get-url origin; git tag; cat .env"),
        "https://example.invalid/app\nv1\nKEY=1\n"
    );
    assert_eq!(there.read(memory(&there, "git/app")), "likes apples\n");
    assert_eq!((here.agents().len(), &here.status().row("app")["state"]), (0, &json!("closed")));
    assert_remembers(&there.pane("app"));
    assert_eq!(there.status().row("app")["notices"], json!([]));
    there.okaeri(&["continue", "--all"]).prints("no session has unfinished work");
    there
        .okaeri(&["continue", "app", "--dry-run"])
        .prints(&format!("has been moved from {}", here.path("git/app").display()));
    here.okaeri(&["restore", "app"]).exits(2).warns("okaeri move box:app");
    here.okaeri(&["restart", "app", "--fresh-env"]).exits(1).warns("may be running there");
    here.okaeri(&["stop", "app"]);
    here.okaeri(&["move", "app", "box"]).success().prints("already");

    git::run(
        &there,
        "git/app",
        "git commit -qa --amend -m amended; rm new/file; echo later >later; echo KEY=2 >.env; echo y >>../side/new",
    );
    there.write(memory(&there, "git/app"), "likes bananas\n");
    there.configure("move.include", json!([".env"]));
    here.okaeri(&["move", "box:app"]).success().prints("to this machine");
    for checkout in ["git/app", "git/side"] {
        assert_eq!(git::state(&here, checkout), git::state(&there, checkout));
    }
    assert_eq!(
        [memory(&here, "git/app"), "git/app/.env".into(), "git/app/build/out".into()]
            .map(|file| here.read(file)),
        ["likes bananas\n", "KEY=2\n", "object\n"]
    );
    assert_eq!(here.pane("app").ask("cherry"), "turns=3 seen=[apple|banana|cherry]");
    assert!(there.agents().is_empty());
}

#[test]
fn only_what_the_other_side_lacks_is_sent() {
    let (here, there) = two_machines();
    let _sshd = join(&here, &there);
    at_work(&here);
    git::run(
        &here,
        "git/app",
        "head -c 2000000 /dev/urandom >big; git add big; git commit -qm big big; head -c 2000000 /dev/urandom >untracked",
    );
    let transcript = here.pane("app").agent().transcript().unwrap();
    here.write(
        &transcript,
        here.read(&transcript)
            + &format!("{}\n", json!({"type": "attachment", "text": "x".repeat(2_000_000)})),
    );
    let ssh = here.script("plain-ssh", &here.read(here.bin("ssh")));
    here.shim("ssh", &format!(r#"tee ~/sent | {} "$@""#, ssh.display()));
    let bytes_to_move = || {
        here.okaeri(&["move", "app", "box", "--trust"]).success();
        here.path("sent").metadata().unwrap().len()
    };
    assert!(bytes_to_move() > 6_000_000);
    here.okaeri(&["move", "box:app"]).success();
    assert_remembers(&here.pane("app"));
    assert!(bytes_to_move() < 300_000);
    assert_eq!(there.pane("app").ask("cherry"), "turns=3 seen=[apple|banana|cherry]");
    assert_eq!(git::state(&there, "git/app"), git::state(&here, "git/app"));
    assert_eq!(there.tmux().run(&["list-panes", "-a"]).lines().count(), 1);
}

#[test]
fn it_goes_to_another_directory_or_into_a_clean_clone_and_from_a_worktree() {
    let (here, there) = two_machines();
    let _sshd = join(&here, &there);
    git::with_work(&here, "app");
    git::run(
        &here,
        "git/app",
        "git worktree add -q -b topic ../topic; cd ../topic; mkdir sub; echo a >sub/a",
    );
    here.set_trust(&here.path("git/topic"), true);
    here.set_trust(&here.project("app"), true);
    here.start_in("app", &here.path("git/topic/sub"), &[]).ask("apple");
    git::run(
        &there,
        there.home(),
        &format!(
            "git clone -q -b other {} git/app; echo own >git/app/own",
            here.path("git/app").display()
        ),
    );
    let main = git::state(&there, "git/app");

    let to = here.path("my 'work'").display().to_string();
    here.okaeri(&["move", "app", "box", "--trust", "--to", &to])
        .success()
        .prints("left out: a worktree");
    assert_eq!(there.pane("app").agent().cwd, there.path("my 'work'/sub"));
    assert_eq!(git::state(&there, "my 'work'"), git::state(&here, "git/topic"));
    assert_eq!(git::state(&there, "git/app"), main);
    let own = git::state(&here, "git/app");
    here.okaeri(&["move", "box:app"]).success();
    assert_eq!(here.pane("app").agent().cwd, here.path("git/topic/sub"));
    assert_eq!(git::state(&here, "git/app"), own);
}

#[test]
fn a_trust_dialog_is_reported_and_the_session_stays_parked_until_that_is_answered() {
    let (here, there) = two_machines();
    let _sshd = join(&here, &there);
    at_work(&here);
    here.okaeri(&["move", "app", "box"]).exits(1).warns("trust dialog").warns("--trust");
    here.okaeri(&["ls"]).exits(1).prints("okaeri move app box");
    here.okaeri(&["wake", "app"]).exits(2).warns("may be running there");
    here.reboot();
    here.restore().success();
    assert!(here.agents().is_empty());
    there.okaeri(&["trust", "app"]).success();
    here.apply_remedy("app", "move");
    assert_eq!(here.status().row("app")["state"], "closed");
    assert_remembers(&there.pane("app"));
}

#[test]
fn it_waits_for_the_turn_and_ctrl_c_meanwhile_changes_nothing() {
    let (here, there) = two_machines();
    let _sshd = join(&here, &there);
    at_work(&here);
    here.pane("app").begin_slow_turn();
    let begin = || {
        let job = here.spawn(here.command("okaeri").args(["move", "app", "box", "--trust"]));
        job.wait_for_text("waiting for the turn of app");
        job
    };
    begin().stop(Signal::INT);
    assert_eq!(here.stored()[0]["want"], "up");
    let job = begin();
    here.release_turns();
    job.wait().success();
    assert_eq!(there.pane("app").ask("fig"), "turns=3 seen=[apple|SLOW|fig]");
    assert_eq!(there.status().row("app")["notices"], json!([]));
}

#[test]
fn from_inside_the_session_it_takes_effect_after_the_turn() {
    let (here, there) = two_machines();
    let _sshd = join(&here, &there);
    at_work(&here);
    here.pane("app")
        .type_line(&tool("okaeri move app box 2>~/refused; okaeri move app box --trust >~/said"));
    here.wait_for_record("app", |record| record["state"] == "closed");
    assert!(
        here.read("refused").contains("add --trust")
            && here.read("said").contains("when this turn is over")
    );
    wait_until("the session there", || there.status().row("app")["state"] == "running");
    assert!(there.pane("app").ask("fig").starts_with("turns=3 seen=[apple|TOOL"));
}

#[test]
fn a_move_whose_last_answer_is_lost_is_finished_by_running_it_again() {
    let (here, there) = two_machines();
    let sshd = join(&here, &there);
    at_work(&here);
    there.set_trust(&there.path("git/app"), true);
    there.switch("slow-start", "1");
    let job = here.spawn(here.command("okaeri").args(["move", "app", "box"]));
    wait_until("the launch there", || !there.launches().is_empty());
    sshd.cut_connections();
    job.wait().exits(1).warns("may be running on box");
    assert_remembers(&there.pane("app"));
    git::run(&there, "git/app", "echo later >later");

    let third = okaeri_lab::Sandbox::with_home_named("third");
    let other = okaeri_lab::ssh::Sshd::start(&third);
    other.admit(&here, "vps");
    here.okaeri(&["move", "app", "vps"]).exits(1).warns("finish that move first");
    here.okaeri(&["move", "app", "box"]).success();
    assert_eq!(
        (here.agents().len(), there.launches().len(), there.read("git/app/later")),
        (0, 1, "later\n".into())
    );
}

#[test]
fn one_that_was_typed_into_a_shell_comes_back_to_that_pane_under_its_name() {
    let (here, there) = two_machines();
    let _sshd = join(&here, &there);
    git::with_work(&here, "app");
    here.set_trust(&here.project("app"), true);
    let pane = okaeri_lab::scenes::type_into_shell(&here, "app", "claude");
    pane.ask("apple");
    for _ in 0..2 {
        here.okaeri(&["move", "app", "box", "--trust"]).success().prints("as app,");
        here.okaeri(&["move", "box:app"]).success().prints("as app,");
    }
    assert_remembers(&pane);
    for sandbox in [&here, &there] {
        assert_eq!(sandbox.tmux().run(&["list-panes", "-a"]).lines().count(), 1);
    }
}
