//! A move that would fail or overwrite leaves the session where it was.

use okaeri_lab::scenes::{agent_pids, assert_remembers};
use okaeri_lab::{Sandbox, Signal, git, json};

use super::{at_work, join, two_machines};

#[track_caller]
fn assert_refused(here: &Sandbox, there: &Sandbox, why: &str) {
    let files = || {
        git::run(there, there.home(), "mkdir -p git; find git -type f | sort | xargs -rd'\n' cksum")
    };
    let before = (agent_pids(here), agent_pids(there), files());
    for more in [&[][..], &["--dry-run"]] {
        here.okaeri(&[&["move", "app", "box", "--trust"], more].concat()).exits(1).warns(why);
    }
    assert_eq!((agent_pids(here), agent_pids(there), files()), before);
}

#[test]
fn work_on_the_other_side_is_never_overwritten() {
    let (here, there) = two_machines();
    let _sshd = join(&here, &there);
    here.configure("move.include", json!([".env"]));
    at_work(&here);
    let clone = format!("git clone -q {} .", here.path("git/app").display());
    for (script, why) in [
        ("echo own >own".into(), "is in the way"),
        ("git init -q -b trunk; git commit -q --allow-empty -m other".into(), "another repository"),
        (format!("{clone}; echo own >>kept"), "has changes of its own"),
        (format!("{clone}; echo own >own"), "has changes of its own"),
        (format!("{clone}; echo KEY=own >.env"), "has its own .env"),
        (format!("{clone}; git commit -q --allow-empty -m own"), "main has commits"),
        (
            format!("{clone}; git checkout -q --detach; git commit -q --allow-empty -m own"),
            "has commits",
        ),
        (format!("{clone}; git rev-parse HEAD >.git/MERGE_HEAD"), "in the middle of a merge"),
        (
            format!("{clone}; git checkout -q other; git worktree add -q ../two main"),
            "has the branch",
        ),
    ] {
        git::run(
            &there,
            there.home(),
            &format!("rm -rf git; mkdir -p git/app; cd git/app; {script}"),
        );
        assert_refused(&here, &there, why);
    }
    git::run(&there, there.home(), &format!("rm -rf git; mkdir -p git/app; cd git/app; {clone}"));
    there.set_trust(&there.project("app"), true);
    there.start_in("other", &there.project("app"), &[]);
    assert_refused(&here, &there, "another session is running");
}

#[test]
fn what_the_other_side_lacks_is_named() {
    let (here, there) = two_machines();
    let sshd = join(&here, &there);
    at_work(&here);
    there.switch("logged-out", "");
    assert_refused(&here, &there, "claude is not logged in");
    std::fs::remove_file(there.path(".local/bin/claude")).unwrap();
    assert_refused(&here, &there, "claude is missing");
    there.link(there.bin("okaeri"), okaeri_lab::programs::released_okaeri());
    assert_refused(&here, &there, "install the same version");
    sshd.signal(Signal::KILL);
    assert_refused(&here, &there, "cannot be reached");
    here.okaeri(&["move", "nothing", "box"]).exits(2).warns("no session is named");
    here.okaeri(&["move", "app", "--", "-oProxyCommand=x"]).exits(2).warns("expected a host");
}

#[test]
fn what_stands_in_the_way_here_is_named() {
    let (here, there) = two_machines();
    let _sshd = join(&here, &there);
    let pane = here.tmux().open(
        "app",
        &here.project("app"),
        &["env", "ANTHROPIC_AUTH_TOKEN=k9Xq2LmZ7pW4", "claude"],
    );
    pane.ask("apple");
    assert_refused(&here, &there, "is no git repository");
    git::with_work(&here, "app");
    assert_refused(&here, &there, "ANTHROPIC_AUTH_TOKEN");
    git::run(&here, "git/app", "mkdir .git/rebase-merge");
    assert_refused(&here, &there, "in the middle of a rebase");
    okaeri_lab::ssh::Sshd::start(&here).admit(&here, "self");
    here.okaeri(&["move", "app", "self"]).exits(1).warns("it is on self already");
}

#[test]
fn a_session_that_does_not_resume_there_goes_on_here_and_can_be_moved_later() {
    let (here, there) = two_machines();
    let _sshd = join(&here, &there);
    at_work(&here);
    there.set_trust(&there.path("git/app"), true);
    there.switch("die-on-resume", "boom");
    here.okaeri(&["move", "app", "box"]).exits(1).warns("boom").warns("It stays where it was");
    assert!(there.agents().is_empty());
    assert_remembers(&here.pane("app"));

    there.switch_off("die-on-resume");
    git::run(&here, "git/app", "echo more >>changed");
    here.okaeri(&["move", "app", "box"]).success();
    assert_eq!(there.pane("app").ask("cherry"), "turns=3 seen=[apple|banana|cherry]");
    assert_eq!(git::state(&there, "git/app"), git::state(&here, "git/app"));
}

#[test]
fn an_ignored_file_there_is_not_overwritten_and_a_change_here_stops_the_way_back() {
    let (here, there) = two_machines();
    let _sshd = join(&here, &there);
    at_work(&here);
    let clone = format!(
        "git clone -q {} .; echo binary >>.git/info/exclude; echo own >binary",
        here.path("git/app").display()
    );
    git::run(&there, there.project("app"), &clone);
    here.okaeri(&["move", "app", "box", "--trust"]).exits(1).warns("has its own binary");
    assert_eq!(there.read("git/app/binary"), "own\n");
    assert_remembers(&here.pane("app"));

    git::run(&there, "git/app", "rm binary .git/info/exclude");
    here.okaeri(&["move", "app", "box", "--trust"]).success();
    git::run(&here, "git/app", "echo meanwhile >>changed");
    here.okaeri(&["move", "box:app"]).exits(1).warns("has changes of its own");
    assert!(here.read("git/app/changed").ends_with("meanwhile\n") && here.agents().is_empty());
    assert_eq!(there.agents().len(), 1);
}
