use tempfile::NamedTempFile;

use super::*;

/// Each line is a run and its fields, a second after the one before.
fn log(lines: &[&str]) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    let stamp = |(second, line)| {
        let time = Timestamp::from_second(second).unwrap();
        format!("timestamp={time} level=INFO run={line}\n")
    };
    std::fs::write(&file, (0..).zip(lines).map(stamp).collect::<String>()).unwrap();
    file
}

fn last_work(lines: &[&str]) -> Option<(String, bool)> {
    let file = log(lines);
    let path = file.path().into();
    let run = ProcessLog { path, id: "a".into(), started: Timestamp::UNIX_EPOCH, end: u64::MAX };
    run.last_work().map(|work| (work.session, work.goes_on))
}

#[test]
fn a_run_is_in_the_session_that_it_was_prompted_in_last() {
    let lines = [
        "a message=init",
        "a message=stream session.id=ses_1 agent=build mode=primary",
        "a message=\"exiting loop\" session.id=ses_1",
        "b message=created id=ses_2 parentID=undefined",
        "a message=loop session.id=ses_3 step=0",
        "a message=cancel session.id=ses_3",
    ];
    assert_eq!(last_work(&lines[..1]), None);
    assert_eq!(last_work(&lines[..2]), Some(("ses_1".into(), true)));
    assert_eq!(last_work(&lines[..4]), Some(("ses_1".into(), false)));
    assert_eq!(last_work(&lines[..5]), Some(("ses_3".into(), true)));
    assert_eq!(last_work(&lines), Some(("ses_3".into(), false)));
}

#[test]
fn a_sub_agents_session_is_never_taken_for_the_conversation() {
    let lines = [
        "a message=stream session.id=ses_1 agent=build mode=primary",
        "a message=created id=ses_2 parentID=ses_1",
        "a message=loop session.id=ses_2 step=0",
        "a message=stream session.id=ses_2 agent=mine mode=all",
        "a message=stream session.id=ses_2 agent=compaction mode=primary",
        "a message=\"exiting loop\" session.id=ses_2",
    ];
    for count in 1..=lines.len() {
        assert_eq!(last_work(&lines[..count]), Some(("ses_1".into(), true)), "{count}");
    }
}

#[test]
fn a_turn_that_ends_in_the_session_that_was_left_does_not_lead_back() {
    let lines = [
        "a message=loop session.id=ses_1 step=0",
        "a message=created id=ses_2 parentID=undefined",
        "a message=stream session.id=ses_1 agent=build mode=primary",
        "a message=\"exiting loop\" session.id=ses_1",
    ];
    assert_eq!(last_work(&lines[..3]), Some(("ses_2".into(), true)));
    assert_eq!(last_work(&lines), Some(("ses_2".into(), false)));
}

#[test]
fn a_prompt_in_an_old_session_is_work_in_the_directory_of_its_run() {
    let file = log(&[
        "a message=\"creating instance\" directory=/app",
        "b message=\"creating instance\" directory=/site",
        "a message=loop session.id=ses_1 step=0",
    ]);
    assert!(shows_work_in(file.path(), "/app".as_ref(), Timestamp::UNIX_EPOCH));
    assert!(!shows_work_in(file.path(), "/site".as_ref(), Timestamp::UNIX_EPOCH));
}

#[test]
fn without_offsets_a_run_is_known_only_if_it_started_alone() {
    let file = log(&[
        "a message=\"creating instance\" directory=/app",
        "b message=\"creating instance\" directory=/app",
        "c message=\"creating instance\" directory=\"/my site\"",
    ]);
    let run_in = |directory: &str| {
        ProcessLog::only_one_started(file.path().into(), directory.as_ref(), Timestamp::UNIX_EPOCH)
            .map(|run| run.id)
    };
    assert_eq!(run_in("/my site").as_deref(), Some("c"));
    assert_eq!(run_in("/app"), None);
}
