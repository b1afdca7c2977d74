use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use tempfile::TempDir;

use crate::model::lifecycle::windows::DAY;
use crate::store::vault::{Arrival, Mirror, Role, VaultEntry, fingerprint};
use crate::store::{Store, files};

const TASKS: Role = Role::DeletableSide { retention: Some(Duration::from_secs(30 * 24 * 3600)) };

/// An agent's directory, and its copy.
struct Scene {
    source: PathBuf,
    entry: VaultEntry,
    role: Role,
    root: TempDir,
}

fn set_age(path: &Path, age: Duration) {
    File::open(path).unwrap().set_modified(SystemTime::now() - age).unwrap();
}

fn contents(directory: &Path) -> String {
    let text = |name: &Path| fs::read_to_string(files::join(directory, name)).unwrap();
    let names = files::walk(directory).map(|found| found.unwrap().0).sorted();
    names.map(|name| format!("{}={}", name.display(), text(&name))).join(" ")
}

impl Scene {
    /// A directory with these files, each `NAME=TEXT`, written a day ago and copied.
    fn new(role: Role, files: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        let entry = Store::at(root.path(), "boot").vault_entry("agent", "id");
        let scene = Self { source: root.path().join("source"), entry, role, root };
        scene.change(files);
        for (name, _) in files::walk(&scene.source).map(Result::unwrap) {
            set_age(&files::join(&scene.source, &name), DAY);
        }
        scene.update(true);
        scene
    }

    /// Writes each `NAME=TEXT`, and removes each bare `NAME`. The name `.` is the whole source.
    fn change(&self, changes: &str) {
        for change in changes.split(' ').filter(|change| !change.is_empty()) {
            match change.split_once('=') {
                Some((name, text)) => {
                    let path = files::join(&self.source, name.as_ref());
                    fs::create_dir_all(path.parent().unwrap()).unwrap();
                    fs::write(path, text).unwrap();
                }
                None if change == "." => files::remove(&self.source).unwrap(),
                None => files::remove(&self.source.join(change)).unwrap(),
            }
        }
    }

    fn mirror(&self) -> Mirror<'_> {
        let (entry, source) = (&self.entry, &self.source);
        Mirror { entry, source, copy: entry.whole(), role: self.role }
    }

    fn update(&self, is_open: bool) {
        self.mirror().update(&[PathBuf::new()], is_open).unwrap();
    }

    fn repaired(&self) -> String {
        self.mirror().repair().unwrap();
        contents(&self.source)
    }

    fn fingerprint(&self) -> Option<String> {
        fingerprint(&self.mirror().best_files(&[PathBuf::new()]).unwrap()).unwrap()
    }

    /// Exports to another machine, which installs what is ahead.
    fn send_to(&self, other: &Self) -> Arrival {
        let staged = other.root.path().join("staged");
        files::remove(&staged).unwrap();
        fs::create_dir_all(staged.join("whole")).unwrap();
        for (name, path) in self.mirror().best_files(&[PathBuf::new()]).unwrap() {
            fs::copy(path, staged.join("whole").join(name)).unwrap();
        }
        self.entry.note_export(self.fingerprint().unwrap(), &staged).unwrap();
        let arrival =
            other.entry.compare_versions(other.fingerprint(), self.fingerprint(), &staged).unwrap();
        if arrival == Arrival::Ahead {
            other.entry.accept(&staged).unwrap();
            other.mirror().install(&other.entry.imported().join("whole")).unwrap();
            other.entry.adopt_ancestors().unwrap();
            files::remove(&other.entry.set_import_aside().unwrap()).unwrap();
        }
        arrival
    }
}

#[test]
fn damage_is_repaired_and_a_change_on_purpose_stays_whether_or_not_it_was_seen() {
    const BEFORE: &str = "a.json=[1,2] d/log.jsonl=1\n2\n plan.md=x\ny\n";
    let all = [Role::Transcript, Role::Side, TASKS];
    for (roles, change, after) in [
        (&all[..], ".", BEFORE),
        (&all, "a.json=", BEFORE),
        (&all, "a.json=[1,", BEFORE),
        (&all, "a.json=[7,8,9", BEFORE),
        (&all, "plan.md=x\n\0\0", BEFORE),
        (&all, "d/log.jsonl=1\n", BEFORE),
        (&all, "a.json=[1]", "a.json=[1] d/log.jsonl=1\n2\n plan.md=x\ny\n"),
        (&all, "plan.md=x\n", "a.json=[1,2] d/log.jsonl=1\n2\n plan.md=x\n"),
        (&all, "a.json= new=n", "a.json=[1,2] d/log.jsonl=1\n2\n new=n plan.md=x\ny\n"),
        (&[Role::Transcript, Role::Side], "a.json d", BEFORE),
        (&[TASKS], "a.json d", "plan.md=x\ny\n"),
        (&[Role::Transcript, TASKS], "a.json d new=n", "new=n plan.md=x\ny\n"),
    ] {
        for (&role, is_seen) in roles.iter().flat_map(|role| [(role, false), (role, true)]) {
            let scene = Scene::new(role, BEFORE);
            scene.change(change);
            if is_seen {
                scene.update(false);
            }
            assert_eq!(scene.repaired(), after, "{role:?} {change:?} {is_seen}");
            scene.update(false);
            scene.change(".");
            assert_eq!(scene.repaired(), after, "{role:?} {change:?} {is_seen}, and then all");
        }
    }
}

#[test]
fn a_task_that_the_sweep_or_a_power_cut_took_comes_back() {
    let swept = Scene::new(TASKS, "1.json=1 2.json=2");
    set_age(&swept.source.join("1.json"), 40 * DAY);
    swept.update(true);
    swept.change("1.json");
    let cut = Scene::new(TASKS, "1.json=1 2.json=2");
    cut.change("1.json");
    set_age(&cut.source, 2 * DAY);
    for scene in [swept, cut] {
        scene.update(false);
        assert_eq!(scene.repaired(), "1.json=1 2.json=2");
    }
}

#[test]
fn a_directory_follows_its_open_agent_and_keeps_what_may_have_been_lost() {
    let scene = Scene::new(Role::Transcript, "log.jsonl=1\n2\n old=o open.lock=7 state=s");
    scene.change("old log.jsonl=1\n");
    scene.update(true);
    scene.change("state");
    scene.update(true);
    scene.change(".");
    scene.update(true);
    assert_eq!(scene.repaired(), "log.jsonl=1\n");
    scene.change(". log.jsonl=3\n4\n");
    scene.update(true);
    assert_eq!(contents(&scene.entry.directory.join("previous")), "log.jsonl=1\n");
}

#[test]
fn a_single_file_is_followed_and_repaired_like_a_directory() {
    let scene = Scene::new(Role::Transcript, "=one\n");
    scene.change("=other\ntext\n");
    scene.update(true);
    for damage in [".", "=", "=other\nte"] {
        scene.change(damage);
        scene.update(false);
        assert_eq!(scene.repaired(), "=other\ntext\n");
    }
}

#[test]
fn only_the_named_parts_are_copied_and_a_log_is_appended_to() {
    let scene = Scene::new(Role::Side, "log.jsonl=1\n other=a");
    let inode = || scene.entry.whole().join("log.jsonl").metadata().unwrap().ino();
    let before = inode();
    scene.change("log.jsonl=1\n2\n other=b d/new=n");
    std::os::unix::fs::symlink(scene.source.join("other"), scene.source.join("link")).unwrap();
    scene.mirror().update(&["log.jsonl", "d", "link", "none"].map(PathBuf::from), true).unwrap();
    assert_eq!(contents(&scene.entry.whole()), "d/new=n log.jsonl=1\n2\n other=a");
    assert_eq!(inode(), before);
}

#[test]
fn a_file_over_the_limit_is_named_and_stops_no_other() {
    let scene = Scene::new(Role::Side, "");
    let many: Vec<_> = (10..90).map(|number| format!("{number}={number}")).collect();
    scene.change(&many.join(" "));
    File::create(scene.source.join("30.big")).unwrap().set_len(files::MAX_FILE + 1).unwrap();
    let error = scene.mirror().update(&[PathBuf::new()], true).unwrap_err();
    assert!(error.to_string().contains("30.big is over the limit of 4 GiB"), "{error}");
    scene.change(".");
    assert_eq!(scene.repaired(), many.join(" "));
}

#[test]
fn a_directory_from_another_machine_replaces_only_a_version_that_it_descends_from() {
    let (here, there) = (Scene::new(Role::Transcript, "a=1 b=1"), Scene::new(Role::Transcript, ""));
    assert_eq!(here.send_to(&there), Arrival::Ahead);
    assert_eq!(here.send_to(&there), Arrival::NothingNew);
    there.change("a=2 b c=2");
    assert_eq!(here.send_to(&there), Arrival::NothingNew);
    assert_eq!(there.send_to(&here), Arrival::Ahead);
    assert_eq!(here.repaired(), "a=2 c=2");
    here.change("a=here");
    there.change("a=there");
    assert_eq!(there.send_to(&here), Arrival::Diverged);
    assert_eq!(here.repaired(), "a=here c=2");
}
