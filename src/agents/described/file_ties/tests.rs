use std::fs;
use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use tempfile::TempDir;

use super::{Holder, Logged};

fn pattern<T: TryFrom<String, Error = String>>(source: &str) -> T {
    source.to_owned().try_into().unwrap()
}

fn holder(home: &Path, pid: u32) -> Holder<'_> {
    let started = Timestamp::now() - SignedDuration::from_mins(1);
    Holder { home, pid, tty: Some("pts-3".into()), open_files: Vec::new(), started }
}

fn home(files: &[(&str, &str)]) -> TempDir {
    let home = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::write(home.path().join(name), text).unwrap();
    }
    home
}

#[test]
fn an_open_file_counts_through_a_linked_home() {
    let home = home(&[]);
    let (real, link) = (home.path().canonicalize().unwrap(), home.path().join("link"));
    std::os::unix::fs::symlink(&real, &link).unwrap();
    let open_files = vec![real.join("a.lock"), real.join("b.lock.json"), "/c.lock".into()];
    let holder = Holder { open_files, ..holder(&link, 7) };
    assert_eq!(holder.ids_in_open_files(&pattern("{id}.lock"), &[]), ["a"]);
}

#[test]
fn an_open_file_with_an_excepted_name_is_no_conversation() {
    let home = home(&[]);
    let home = home.path().canonicalize().unwrap();
    let open_files = vec![home.join("cleanup.lock"), home.join("a.lock")];
    let holder = Holder { open_files, ..holder(&home, 7) };
    assert_eq!(holder.ids_in_open_files(&pattern("{id}.lock"), &["cleanup".into()]), ["a"]);
}

#[test]
fn a_file_counts_if_it_is_this_processes_and_newer_than_it() {
    let home = home(&[
        ("list.json", r#"[{"id": "a", "pid": 7}, {"id": "b", "pid": 77}]"#),
        ("pts-3", "/chats/c.jsonl"),
        ("d.lock", "pid=7"),
        ("e.lock", "pid=8"),
    ]);
    let holder = |pid| holder(home.path(), pid);
    let ids =
        |holder: &Holder, path, text| holder.ids_in_files(&pattern(path), &pattern(text)).unwrap();
    assert_eq!(ids(&holder(7), "list.json", r#""id": "{id}", "pid": {pid}"#), ["a"]);
    assert_eq!(ids(&holder(7), "{id}.lock", "pid={pid}"), ["d"]);
    assert_eq!(ids(&holder(7), "{tty}", "/{id}.jsonl"), ["c"]);

    let later = Holder { started: Timestamp::now() + SignedDuration::from_secs(5), ..holder(7) };
    assert!(ids(&later, "{tty}", "/{id}.jsonl").is_empty());
    assert!(ids(&Holder { tty: None, ..holder(7) }, "{tty}", "/{id}.jsonl").is_empty());
}

#[test]
fn a_log_gives_the_last_conversation_since_the_process_started() {
    let now = Timestamp::now();
    let lines = ["7 open a", "8 open b", "7 open c", "7 close a", "8 close b"];
    let recent = lines.map(|line| format!("{now} pid {line}\n")).concat();
    let home = home(&[("log", &format!("2020-01-01T00:00:00Z pid 9 open old\n{recent}"))]);
    let logged = |pid| {
        let (text, ended) = (pattern("pid {pid} open {id}"), pattern("pid {pid} close {id}"));
        holder(home.path(), pid).id_in_log(&pattern("log"), &text, Some(&ended)).unwrap()
    };
    assert_eq!(logged(7), Logged::Open("c".into()));
    assert_eq!(logged(8), Logged::Ended);
    assert_eq!(logged(9), Logged::Nothing);
}
