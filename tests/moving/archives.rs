//! Work and memory in an export.

use okaeri_lab::scenes::assert_remembers;
use okaeri_lab::{Sandbox, git, programs};

use super::{at_work, memory, two_machines};

pub fn export(sandbox: &Sandbox) -> (String, okaeri_lab::Output) {
    let file = sandbox.path("all.tar.gz").display().to_string();
    let output = sandbox.okaeri(&["export", "--work", "-o", &file]).success();
    (file, output)
}

#[test]
fn the_work_arrives_and_what_is_left_out_is_named() {
    let (here, there) = two_machines();
    at_work(&here);
    git::run(
        &here,
        "git/app",
        "git init -q build/x; git init -q vendor; touch .gitmodules; git update-index --assume-unchanged 日本",
    );
    here.start("plain").ask("apple");
    let (file, output) = export(&here);
    output
        .prints("ignored files in ~/git/app (.env, build/)")
        .prints("inside it in ~/git/app (vendor/)")
        .prints("submodules")
        .prints("not to look at in ~/git/app (日本)")
        .prints("~/git/plain, which is no git repository");
    git::run(&here, "git/app", "rm -r vendor");
    there.okaeri(&["import", &file]).success().prints("made the repository ~/git/app");
    assert_eq!(git::state(&there, "git/app"), git::state(&here, "git/app"));
    assert!(!there.path("git/app/.env").exists() && there.agents().is_empty());
    there.okaeri(&["import", &file]).success().prints("already here");
    there.write("git/app/changed", "own");
    there.okaeri(&["import", &file]).exits(1).prints("has changes of its own");
    assert_eq!(there.read("git/app/changed"), "own");
}

#[test]
fn repositories_of_every_kind_arrive() {
    let commits = "git init -q -b main; echo a >a; git add a; git commit -qm one; echo b >b; git add b; git commit -qm two";
    for script in [
        "git init -q -b unborn; echo a >a; git add a; echo b >b".into(),
        format!(
            "{commits}; git checkout -q --detach HEAD~; rm a; mkdir a; echo x >a/x; echo y >\"$(printf 'line\\nbreak')\""
        ),
        format!(
            "mkdir ../full; cd ../full; {commits}; cd ../app; git clone -q --depth 1 \"file://$PWD/../full\" .; git rm -q --cached a"
        ),
        format!(
            "git init -q --object-format=sha256 -b main; {commits}; echo mine >>.git/info/exclude; touch mine"
        ),
    ] {
        let (here, there) = two_machines();
        here.start("app").ask("apple");
        git::run(&here, "git/app", &script);
        there.okaeri(&["import", &export(&here).0]).success();
        let state = |sandbox| {
            git::run(
                sandbox,
                "git/app",
                "git status; git diff; git diff --cached; git log --all --format=%H; git fsck --no-dangling",
            )
        };
        assert_eq!(state(&there), state(&here), "{script}");
    }
}

#[test]
fn work_goes_to_a_hidden_directory_only_if_the_user_says_so() {
    let (here, there) = two_machines();
    git::with_work(&here, ".hidden");
    here.set_trust(&here.project(".hidden"), true);
    here.start_in("app", &here.project(".hidden"), &[]).ask("apple");
    let (file, _) = export(&here);
    there.okaeri(&["import", &file]).exits(1).prints("hidden directory");
    assert!(!there.path("git/.hidden").exists());
    there
        .okaeri(&[
            "import",
            &file,
            "--map",
            &format!("{}=~/git/.hidden", here.project(".hidden").display()),
        ])
        .success();
    assert_eq!(git::state(&there, "git/.hidden"), git::state(&here, "git/.hidden"));
}

#[test]
fn a_memory_that_differs_is_kept_beside_the_one_that_is_there() {
    let (here, there) = two_machines();
    here.start("app").ask("apple");
    here.write(memory(&here, "git/app"), "from here");
    here.write(memory(&here, "git/app").replace("MEMORY", "topic"), "new");
    let own = there.write(memory(&there, "git/app"), "own");
    let file = here.path("all.tar.gz").display().to_string();
    here.okaeri(&["export", "-o", &file]).success();
    for _ in 0..2 {
        there
            .okaeri(&["import", &file])
            .success()
            .prints("both are kept")
            .prints("MEMORY.imported-");
    }
    let mut texts =
        Vec::from_iter(programs::entries(own.parent().unwrap()).map(|path| there.read(path)));
    texts.sort();
    assert_eq!(
        (there.read(own), texts),
        ("own".into(), ["from here", "new", "own"].map(String::from).into())
    );
}

#[test]
fn a_session_whose_archive_nobody_reads_runs_on_here() {
    let here = Sandbox::new();
    here.start("app").ask("apple");
    let reader = "until grep -q '\"closed\"' .local/state/okaeri/records.json; do sleep 0.1; done 2>/dev/null; exit 255";
    let piped = here
        .run(here.command("sh").args(["-c", &format!("okaeri export --move -o - | ({reader})")]));
    piped.warns("nothing was moved");
    assert_remembers(&here.pane("app"));
}
