//! What was under way in a process when it ended, as its transcripts show.

use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;

use super::pending::{Tasks, WAKE_UP, finished_task, parse_if_about_tasks};
use super::transcript::{self, Refusal};
use crate::agents::adapter::Speaker;
use crate::agents::{files, jsonl};
use crate::model::{Activity, Notice, ProblemKind, Session};

pub fn list(home: &Path, session: &Session) -> Vec<Notice> {
    let Some(started) = session.run.as_ref().map(|run| run.started) else { return Vec::new() };
    let paths = transcript::written_since(home, session, started);
    let Some((last, _)) = paths.last() else { return Vec::new() };
    let last_answer = transcript::last_answer_time(last).unwrap_or_default();

    let (mut tasks, mut was_ending) = (Tasks::default(), false);
    for (path, times) in &paths {
        let lines = jsonl::lines_backwards(path, u64::MAX).filter_map(parse_if_about_tasks);
        let lines: Vec<_> =
            lines.take_while(|line| jsonl::time(line).is_none_or(|time| time >= started)).collect();
        let is_own = |line: &&Value| jsonl::time(line).is_none_or(|time| times.contains(&time));
        for line in lines.iter().rev().filter(is_own) {
            // An agent that is ending kills its tasks, and a shutdown may do that first.
            let is_cut = line["content"].as_str().is_some_and(|notice| {
                finished_task(notice).is_some()
                    && !notice.contains("<status>completed")
                    && jsonl::time(line) > Some(last_answer)
            });
            was_ending |= is_cut
                && transcript::closing_lines(path).iter().any(|line| line.total_duration.is_some());
            if !is_cut {
                tasks.read(line);
            }
        }
    }

    let mut lost = Vec::from_iter(session.mid_turn.then(|| turn(session, last)));
    // The registry knew whether a command was running, and the transcript only which one.
    if was_ending || session.activity.is_some_and(Activity::is_working) {
        for task in tasks.commands {
            lost.push(Notice::lost(ProblemKind::Background, task.loss, task.what));
        }
    }
    if session.activity == Some(Activity::Background) && lost.is_empty() {
        let loss = "it lost a background command";
        lost.push(Notice::lost(ProblemKind::Background, loss, String::new()));
    }
    // A resume takes up the schedules that are still to come, but never a wake-up.
    let (answered, now) = (last_answer.as_millisecond(), Timestamp::now());
    let missed = tasks.schedules.into_iter().filter(|task| {
        task.time > answered && (task.id == WAKE_UP || task.time < now.as_millisecond())
    });
    lost.extend(missed.map(|task| Notice::lost(ProblemKind::Schedule, task.loss, task.what)));
    if let Some(Refusal::Limit(limit)) = transcript::refusal(last, Some(started))
        && limit.until.is_some_and(|until| until > now)
    {
        let loss = "it lost its wait for a usage limit to end";
        lost.push(Notice::lost(ProblemKind::Limit, loss, String::new()));
    }
    lost
}

fn turn(session: &Session, transcript: &Path) -> Notice {
    if session.activity == Some(Activity::Asking) {
        let about = transcript::open_call(transcript).map(|call| files::title(&call));
        return Notice::lost_question(about.unwrap_or_default());
    }
    let prompt =
        transcript::said_backwards(transcript, 8 << 20).find(|said| said.speaker == Speaker::User);
    Notice::lost_turn(prompt.map(|said| files::title(&said.text)).unwrap_or_default())
}
