//! Files that `git status` does not show are neither lost nor opened to others.

use okaeri_lab::{Sandbox, git, json};

use super::{at_work, join, two_machines};

/// Gives `there` a clone of the repository `app`, and runs a script in it.
fn clone(here: &Sandbox, there: &Sandbox, script: &str) {
    let script = format!("git clone -q {} .; {script}", here.path("git/app").display());
    git::run(there, there.project("app"), &script);
}

fn changes(sandbox: &Sandbox) -> String {
    git::run(sandbox, "git/app", "git status --short; git diff")
}

#[test]
fn a_file_that_became_ignored_there_is_still_here_after_the_way_back() {
    let (here, there) = two_machines();
    let _sshd = join(&here, &there);
    at_work(&here);
    here.okaeri(&["move", "app", "box", "--trust"]).success();
    git::run(&there, "git/app", "printf 'new/\\nlink\\n' >>.gitignore; rm binary");
    here.okaeri(&["move", "box:app"]).success();
    assert_eq!(git::state(&here, "git/app"), git::state(&there, "git/app"));
    assert_eq!(here.read("git/app/new/file"), "new\n");
    assert!(here.path("git/app/link").is_symlink() && !here.path("git/app/binary").exists());
}

#[test]
fn changes_there_that_git_is_told_not_to_look_at_are_never_undone() {
    for option in ["--assume-unchanged", "--skip-worktree"] {
        let (here, there) = two_machines();
        let _sshd = join(&here, &there);
        at_work(&here);
        let hide =
            format!("for f in kept changed; do git update-index {option} $f; echo own >$f; done");
        clone(&here, &there, &hide);
        let flag = git::run(&there, "git/app", "git ls-files -v kept");
        here.okaeri(&["move", "app", "box", "--trust"]).exits(1).warns("has its own changed");
        assert_eq!(there.read("git/app/changed"), "own\n");

        git::run(&there, "git/app", "git show HEAD:changed >changed");
        here.okaeri(&["move", "app", "box", "--trust"]).success();
        assert_eq!(there.read("git/app/kept"), "own\n");
        assert_eq!(git::run(&there, "git/app", "git ls-files -v kept"), flag);
        assert_eq!(changes(&there), changes(&here));
    }
}

#[test]
fn a_sparse_checkout_there_gets_the_changes_outside_it() {
    for options in ["--cone", "--cone --sparse-index"] {
        let (here, there) = two_machines();
        let _sshd = join(&here, &there);
        at_work(&here);
        git::run(
            &here,
            "git/app",
            "mkdir in out; touch in/a out/b out/same; git add in out; git commit -qm more in out; echo b >out/b",
        );
        clone(&here, &there, &format!("git sparse-checkout set {options} in"));
        here.okaeri(&["move", "app", "box", "--trust"]).success();
        assert_eq!(changes(&there), changes(&here), "{options}");
        assert!(!there.path("git/app/out/same").exists());
    }
}

#[test]
fn a_private_file_stays_private() {
    let (here, there) = two_machines();
    let _sshd = join(&here, &there);
    here.configure("move.include", json!([".env"]));
    at_work(&here);
    git::run(&here, "git/app", "chmod 600 .env new/file");
    here.okaeri(&["move", "app", "box", "--trust"]).success();
    let readable = "find .env new .git/objects -type f -perm /077";
    assert_eq!(git::run(&there, "git/app", readable), "");
}

#[test]
fn an_import_does_not_take_over_another_repository() {
    let (here, there) = two_machines();
    at_work(&here);
    let (file, _) = super::archives::export(&here);
    let other = "git init -q -b trunk; echo own >own; git add own; git commit -qm own";
    git::run(&there, there.project("app"), other);
    let before = git::state(&there, "git/app");
    there.okaeri(&["import", &file]).exits(1).prints("holds another repository");
    assert_eq!(git::state(&there, "git/app"), before);
}

#[test]
fn two_sessions_in_two_worktrees_move_one_after_the_other() {
    let (here, there) = two_machines();
    let _sshd = join(&here, &there);
    at_work(&here);
    // The first to move is on the branch that `git init` begins with.
    git::run(&here, "git/app", "git worktree add -q -b master ../side");
    here.set_trust(&here.path("git/side"), true);
    here.start_in("side", &here.path("git/side"), &[]).ask("apple");
    here.okaeri(&["move", "side", "box", "--trust"]).success();
    git::run(&here, "git/app", "echo more >>changed");
    here.okaeri(&["move", "app", "box", "--trust"]).success();
    for checkout in ["git/app", "git/side"] {
        assert_eq!(git::state(&there, checkout), git::state(&here, checkout));
    }
}
