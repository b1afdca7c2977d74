//! From a process and its directory's files to what okaeri wants to know.

use std::path::Path;

use jiff::Timestamp;

use super::project::{Project, Said, Typed};
use super::tie::{self, Evidence, Start, Tie};
use super::{arguments, chat, screen};
use crate::agents::command_line::arguments_of;
use crate::agents::description::Description;
use crate::agents::probe::Probe;
use crate::agents::{files, recognition};
use crate::host::{Process, Processes};
use crate::model::{Activity, Conversation, ConversationState, Report};

/// Whether this script is Gemini itself, and not the launcher that runs it with more memory.
pub fn runs_in_place(process: &Process) -> bool {
    ["GEMINI_CLI_NO_RELAUNCH", "SANDBOX"].iter().any(|name| process.env().contains_key(*name))
}

pub fn report(probe: &Probe) -> Report {
    let mut start = Start { at: probe.started(), ..start_of(probe.description, probe.process) };
    let cwd = probe.process.cwd().unwrap_or_default();
    let project = Project::for_directory(&probe.home(), &cwd);
    if !probe.is_ready() || is_loading(probe, &project) {
        if probe.session.is_some() || start.resumes {
            return probe.not_ready(start.id.as_deref());
        }
        let conversation = match &start.id {
            Some(id) => ConversationState::Unprompted(Conversation::new(id)),
            None => ConversationState::NoneYet,
        };
        return Report { conversation, ..Report::default() };
    }
    let mut report = Report {
        ready: true,
        activity: (probe.title)().and_then(|title| activity(&title)),
        mode: probe.changed_screen().as_deref().and_then(screen::mode).map(str::to_owned),
        ..Report::default()
    };
    let (Some(typed), Ok(chats)) =
        (project.try_typed_since(start.at), files::list(&project.chats()))
    else {
        return report;
    };
    let tied = probe.ready_session().filter(|session| session.conversation.get().is_some());
    if start.id.is_none() {
        start.id = tied.and_then(|session| tie::launch_id(session, &typed)).map(str::to_owned);
    }
    let evidence = Evidence { chats: &chats, start: &start, typed: &typed };
    let told = start.id.clone().map(Tie::Chat);
    let inferred =
        || Some(evidence.first_chat(&others_in(probe.description, &cwd, probe.process)?));
    let Some(first) = told.or_else(inferred) else { return report };
    let first = match first {
        Tie::Chat(id) => id,
        Tie::Nothing => return Report { conversation: ConversationState::NoneYet, ..report },
        Tie::OneOf(ids) => {
            let why = "it cannot be told from another Gemini that ran in its directory";
            let remedy = "/quit, and run the `gemini --resume ID` that it prints";
            let conversation = ConversationState::ambiguous(why, remedy, ids);
            return Report { conversation, ..report };
        }
    };

    let mut latest = evidence.typed_under(&first).rev().map(Typed::said);
    let deciding = latest.find(|said| matches!(said, Said::Prompt | Said::Load | Said::Clear));
    let is_untouched = deciding.map_or(!start.resumes, |said| said == Said::Clear);
    let mut prompts = evidence.typed_under(&first).filter(|line| line.said() == Said::Prompt);
    report.last_used = prompts.next_back().map(|line| line.timestamp);
    report.used = report.last_used.is_some();
    report.conversation = match evidence.current_chat(&first) {
        Tie::Chat(id) => {
            let known = probe.session_in(&id).and_then(|session| session.conversation.get());
            let path = project.locate(known.unwrap_or(&Conversation::new(&id)));
            report.title = chat::first_prompt(&path);
            let is_overdue =
                report.last_used.is_some_and(|at| at + tie::HANDLING < Timestamp::now());
            if is_overdue && !is_untouched && report.title.is_none() && path.exists() {
                report.drift =
                    Some(format!("it has had a prompt, and {} shows none", path.display()));
            }
            let conversation =
                Conversation::at(&id, files::modified(&path).map(|_| path.as_path()));
            ConversationState::identified(conversation, is_untouched && !chat::has_turns(&path))
        }
        Tie::Nothing => ConversationState::NoneYet,
        // The prompt has been logged, and has not reached its chat yet.
        Tie::OneOf(ids) if ids.is_empty() && tied.is_some() => ConversationState::Unseen,
        Tie::OneOf(ids) => ConversationState::ambiguous(
            "it may have moved to another chat with /resume",
            "send it a prompt",
            ids,
        ),
    };
    report
}

/// The input line is drawn before a resumed chat is loaded, and a prompt typed then is sent without
/// the earlier turns.
fn is_loading(probe: &Probe, project: &Project) -> bool {
    let launched = probe.session.filter(|session| session.run.is_none());
    let resumed = launched.and_then(|session| session.conversation.get());
    resumed.is_some_and(|conversation| {
        !chat::was_reopened(&project.locate(conversation))
            || (probe.screen)().is_none_or(|screen| screen.contains("Resuming session..."))
    })
}

fn start_of(description: &Description, process: &Process) -> Start {
    let args = arguments_of(process);
    Start {
        at: process.started(),
        id: arguments::launch_id(description, args),
        resumes: arguments::resumes(description, args),
    }
}

/// The user's other interactive Geminis in a directory, in tmux or not.
fn others_in(description: &Description, cwd: &Path, own: &Process) -> Option<Vec<Start>> {
    let processes = Processes::all().ok()?;
    let others = processes.iter().filter(|other| {
        other.has_terminal
            && other.pid != own.pid
            && recognition::runs_program(description, other)
            && runs_in_place(other)
            && description.is_interactive(arguments_of(other))
            && other.cwd().as_deref() == Some(cwd)
    });
    Some(others.map(|other| start_of(description, other)).collect())
}

pub fn activity(title: &str) -> Option<Activity> {
    match title.chars().next()? {
        '◇' => Some(Activity::Idle),
        '✦' | '⏲' => Some(Activity::Busy),
        '✋' => Some(Activity::Asking),
        _ => None,
    }
}
