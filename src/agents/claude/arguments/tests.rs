use proptest::prelude::*;

use super::*;
use crate::model::Conversation;
use crate::model::samples::{self, seeded, words as line};

fn description() -> Description {
    Description::shipped(include_str!("../claude.toml"))
}

fn resumed(launched: &str, chosen: Chosen) -> Vec<OsText> {
    let mut session = samples::session("a");
    session.launch.args = description().replayable(&line(launched));
    let mode = OpenMode::Resume(&Conversation::new("X"));
    to_open(&description(), &session, mode, &chosen, |word| word == "hello")
}

fn fresh(session: &Session, chosen: Chosen) -> Vec<OsText> {
    to_open(&description(), session, OpenMode::Fresh, &chosen, |_| false)
}

fn in_mode(mode: &str) -> Chosen {
    Chosen { mode: Some(mode.into()), ..Chosen::default() }
}

#[test]
fn the_prompt_and_what_picks_a_conversation_are_dropped() {
    for (launched, replayed) in [
        (
            "--dangerously-skip-permissions build --model opus --session-id U --add-dir a b",
            "--dangerously-skip-permissions --model opus --add-dir a b",
        ),
        ("--remote-control app -c --fork-session -w", "--remote-control app"),
        ("--resume=U --tmux=classic -rU -cd --verbose -- --model", "-d --verbose"),
        ("--append-system-prompt --continue", "--append-system-prompt --continue"),
        ("--never-heard-of a b --other=1 hello", "--never-heard-of a b --other=1"),
        ("--new-switch hello", "--new-switch"),
        ("--new-option value hello", "--new-option value"),
    ] {
        assert_eq!(resumed(launched, Chosen::default()), line(&format!("{replayed} --resume X")));
    }
}

#[test]
fn the_mode_on_record_is_passed_whatever_the_flags_and_the_transcript_say() {
    for (launched, on_record, replayed) in [
        ("--verbose", "plan", "--verbose --permission-mode plan"),
        ("--permission-mode plan", "acceptEdits", "--permission-mode acceptEdits"),
        ("--dangerously-skip-permissions", "default", "--permission-mode default"),
        ("--dangerously-skip-permissions", "bypassPermissions", "--dangerously-skip-permissions"),
        ("--permission-mode plan", "--verbose", "--permission-mode plan"),
    ] {
        let mut session = samples::session("a");
        (session.launch.args, session.mode) = (line(launched), Some(on_record.into()));
        assert_eq!(fresh(&session, in_mode("auto")), line(replayed));
    }
}

#[test]
fn no_cloud_session_is_made_again() {
    let mut session = samples::session("a");
    session.launch.args =
        line("--cloud fix --remote fix --verbose --environment env_1 --pool env_1");
    assert_eq!(fresh(&session, Chosen::default()), line("--verbose"));
    for args in ["--cloud fix", "--remote fix", "--pool env_1"] {
        assert!(!description().is_interactive(&line(args)), "{args}");
    }
}

#[test]
fn with_no_mode_on_record_the_narrower_of_flag_and_transcript_wins() {
    for (launched, session, replayed) in [
        ("--permission-mode acceptEdits", "plan", "--permission-mode plan"),
        ("--permission-mode plan", "auto", "--permission-mode plan"),
        ("--permission-mode manual", "default", "--permission-mode manual"),
        ("--dangerously-skip-permissions", "default", "--permission-mode default"),
        ("--dangerously-skip-permissions", "bypassPermissions", "--dangerously-skip-permissions"),
        ("--verbose", "bypassPermissions", "--verbose"),
        ("--verbose", "plan", "--verbose --permission-mode plan"),
    ] {
        assert_eq!(resumed(launched, in_mode(session)), line(&format!("{replayed} --resume X")));
    }
}

#[test]
fn what_was_chosen_inside_is_passed_in_the_place_of_the_flag() {
    let launched = "--model MiniMax-M2 --name a --add-dir /one";
    assert_eq!(resumed(launched, Chosen::default()), line(&format!("{launched} --resume X")));
    let (model, name) = (Some("haiku".into()), Some("b".into()));
    let chosen = Chosen { model, name, directories: line("/one /two"), ..Chosen::default() };
    let replayed = "--add-dir /one --model haiku --add-dir /two --resume X";
    assert_eq!(resumed(launched, chosen), line(replayed));
}

#[test]
fn relative_paths_keep_their_meaning_after_a_change_of_directory() {
    let mut session = samples::session("a");
    session.launch.directory = "/start".into();
    session.launch.args = line("--settings=s.json --mcp-config {} m.json");
    let replayed = fresh(&session, Chosen::default());
    assert_eq!(replayed, line("--settings /start/s.json --mcp-config {} /start/m.json"));
}

/// An option with its values, and whether it has to come back.
fn argument() -> impl Strategy<Value = (Vec<String>, bool)> {
    let plain = "[a-z 日本;#'\"\n][-a-z ;#$]{0,6}";
    let with = |options: &[&'static str], values: std::ops::RangeInclusive<usize>, kept| {
        (prop::sample::select(options.to_vec()), prop::collection::vec(plain, values))
            .prop_map(move |(option, values)| ([vec![option.to_owned()], values].concat(), kept))
    };
    prop_oneof![
        with(&["--verbose", "--restricted", BYPASS], 0..=0, true),
        with(&["--model", "--settings", "--remote-control"], 1..=1, true),
        with(&["--disallowedTools", "--add-dir"], 1..=3, true),
        with(&["--unknown"], 0..=2, true),
        with(&["--continue", "-c", "--fork-session"], 0..=0, false),
        with(&["--resume", "--worktree"], 0..=1, false),
        with(&["--session-id"], 1..=1, false),
        ".{0,8}".prop_map(|value| (vec!["--append-system-prompt".to_owned(), value], true)),
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn replay_keeps_exactly_the_lasting_options(
        arguments in prop::collection::vec(argument(), 0..8),
        prompt in "[a-z][a-z ]{0,9}",
        prompt_first: bool,
    ) {
        let texts = |keep_all: bool| -> Vec<OsText> {
            let chosen = arguments.iter().filter(|(_, kept)| keep_all || *kept);
            chosen.flat_map(|(words, _)| words).map(OsText::new).collect()
        };
        let launched = match prompt_first {
            true => [vec![OsText::new(prompt)], texts(true)].concat(),
            false => [texts(true), vec!["--".into(), OsText::new(prompt)]].concat(),
        };
        let replayed = description().replayable(&launched);
        prop_assert_eq!(&replayed, &texts(false));
        prop_assert_eq!(description().replayable(&replayed), replayed);
    }
}
