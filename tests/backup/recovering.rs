use okaeri_lab::scenes::assert_remembers;
use okaeri_lab::{Sandbox, Signal, git, json, programs, wait_until};

use super::Repository;
use crate::commands::scenes::{add_inbox, messages, with_service};
use crate::moving::{at_work, memory, two_machines};

fn a_dead_host_is_rebuilt(restic: &std::path::Path) {
    let ((old, new), repository) = (two_machines(), Repository::new());
    for sandbox in [&old, &new] {
        sandbox.shim("restic", &format!(r#"echo "$1" >>~/calls; exec {} "$@""#, restic.display()));
        repository.serve(sandbox);
    }
    old.configure("watch.revive_limit", 7);
    old.write(".claude/.credentials.json", "{\"login\": \"MARKED\"}");
    old.write(memory(&old, "git/app"), "likes apples");
    at_work(&old);
    old.start_in("parked", &old.project("parked"), &["--append-system-prompt", "MARKEDx9Q2k7Lw"])
        .ask("apple");
    old.okaeri(&["park", "parked"]).success();
    old.okaeri(&["backup"]).exits(2).warns("okaeri backup --init");
    old.okaeri(&["backup", "--init"])
        .success()
        .prints("backed up 2 sessions")
        .prints("no git repository");
    let (first, calls) =
        (repository.snapshots(&old)[0]["time"].as_str().unwrap().to_owned(), old.read("calls"));
    old.okaeri(&["backup"]).success().prints("nothing has changed");
    assert_eq!(old.read("calls"), calls);
    assert_remembers(&old.pane("app"));
    git::run(&old, "git/app", "git commit -qam later; echo later >later");
    old.okaeri(&["backup"]).success().prints("backed up");
    assert!(
        !old.run(&mut repository.restic(&old, &["dump", "latest", "/"]))
            .success()
            .stdout
            .contains("MARKED")
    );
    let state = git::state(&old, "git/app");
    drop(old);

    new.okaeri(&["backup"]).success().prints("no session to back up");
    new.okaeri(&["recover", "--host", "nowhere"]).exits(2).warns("no backup fits");
    new.okaeri(&["recover"]).success().warns("may still be running").prints("app: imported");
    assert_eq!(git::state(&new, "git/app"), state);
    assert_eq!(new.read(memory(&new, "git/app")), "likes apples");
    assert!(new.read(".config/okaeri/config.toml.recovered").contains("revive_limit = 7"));
    let watcher = new.watch();
    new.wait_for_notice("app", "imported");
    watcher.stop(Signal::TERM);
    new.set_trust(&new.project("app"), true);
    new.restore().success();
    assert_eq!(new.pane("app").ask("cherry"), "turns=3 seen=[apple|banana|cherry]");
    assert_eq!(new.status().row("parked")["state"], "parked");

    let earlier = Sandbox::with_home_named("earlier");
    repository.serve(&earlier);
    earlier.write("git/app/own", "own");
    earlier.okaeri(&["recover", "--at", &first]).exits(1).prints("is in the way");
    earlier.okaeri(&["peek", "app"]).prints("turns=1 ");
    assert_eq!(programs::entries(&earlier.path("git/app")).count(), 1);
}

#[test]
fn a_dead_host_is_rebuilt_with_the_systems_restic() {
    a_dead_host_is_rebuilt(&programs::tool("restic"));
}

#[test]
fn real_restic_at_its_newest_rebuilds_a_dead_host() {
    a_dead_host_is_rebuilt(&programs::from_conda("restic"));
}

fn each_failure_is_named(restic: &std::path::Path) {
    let (sandbox, repository) = (Sandbox::new(), Repository::new());
    sandbox.link(sandbox.bin("restic"), restic);
    sandbox.start("app").ask("apple");
    let fails = |why: &str| _ = sandbox.okaeri(&["backup"]).exits(2).warns(why);
    fails("set backup.repository");
    let mut own = sandbox.command("okaeri");
    sandbox
        .run(
            own.args(["backup", "--init"])
                .env("RESTIC_REPOSITORY", repository.path())
                .env("RESTIC_PASSWORD", "made-up"),
        )
        .success();
    sandbox.configure("backup.repository", repository.path());
    fails("no password is set");
    sandbox.configure("backup.password_command", "echo wrong");
    fails("the password is wrong");
    sandbox.configure("backup.password_command", "echo made-up");
    sandbox.okaeri(&["backup", "--init"]).exits(2).warns("exists already");

    // It has the repository to itself while it waits for the new password.
    let mut holder = repository.restic(&sandbox, &["key", "passwd"]);
    let holder = sandbox.spawn(holder.stdin(std::process::Stdio::piped()));
    wait_until("the lock", || {
        programs::entries(&std::path::Path::new(&repository.path()).join("locks"))
            .any(|lock| lock.file_name().unwrap().len() == 64)
    });
    fails("the repository is locked");
    holder.stop(Signal::KILL);
    sandbox.okaeri(&["backup"]).success().prints("backed up");

    sandbox.configure("backup.repository", "rest:http://127.0.0.1:1/");
    fails("the repository cannot be reached");
}

#[test]
fn each_failure_is_named_with_the_systems_restic() {
    each_failure_is_named(&programs::tool("restic"));
}

#[test]
fn real_restic_at_its_newest_has_each_failure_named() {
    each_failure_is_named(&programs::from_conda("restic"));
}

#[test]
fn the_watcher_backs_up_and_tells_of_failures_and_is_never_held_up() {
    let (sandbox, repository) = (with_service(Sandbox::new()), Repository::new());
    add_inbox(&sandbox);
    repository.serve(&sandbox);
    sandbox.configure("backup.every", "1s");
    sandbox.start("app").ask("apple");
    sandbox.okaeri(&["check"]).success().prints("there is no backup yet");
    sandbox.shim("restic", "echo 'Fatal: write data/1: no space left on device' >&2; exit 1");
    let _watcher = sandbox.watch();
    let [message] = messages(&sandbox);
    assert!(
        message.contains("The backup keeps failing: the disk of the repository is full"),
        "{message}"
    );
    sandbox.okaeri(&["check"]).success().prints("the last attempt failed");

    sandbox.shim(
        "restic",
        "nice >~/niceness; until [ -e ~/go ]; do sleep 0.1; done; [ $1 != snapshots ] || echo []",
    );
    wait_until("a restic that hangs", || sandbox.read("niceness") == "19\n");
    sandbox.start("second");
    sandbox.wait_for_record("second", |record| record["state"] == "running");
    sandbox.write("go", "");
    wait_until("a backup", || !sandbox.okaeri(&["check"]).stdout.contains("failed"));
    sandbox.okaeri(&["check"]).success().prints("the backup was up to date");
}

#[test]
fn only_its_own_snapshots_are_thinned_out() {
    let (sandbox, repository) = (Sandbox::new(), Repository::new());
    repository.serve(&sandbox);
    let pane = sandbox.start("app");
    sandbox.okaeri(&["backup", "--init"]).success();
    let own = repository.snapshots(&sandbox).remove(0);
    let tags = format!("okaeri,{}", own["tags"][1].as_str().unwrap());
    let make = |tag: &str, time: &str| {
        sandbox
            .run(
                &mut repository
                    .restic(&sandbox, &["backup", "--tag", tag, "--time", time, "password"]),
            )
            .success()
    };
    for minute in 0..8 {
        make(&tags, &format!("2020-01-01 10:0{minute}:00"));
    }
    make("okaeri,okaeri-other", "2019-01-01 10:00:00");
    pane.ask("apple");
    sandbox.okaeri(&["backup"]).success();
    let left = repository.snapshots(&sandbox);
    assert_eq!((left.len(), &left[0]["tags"]), (9, &json!(["okaeri", "okaeri-other"])));
}

#[test]
fn a_repository_that_cannot_be_packed_is_told_of_and_stops_no_other() {
    let ((old, new), repository) = (two_machines(), Repository::new());
    let old = with_service(old);
    add_inbox(&old);
    [&old, &new].into_iter().for_each(|sandbox| repository.serve(sandbox));
    at_work(&old);
    old.start("broken").ask("apple");
    let lose_object =
        "git init -q; echo a >a; git add a; git commit -qm a; echo b >a; git commit -qam b
        rm .git/objects/$(git rev-parse HEAD~:a | sed 's|..|&/|')";
    git::run(&old, "git/broken", lose_object);
    for words in [&["backup", "--init"][..], &["backup"], &["backup"]] {
        old.okaeri(words).exits(1).prints("broken: its work is not in the archive");
    }
    let _watcher = old.watch();
    let [message] = messages(&old);
    assert!(message.contains("The backup is not whole: broken: its work"), "{message}");
    new.okaeri(&["recover"])
        .exits(1)
        .prints("when it was backed up, its work is not in the archive");
    assert_eq!(git::state(&new, "git/app"), git::state(&old, "git/app"));
    new.okaeri(&["peek", "broken"]).prints("turns=1 ");
}

#[test]
fn a_shallow_clone_that_has_been_deepened_is_recovered_whole() {
    let ((old, new), repository) = (two_machines(), Repository::new());
    [&old, &new].into_iter().for_each(|sandbox| repository.serve(sandbox));
    git::with_work(&old, "full");
    old.start("app").ask("apple");
    git::run(&old, "git/app", r#"git clone -q --depth 1 "file://$PWD/../full" ."#);
    old.okaeri(&["backup", "--init"]).success();
    git::run(&old, "git/app", "git fetch -q --unshallow");
    old.okaeri(&["backup"]).success();
    new.okaeri(&["recover"]).success();
    assert_eq!(git::state(&new, "git/app"), git::state(&old, "git/app"));
}
