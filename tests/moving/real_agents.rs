//! The real Claude Code and Codex move there and back, and are recovered on a third machine.

use okaeri_lab::other_agents::CODEX;
use okaeri_lab::programs::NEWEST_CLAUDE;
use okaeri_lab::{Sandbox, git, wait_until};

use super::{at_work, join, memory};
use crate::backup::Repository;

/// Backs a machine up, deletes it, and recovers its sessions on another.
fn rebuild(old: Sandbox, new: &Sandbox) {
    let (repository, state) = (Repository::new(), git::state(&old, "git/app"));
    repository.serve(&old);
    old.okaeri(&["backup", "--init"]).success();
    drop(old);
    repository.serve(new);
    new.okaeri(&["recover"]).success();
    assert_eq!(git::state(new, "git/app"), state);
}

#[test]
fn claude_code_moves_there_and_back_and_is_recovered() {
    let [here, there, new] = ["home", "elsewhere", "new"].map(Sandbox::with_home_named);
    [&here, &there, &new].iter().for_each(|sandbox| sandbox.install_claude(NEWEST_CLAUDE));
    let _sshd = join(&here, &there);
    here.write(memory(&here, "git/app"), "- The user likes quinces.\n");
    at_work(&here);
    here.pane("app").switch_to_mode("acceptEdits");
    let first = here.api().turns().remove(0);
    let assert_shown = |sandbox: &Sandbox, prompt: &str, answer: &str| {
        let pane = sandbox.pane("app");
        assert_eq!((pane.mode(), &*pane.ask(prompt)), ("acceptEdits", answer));
        let turn = sandbox.api().turns().pop().unwrap();
        assert_eq!((&turn.model, &turn.tools), (&first.model, &first.tools));
    };

    here.okaeri(&["move", "app", "box", "--trust"]).success().prints("answered with yes");
    assert_eq!(git::state(&there, "git/app"), git::state(&here, "git/app"));
    assert_shown(&there, "banana", "turns=2 seen=[apple|banana]");
    git::run(&there, "git/app", "git commit -qam there; echo later >later");
    here.okaeri(&["move", "box:app"]).success();
    assert_eq!(git::state(&there, "git/app"), git::state(&here, "git/app"));
    assert_shown(&here, "cherry", "turns=3 seen=[apple|banana|cherry]");

    rebuild(here, &new);
    new.restore().exits(1).prints("trust dialog");
    new.okaeri(&["trust", "app"]).success();
    assert_shown(&new, "fig", "turns=4 seen=[apple|banana|cherry|fig]");
    // A new conversation knows of the memory only through its file.
    new.pane("app").clear();
    new.pane("app").ask("grape");
    assert!(new.api().turns().pop().unwrap().context.contains("likes quinces"));
    there.okaeri(&["ls"]).prints("no sessions are kept");
}

#[test]
fn codex_moves_there_and_back_and_is_recovered() {
    let [here, there, new] = ["home", "elsewhere", "new"].map(Sandbox::with_home_named);
    let _sshd = join(&here, &there);
    let codex = CODEX.install(&here);
    let (moved, recovered) = (codex.install_on(&there), codex.install_on(&new));
    git::with_work(&here, "app");
    codex.ask(&codex.start("app", &["--no-daemon", "-s", "read-only"]), "apple");
    wait_until("its record", || {
        here.snapshot().rows().iter().any(|row| row["conversation"].is_string())
    });

    here.okaeri(&["move", "app", "box"]).success();
    assert_eq!(git::state(&there, "git/app"), git::state(&here, "git/app"));
    assert_eq!(moved.ask(&there.pane("app"), "banana"), ["apple", "banana"]);
    git::run(&there, "git/app", "git commit -qam there; echo later >later");
    here.okaeri(&["move", "box:app"]).success();
    assert_eq!(git::state(&there, "git/app"), git::state(&here, "git/app"));
    assert_eq!(
        codex.ask(&here.pane_of(&here.okaeri(&["ls", "--json"]).row("app")), "cherry"),
        ["apple", "banana", "cherry"]
    );

    rebuild(here, &new);
    new.restore().success();
    assert_eq!(recovered.ask(&new.pane("app"), "fig"), ["apple", "banana", "cherry", "fig"]);
}
