//! Files and lines of any length, with little memory.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use okaeri_lab::scenes::{assert_remembers, recorded};
use okaeri_lab::{Output, Sandbox};

use crate::vault::scenes;

/// More than all the memory that [`capped`] allows.
const LONG_LINE: u64 = 130 << 20;

/// Runs okaeri with 128 MiB of memory. A limit on address space would also count the 64 MiB that
/// glibc reserves for a thread and never uses.
#[track_caller]
fn capped(sandbox: &Sandbox, arguments: &[&str]) -> Output {
    let mut command = sandbox.command("sh");
    command.args(["-c", r#"ulimit -S -d 131072 && exec okaeri "$@""#, "sh"]).args(arguments);
    sandbox.run(&mut command)
}

fn length(path: &Path) -> u64 {
    path.metadata().unwrap().len()
}

#[test]
fn a_line_longer_than_memory_is_copied_and_repaired_and_stops_no_session() {
    let (sandbox, [long, _]) = recorded(["long", "other"]);
    sandbox.power_cycle();
    let transcript = sandbox.transcript(&long);
    let mut file = File::options().append(true).open(&transcript).unwrap();
    file.write_all(br#"{"type":"attachment","data":""#).unwrap();
    let chunk = vec![b'x'; 1 << 20];
    for _ in 0..LONG_LINE >> 20 {
        file.write_all(&chunk).unwrap();
    }
    file.write_all(b"\"}\n").unwrap();
    let whole = length(&transcript);
    capped(&sandbox, &["snapshot"]).success();
    assert_eq!(length(&scenes::directory(&sandbox, &long).join("0.jsonl")), whole);

    fs::remove_file(&transcript).unwrap();
    // The agents belong to this server, and so do not share okaeri's limit.
    sandbox.tmux().open("shell", sandbox.home(), &[]);
    let restored = capped(&sandbox, &["restore", "--json"]).success().prints("was missing");
    assert_eq!(restored.row("long")["outcome"], "resumed");
    assert!(length(&transcript) >= whole);
    assert_remembers(&sandbox.pane("other"));
    let mut start = String::new();
    File::open(&transcript).unwrap().take(whole - LONG_LINE).read_to_string(&mut start).unwrap();
    assert!(start.contains("apple"));
}

#[test]
fn a_file_over_the_limit_is_named_and_costs_nothing_else() {
    let (sandbox, [big, other]) = recorded(["big", "other"]);
    let side = sandbox.transcript(&big).with_extension("");
    sandbox.write(side.join("small.txt"), "small");
    File::create(side.join("huge.txt")).unwrap().set_len(5 << 30).unwrap();
    let answers = ["big", "other"].map(|name| sandbox.pane(name).ask("banana"));
    let said = "huge.txt is over the limit of 4 GiB";
    capped(&sandbox, &["snapshot"]).success().warns(said);
    capped(&sandbox, &["check"]).exits(1).prints(said);
    assert!(
        scenes::holds(&sandbox, &big, &answers[0]) && scenes::holds(&sandbox, &other, &answers[1])
    );

    let exported = capped(&sandbox, &["export", "--move", "-o", "x.tgz"]);
    exported.exits(1).prints(said).prints("big: exported").prints("other: moved");
    assert!(!sandbox.state_directory().join("staging").exists());
    let new = Sandbox::new();
    for name in ["big", "other"] {
        new.project(name);
    }
    new.okaeri(&["import", sandbox.path("x.tgz").to_str().unwrap()]).success();
    new.restore().success();
    assert_eq!(new.pane("big").ask("cherry"), "turns=3 seen=[apple|banana|cherry]");
    assert_eq!(new.read(new.transcript(&big).with_extension("").join("small.txt")), "small");
}

#[test]
fn a_transcript_over_the_limit_keeps_no_other_out_of_an_export() {
    let (sandbox, [big, _]) = recorded(["big", "other"]);
    let file = File::options().write(true).open(sandbox.transcript(&big)).unwrap();
    file.set_len(5 << 30).unwrap();
    let exported = capped(&sandbox, &["export", "-o", "x.tgz"]).exits(1);
    exported.prints("its conversation is not in the archive").prints("over the limit of 4 GiB");
    let new = Sandbox::new();
    new.project("other");
    let imported = new.okaeri(&["import", sandbox.path("x.tgz").to_str().unwrap()]);
    imported.exits(1).prints("its conversation is not in the archive");
    new.okaeri(&["restore", "other"]).success();
    assert_remembers(&new.pane("other"));
}

/// Writes an archive of a manifest and of one transcript, which is that many letters.
fn write_archive(path: &Path, manifest: &str, transcript: Option<(&str, u64)>) {
    let gzip =
        flate2::write::GzEncoder::new(File::create(path).unwrap(), flate2::Compression::none());
    let mut tar = tar::Builder::new(gzip);
    let mut append = |name: &str, size, content: &mut dyn Read| {
        let mut header = tar::Header::new_gnu();
        header.set_size(size);
        tar.append_data(&mut header, name, content).unwrap();
    };
    append("manifest.json", manifest.len() as u64, &mut manifest.as_bytes());
    if let Some((name, size)) = transcript {
        append(name, size, &mut io::repeat(b'x').take(size));
    }
    tar.into_inner().unwrap().finish().unwrap();
}

#[test]
fn an_archive_with_more_in_it_than_memory_holds_leaves_nothing_behind() {
    let (old, [id]) = recorded(["app"]);
    let (new, archive) = (Sandbox::new(), old.path("x.tgz"));
    let import = || capped(&new, &["import", archive.to_str().unwrap()]);
    let manifest = |sessions: &str, files, bytes| {
        let home = old.home();
        format!(
            r#"{{"format":2,"files":{files},"bytes":{bytes},"home":{home:?},"sessions":[{sessions}]}}"#
        )
    };
    let left = || ["staging", "vault"].map(|name| new.state_directory().join(name).exists());

    write_archive(&archive, &manifest(&["{\"a\":0}"; 300_000].join(","), 0, 0), None);
    import().exits(2).warns("over the limit of 3,000,000 values");
    assert_eq!(left(), [false; 2]);

    let manifest = manifest(&old.stored()[0].to_string(), 1, LONG_LINE);
    write_archive(&archive, &manifest, Some((&format!("claude-{id}/transcript.jsonl"), LONG_LINE)));
    import().exits(1).prints("its conversation is not in the archive");
    assert_eq!(left(), [false; 2]);
}

#[test]
fn what_a_killed_import_has_left_goes_with_the_next_snapshot() {
    let sandbox = Sandbox::new();
    let staging = sandbox.state_directory().join("staging");
    sandbox.write(staging.join("left/claude-id/transcript.jsonl"), "private");
    sandbox.snapshot();
    assert!(!staging.exists());
}
