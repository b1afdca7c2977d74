//! From a process and its directory's files to what okaeri wants to know.

use std::path::Path;

use super::project::{Project, Said, Typed};
use super::tie::{self, Evidence, Start, Tie};
use super::{PROFILE, PROGRAM, arguments, chat};
use crate::agents::unregistered::{arguments_of, certain, doubtful};
use crate::agents::{Probe, files};
use crate::host::{Process, Processes};
use crate::model::{Activity, Conversation, Identity, Report};

/// The empty input line, the hint above it, or the one during a turn.
const PROMPTS: &[&str] = &["Type your message", "? for shortcuts", "esc to cancel"];

pub fn of_live(probe: &Probe) -> Report {
    let mut start = start_of(probe.process);
    let cwd = probe.process.cwd().unwrap_or_default();
    let project = Project::of(&super::home(probe.env), &cwd);
    if !probe.is_ready(&PROFILE, PROMPTS) || is_loading(probe, &project) {
        let id = start.id.filter(|_| probe.record.is_none());
        return Report {
            identity: id.map_or(Identity::Unknown, |id| certain(&id, None)),
            never_prompted: probe.record.is_none() && !start.resumes,
            ..Report::default()
        };
    }
    let mut report = Report {
        ready: true,
        activity: (probe.title)().and_then(|title| activity(&title)),
        ..Report::default()
    };
    let Some(typed) = project.try_typed_since(start.at) else {
        return report;
    };
    let settled = probe.settled_record().filter(|record| record.conversation.is_some());
    if start.id.is_none() {
        start.id = settled.and_then(|record| tie::launch_id(record, &typed)).map(str::to_owned);
    }
    let evidence = Evidence { project: &project, start: &start, typed: &typed };
    let first = match &start.id {
        Some(id) => Tie::Chat(id.clone()),
        None => match others_in(&cwd, probe.process) {
            Some(others) => evidence.first_chat(&others),
            None => return report,
        },
    };
    let first = match first {
        Tie::Chat(id) => id,
        Tie::Nothing => {
            return Report { identity: Identity::NoneYet, never_prompted: true, ..report };
        }
        Tie::OneOf(ids) => {
            let why = "it cannot be told from another Gemini that ran in its directory";
            let remedy = "/quit, and run the `gemini --resume ID` that it prints";
            return Report { identity: doubtful(why, remedy, ids), ..report };
        }
    };

    let mut latest = evidence.typed_under(&first).rev().map(Typed::said);
    let is_untouched = match latest.find(|said| matches!(said, Said::Prompt | Said::Clear)) {
        Some(said) => said == Said::Clear,
        None => !start.resumes,
    };
    let mut prompts = evidence.typed_under(&first).filter(|line| line.said() == Said::Prompt);
    report.last_used = prompts.next_back().map(|line| line.timestamp);
    report.used = report.last_used.is_some();
    report.identity = match evidence.current_chat(&first) {
        Tie::Chat(id) => {
            let known = probe.record_of(&id).and_then(|record| record.conversation.clone());
            let path = project.locate(&known.unwrap_or_else(|| Conversation::new(&id)));
            report.title = chat::first_prompt(&path);
            report.never_prompted = is_untouched && !chat::has_turns(&path);
            certain(&id, files::modified(&path).map(|_| path.as_path()))
        }
        Tie::Nothing => {
            report.never_prompted = true;
            Identity::NoneYet
        }
        // The prompt has been logged, and has not reached its chat yet.
        Tie::OneOf(ids) if ids.is_empty() && settled.is_some() => Identity::Unknown,
        Tie::OneOf(ids) => {
            doubtful("it may have moved to another chat with /resume", "send it a prompt", ids)
        }
    };
    report
}

/// The input line is drawn before a resumed chat is loaded, and a prompt typed then is sent without
/// the earlier turns.
fn is_loading(probe: &Probe, project: &Project) -> bool {
    let launched = probe.record.filter(|record| record.run.is_none());
    let resumed = launched.and_then(|record| record.conversation.as_ref());
    resumed.is_some_and(|conversation| {
        !chat::was_reopened(&project.locate(conversation))
            || (probe.screen)().is_none_or(|screen| screen.contains("Resuming session..."))
    })
}

fn start_of(process: &Process) -> Start {
    let args = arguments_of(process);
    Start {
        at: process.started(),
        id: arguments::launch_id(args),
        resumes: arguments::resumes(args),
    }
}

/// The user's other interactive Geminis in a directory, in tmux or not.
fn others_in(cwd: &Path, own: &Process) -> Option<Vec<Start>> {
    let processes = Processes::all().ok()?;
    let others = processes.iter().filter(|other| {
        other.has_terminal
            && other.pid != own.pid
            && PROGRAM.runs_in(other)
            && (PROGRAM.runs_in_place)(other)
            && arguments::is_interactive(arguments_of(other))
            && other.cwd().as_deref() == Some(cwd)
    });
    Some(others.map(start_of).collect())
}

fn activity(title: &str) -> Option<Activity> {
    match title.chars().next()? {
        '◇' => Some(Activity::Idle),
        '✦' | '⏲' => Some(Activity::Busy),
        '✋' => Some(Activity::Asking),
        _ => None,
    }
}
