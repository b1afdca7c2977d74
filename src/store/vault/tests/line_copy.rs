use std::fs;
use std::path::PathBuf;

use proptest::prelude::*;
use proptest::sample::Index;
use tempfile::TempDir;

use crate::model::samples::seeded;
use crate::store::vault::lines::MAX_LINE;
use crate::store::vault::{Damage, LineCopy, VaultEntry};
use crate::store::{Store, files};

const METADATA: &str = "{\"mode\":\"auto\"}\n";

fn is_turn(line: &[u8]) -> bool {
    serde_json::from_slice::<serde_json::Value>(line).is_ok_and(|line| line["turn"].is_u64())
}

/// A transcript, its copy, and every turn that has been written to it.
struct Talk {
    transcript: PathBuf,
    entry: VaultEntry,
    may_be_rewritten: bool,
    turns: Vec<String>,
    _directory: TempDir,
}

impl Talk {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        Self {
            transcript: directory.path().join("talk.jsonl"),
            may_be_rewritten: false,
            entry: Store::at(directory.path(), "boot").vault_entry("claude", "talk"),
            turns: Vec::new(),
            _directory: directory,
        }
    }

    /// With a turn of each of these lengths, all of them copied.
    fn with_turns(lengths: &[usize]) -> Self {
        let mut talk = Self::new();
        lengths.iter().for_each(|&length| talk.take_turn(length));
        talk
    }

    fn copy(&self) -> LineCopy<'_> {
        let (entry, transcript) = (&self.entry, &self.transcript);
        LineCopy { entry, transcript, is_turn: &is_turn, may_be_rewritten: self.may_be_rewritten }
    }

    fn bytes(&self) -> Vec<u8> {
        fs::read(&self.transcript).unwrap_or_default()
    }

    fn write(&self, bytes: impl AsRef<[u8]>) {
        fs::write(&self.transcript, bytes).unwrap();
    }

    /// As an agent does, it ends a torn line first.
    fn append(&self, line: &str) {
        let mut bytes = self.bytes();
        if bytes.last().is_some_and(|last| !b"\n\0".contains(last)) {
            bytes.push(b'\n');
        }
        self.write([&bytes, line.as_bytes()].concat());
    }

    fn next_turn(&mut self, length: usize) -> String {
        let text = self.turns.len().to_string().repeat(length);
        let line = format!("{{\"turn\":{},\"text\":\"{text}\"}}\n", self.turns.len());
        self.turns.push(line.clone());
        line
    }

    fn take_turn(&mut self, length: usize) {
        let line = self.next_turn(length);
        self.append(&line);
        self.update();
    }

    fn update(&self) {
        self.copy().update(false).unwrap();
    }

    fn repair(&self) -> Option<Damage> {
        self.copy().repair().unwrap()
    }

    /// Whether an agent that skips damaged lines would read every turn, once and in order.
    fn is_whole(&self) -> bool {
        let bytes = self.bytes();
        let lines = bytes.split(|&byte| byte == b'\n');
        let turns = self.turns.iter().map(|turn| turn.trim_end().as_bytes());
        lines.filter(|line| is_turn(line)).eq(turns)
    }
}

#[derive(Clone, Debug)]
enum Step {
    Turn(usize),
    Metadata,
    Delete,
    Truncate(Index),
    Nuls(Index, usize),
    Stub,
    Update,
    Repair,
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        3 => (1..20usize).prop_map(Step::Turn),
        2 => (2000..9000usize).prop_map(Step::Turn),
        2 => Just(Step::Metadata),
        1 => Just(Step::Delete),
        1 => any::<Index>().prop_map(Step::Truncate),
        1 => (any::<Index>(), 1..600usize).prop_map(|(at, count)| Step::Nuls(at, count)),
        1 => Just(Step::Stub),
        2 => Just(Step::Update),
        1 => Just(Step::Repair),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, ..seeded() })]

    #[test]
    fn every_copied_turn_comes_back_once_and_in_order(steps in prop::collection::vec(step(), 1..16)) {
        let mut talk = Talk::with_turns(&[1]);
        for step in steps.into_iter().chain([Step::Repair]) {
            let mut bytes = talk.bytes();
            match step {
                Step::Turn(length) => talk.take_turn(length),
                Step::Metadata => talk.append(METADATA),
                Step::Delete => _ = fs::remove_file(&talk.transcript),
                Step::Truncate(at) => talk.write(&bytes[..at.index(bytes.len() + 1)]),
                Step::Nuls(at, count) => {
                    let start = at.index(bytes.len() + 1);
                    bytes[start..].iter_mut().take(count).for_each(|byte| *byte = 0);
                    talk.write(bytes);
                }
                Step::Stub => talk.write(METADATA.repeat(3)),
                Step::Update => talk.update(),
                Step::Repair => {
                    let was_whole = talk.is_whole();
                    prop_assert_eq!(talk.repair().is_none(), was_whole);
                    prop_assert!(talk.is_whole());
                    prop_assert!(!was_whole || talk.bytes() == bytes);
                }
            }
        }
    }

    #[test]
    fn the_copy_is_the_whole_lines_however_the_writes_were_split(
        lengths in prop::collection::vec(1..6000usize, 1..6),
        cuts in prop::collection::vec(any::<Index>(), 1..6),
    ) {
        let mut talk = Talk::new();
        let all: String = lengths.into_iter().map(|length| talk.next_turn(length)).collect();
        let mut ends: Vec<_> = cuts.iter().map(|cut| cut.index(all.len())).chain([all.len()]).collect();
        ends.sort();
        for end in ends {
            talk.write(&all[..end]);
            talk.update();
            let whole = all[..end].rfind('\n').map_or(0, |newline| newline + 1);
            prop_assert_eq!(fs::read_to_string(talk.copy().segment(0)).unwrap_or_default(), &all[..whole]);
        }
        prop_assert_eq!(talk.entry.size().unwrap(), all.len() as u64);
    }

    #[test]
    fn a_copy_that_was_killed_at_any_byte_is_finished_by_the_next(cut in any::<Index>()) {
        let talk = Talk::with_turns(&[10, 5000, 10]);
        let all = talk.bytes();
        fs::write(talk.copy().segment(0), &all[..cut.index(all.len())]).unwrap();
        talk.update();
        fs::remove_file(&talk.transcript).unwrap();
        prop_assert_eq!(talk.repair(), Some(Damage::Missing));
        prop_assert_eq!(talk.bytes(), all);
    }
}

#[test]
fn a_repair_names_the_damage_and_keeps_what_was_there() {
    let first_turn = Talk::new().next_turn(1);
    for (left, repair) in [
        ("", Damage::NoTurns),
        (METADATA, Damage::NoTurns),
        (&first_turn, Damage::CutShort),
        ("{\"turn\":9}\n", Damage::LaterTurnsOnly),
    ] {
        let talk = Talk::with_turns(&[1, 1]);
        talk.write(left);
        assert_eq!(talk.repair(), Some(repair));
        let mut kept: Vec<_> = files::walk(&talk.entry.directory).map(Result::unwrap).collect();
        kept.retain(|(name, _)| name.to_string_lossy().starts_with("replaced-"));
        let kept = fs::read_to_string(talk.entry.directory.join(&kept[0].0));
        assert_eq!(kept.unwrap(), left);
    }
}

#[test]
fn a_turn_that_is_in_or_behind_a_hole_is_put_back() {
    let mut talk = Talk::with_turns(&[5000]);
    talk.append("\0\0\0");
    talk.take_turn(9000);
    assert_eq!(talk.repair(), Some(Damage::CutShort));
    assert!(talk.is_whole());

    let mut bytes = talk.bytes();
    bytes[7000..7500].fill(0);
    talk.write(bytes);
    assert_eq!(talk.repair(), Some(Damage::CutShort));
    assert!(talk.is_whole());
}

/// A line for each word: a turn if the word is a number, and else metadata of that type.
fn lines(words: &str) -> String {
    let line = |word: &str| match word.parse::<u64>() {
        Ok(turn) => format!("{{\"type\":\"message\",\"turn\":{turn}}}\n"),
        Err(_) if word == "HOLE" => "\0\0\0\0\n".into(),
        Err(_) => {
            let (kind, rest) = word.split_once('.').unwrap_or((word, ""));
            format!("{{\"type\":\"{kind}\",\"rest\":\"{rest}\"}}\n")
        }
    };
    words.split_whitespace().map(line).collect()
}

#[test]
fn a_change_made_on_purpose_stays_and_damage_does_not() {
    const BEFORE: &str = "head 1 2 3";
    for (may_be_rewritten, changed, after_repair) in [
        // An agent takes turns back, goes on in another file, or gives it a new title.
        (true, "head 1 rewind", "head 1 rewind"),
        (true, "head.new 1 rewind 4", "head.new 1 rewind 4"),
        (true, "head rewind", "head rewind"),
        (true, "head.next 4", "head.next 4"),
        (true, "head.title 1 2 3", "head.title 1 2 3"),
        (true, "head 1", BEFORE),
        (true, "head", BEFORE),
        (true, "", BEFORE),
        (true, "head 1 HOLE 3 4", "head 1 2 3 4"),
        (true, "4", "head 1 2 3 4"),
        // The user removes a line, or takes a secret out of one.
        (false, "head 1 3", "head 1 3"),
        (false, "head 1 9 3 4", "head 1 9 3 4"),
        (false, "head 9 2 3", "head 9 2 3"),
        (false, "head 1 HOLE 3", BEFORE),
        (false, "head 1 4", "head 1 2 3 4"),
        (false, "3 4", "head 1 2 3 4"),
    ] {
        for (is_seen, is_deleted) in [(false, false), (true, false), (true, true)] {
            let case = format!("{changed:?}, {may_be_rewritten} {is_seen} {is_deleted}");
            let talk = Talk { may_be_rewritten, ..Talk::new() };
            talk.write(lines(BEFORE));
            talk.update();
            talk.write(lines(changed));
            // Both writes may fall within one tick of the clock.
            let file = fs::File::open(&talk.transcript).unwrap();
            file.set_modified(std::time::UNIX_EPOCH).unwrap();
            if is_seen {
                talk.update();
            }
            // What has no turns is not worth putting back.
            let is_deleted = is_deleted && after_repair.contains(char::is_numeric);
            if is_deleted {
                fs::remove_file(&talk.transcript).unwrap();
            }
            assert_eq!(talk.repair().is_some(), is_deleted || changed != after_repair, "{case}");
            assert_eq!(String::from_utf8(talk.bytes()).unwrap(), lines(after_repair), "{case}");
        }
    }
}

#[test]
fn a_transcript_that_its_open_agent_shortens_stays_short_and_rewrites_do_not_add_up() {
    let talk = Talk { may_be_rewritten: true, ..Talk::new() };
    for words in ["head 1 2 3 4", "head.a 1 2 3", "head.bb 1 2 3", "head.bb 1"] {
        talk.write(lines(words));
        talk.copy().update(true).unwrap();
    }
    assert_eq!(talk.repair(), None);
    let last_two = lines("head.bb 1 2 3 head.bb 1");
    assert_eq!(talk.entry.size().unwrap(), last_two.len() as u64);
}

#[test]
fn saving_with_crlf_doubles_no_turn() {
    let talk = Talk::new();
    talk.write(lines("head 1 2"));
    talk.update();
    talk.write(lines("head 1 2").replace('\n', "\r\n"));
    assert_eq!(talk.repair(), None);
}

#[test]
fn a_line_too_long_to_parse_comes_back_byte_for_byte() {
    let talk = Talk::with_turns(&[1, MAX_LINE + (3 << 19), 1]);
    let all = talk.bytes();
    talk.write(&all[..all.len() - 1000]);
    assert_eq!(talk.repair(), Some(Damage::CutShort));
    assert!(talk.bytes() == all);
}
