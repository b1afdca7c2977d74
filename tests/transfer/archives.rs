//! Archives that are damaged, or say what no export would.

use std::fs::{self, File};
use std::io::Read;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use okaeri_lab::{Sandbox, Value, json};
use tar::EntryType;

use crate::transfer::{export, import};

type Entries = Vec<(String, EntryType, Vec<u8>)>;

/// A copy of an archive, with changes to its manifest and to the entries after that.
fn edited(file: &str, edit: impl FnOnce(&mut Value, &mut Entries)) -> String {
    let mut entries = Entries::new();
    for entry in tar::Archive::new(GzDecoder::new(File::open(file).unwrap())).entries().unwrap() {
        let (mut entry, mut content) = (entry.unwrap(), Vec::new());
        entry.read_to_end(&mut content).unwrap();
        entries.push((entry.path().unwrap().display().to_string(), EntryType::Regular, content));
    }
    let (name, kind, manifest) = entries.remove(0);
    let mut manifest: Value = serde_json::from_slice(&manifest).unwrap();
    edit(&mut manifest, &mut entries);
    entries.insert(0, (name, kind, manifest.to_string().into()));

    let copy = format!("{file}.edited");
    let mut tar =
        tar::Builder::new(GzEncoder::new(File::create(&copy).unwrap(), Compression::fast()));
    for (name, kind, content) in entries {
        // The name goes in an entry of its own, since the library would refuse a bad one.
        for (kind, content) in [(EntryType::GNULongName, name.as_bytes()), (kind, &content[..])] {
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(kind);
            header.set_size(content.len() as u64);
            tar.append_data(&mut header, "entry", content).unwrap();
        }
    }
    tar.into_inner().unwrap().finish().unwrap();
    copy
}

fn exported() -> (Sandbox, String) {
    let old = Sandbox::new();
    old.start("app").ask("hello");
    let file = export(&old, &[]);
    (old, file)
}

#[track_caller]
fn assert_refused(new: &Sandbox, file: &str, why: &str) {
    import(new, file).exits(2).warns(why);
    for left in ["records.json", "vault", "staging"] {
        assert!(!new.state_directory().join(left).exists(), "{left} was written");
    }
}

#[test]
fn a_damaged_or_truncated_archive_is_refused_whole() {
    let ((_old, file), new) = (exported(), Sandbox::new());
    let bytes = fs::read(file).unwrap();
    for at in [0, 20, bytes.len() / 2, bytes.len() - 6, bytes.len() - 1] {
        let mut flipped = bytes.clone();
        flipped[at] ^= 0x55;
        for content in [&bytes[..at], &flipped] {
            assert_refused(
                &new,
                new.write("bad", content).to_str().unwrap(),
                "nothing was imported",
            );
        }
    }
}

#[test]
fn a_manifest_that_is_newer_oversized_or_untrue_is_refused_whole() {
    let ((_old, file), new) = (exported(), Sandbox::new());
    for (pointer, value, why) in [
        ("/format", json!(4), "upgrade okaeri"),
        ("/bytes", json!(u64::MAX), "limit of 64 GiB"),
        ("/bytes", json!(1), "more than its manifest says"),
        ("/files", json!(200_001), "limit of 200,000 files"),
        ("/files", json!(99), "cut short"),
        ("/sessions/0/agent", json!("../x"), "unknown agent"),
        ("/sessions/0/conversation/id", json!("../x"), "conversation id"),
    ] {
        let bad = edited(&file, |manifest, _| *manifest.pointer_mut(pointer).unwrap() = value);
        assert_refused(&new, &bad, why);
    }
}

#[test]
fn links_and_names_that_lead_elsewhere_are_refused() {
    let ((_old, file), new) = (exported(), Sandbox::new());
    let outside = new.path("outside");
    for (name, kind, why) in [
        ("../../../../outside", EntryType::Regular, "out of its place"),
        (outside.to_str().unwrap(), EntryType::Regular, "out of its place"),
        ("link", EntryType::Symlink, "a link"),
        ("link", EntryType::Link, "a link"),
        (&"x".repeat(1 << 20), EntryType::Regular, "a header is too long"),
    ] {
        let bad = edited(&file, |_, entries| (entries[0].0, entries[0].1) = (name.into(), kind));
        assert_refused(&new, &bad, why);
        assert!(!outside.exists());
    }
}

#[test]
fn a_record_chooses_neither_the_program_nor_where_a_restore_writes() {
    let ((_old, file), new) = (exported(), Sandbox::new());
    let outside = new.root().join("outside");
    let bad = edited(&file, |manifest, _| {
        let record = &mut manifest["sessions"][0];
        record["id"] = json!("../../outside");
        record["conversation"]["transcript"] = json!(outside);
        record["place"]["socket"] = json!(outside);
        record["launch"]["command"] = json!([outside]);
        for name in ["CLAUDE_CONFIG_DIR", "HOME", "PATH", "NODE_OPTIONS"] {
            record["launch"]["env"][name] = json!(outside);
        }
    });
    new.project("app");
    import(&new, &bad).success().prints("is left out");
    assert!(!new.read(new.records_file()).contains("outside"));
    assert_eq!(new.restore().success().row("app")["outcome"], "resumed");
    assert!(!outside.exists());
}

#[test]
fn what_hooks_exported_is_dropped_from_an_archive_of_the_first_release() {
    let ((_old, file), new) = (exported(), Sandbox::new());
    let with_secret = edited(&file, |manifest, entries| {
        let name = entries[0].0.replace("transcript.jsonl", "side/session-env/hook-0.sh");
        entries.push((name, EntryType::Regular, b"hunter2".into()));
        manifest["files"] = json!(entries.len());
        manifest["bytes"] = json!(entries.iter().map(|entry| entry.2.len()).sum::<usize>());
    });
    new.project("app");
    let has = |text| new.run(new.command("grep").args(["-rqs", text, "."])).code;
    import(&new, &with_secret).success();
    assert_eq!([has("hello"), has("hunter2")], [0, 1]);
    new.restore().success();
    assert_eq!(has("hunter2"), 1);
}

#[test]
fn a_session_of_an_agent_that_is_not_known_here_keeps_no_other_out() {
    let ((_old, file), new) = (exported(), Sandbox::new());
    let mixed = edited(&file, |manifest, _| {
        let mut other = manifest["sessions"][0].clone();
        (other["name"], other["agent"]) = (json!("other"), json!("elm"));
        manifest["sessions"].as_array_mut().unwrap().insert(0, other);
    });
    let imported = import(&new, &mixed).exits(1).prints("app: imported");
    imported.prints("other: skipped").prints("its agent elm is not known here");
    assert_eq!(new.stored().len(), 1);
}
