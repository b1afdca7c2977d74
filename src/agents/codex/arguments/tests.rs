use super::*;
use crate::model::Conversation;
use crate::model::samples::{self, words as line};

fn description() -> Description {
    Description::shipped(include_str!("../codex.toml"))
}

fn resumed(launched: &str, settings: Option<Settings>, in_daemon: bool) -> Vec<OsText> {
    let mut session = samples::session("a");
    session.launch.args = description().replayable(&line(launched));
    let mode = OpenMode::Resume(&Conversation::new("X"));
    let situation = Situation { settings, in_daemon, was_prompt: &|word| word == "hello" };
    to_open(&description(), &session, mode, &situation)
}

fn settings(mode: &str) -> Settings {
    Settings { cwd: "/work".into(), model: None, permissions: Permissions::parse(mode).unwrap() }
}

#[test]
fn the_prompt_and_what_picks_a_thread_or_a_directory_are_dropped() {
    for (launched, replayed) in [
        ("-m big hello --search", "--no-daemon -m big --search"),
        ("-c a=1 resume --last -sread-only", "--no-daemon -c a=1 -sread-only"),
        ("fork Y --no-daemon --add-dir d", "--no-daemon --add-dir d"),
        ("-C ../x --worktree hello -i a.png b.png", "--no-daemon"),
        ("--novel 3 --newer hello", "--no-daemon --novel 3 --newer"),
        ("--remote unix://", "--remote unix://"),
    ] {
        assert_eq!(resumed(launched, None, false), line(&format!("resume X {replayed}")));
    }
}

#[test]
fn the_narrower_of_launch_and_session_wins() {
    const READ_ONLY: &str = "--sandbox read-only --ask-for-approval on-request";
    const WORKSPACE: &str = "--sandbox workspace-write --ask-for-approval on-request";
    for (launched, mode, replayed) in [
        ("--yolo", "read-only/on-request", READ_ONLY),
        ("--yolo", "danger-full-access/never", "--yolo"),
        ("-s read-only", "danger-full-access/never", "-s read-only"),
        ("-s read-only -a never", "workspace-write/on-request", READ_ONLY),
        ("--approve-for-me", "workspace-write/on-request", WORKSPACE),
        ("-c sandbox_mode=danger-full-access", "workspace-write/on-request", WORKSPACE),
        ("-c default_permissions=:danger-full-access", "read-only/on-request", READ_ONLY),
        ("-c default_permissions=mine", "read-only/on-request", READ_ONLY),
        (
            "--yolo",
            "read-only/on-request/mine",
            r#"-c default_permissions="mine" --ask-for-approval on-request"#,
        ),
    ] {
        let expected = line(&format!("resume X --no-daemon {replayed}"));
        assert_eq!(resumed(launched, Some(settings(mode)), false), expected);
    }
}

#[test]
fn a_model_chosen_in_the_session_stays_and_a_moved_directory_is_named() {
    let settings =
        Settings { model: Some("small".into()), cwd: "/old".into(), ..settings("read-only/never") };
    let expected = line("resume X --no-daemon --model=small --cd /work");
    assert_eq!(resumed("-m big", Some(settings), false), expected);
}

#[test]
fn a_thread_that_the_daemon_still_holds_is_reopened_through_it() {
    assert_eq!(resumed("--no-daemon --search", None, true), line("resume X --search"));
}

#[test]
fn only_a_resume_by_id_names_the_thread() {
    let id = "01a2aefb-625e-74c2-9e17-c539dda8a2fb";
    let requested =
        |args: &str| requested_conversation(&description(), &line(&args.replace("ID", id)));
    assert_eq!(requested("--no-daemon resume -m big ID hello").as_deref(), Some(id));
    for args in ["fork ID", "resume --last", "resume a-name", "ID"] {
        assert_eq!(requested(args), None, "{args}");
    }
}
