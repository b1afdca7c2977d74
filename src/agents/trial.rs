//! Tries a description on a live process, one step after another.

use super::adapter::Agent;
use super::command_line::arguments_of;
use super::described::{self, Screen};
use super::description::{Description, OpenMode};
use super::probe::Probe;
use crate::host::Process;
use crate::model::{Conversation, ConversationState, OsText, Report, shell};
use serde::Serialize;

#[derive(Serialize)]
pub struct Step {
    /// The key of the description that it tries.
    pub key: &'static str,
    pub matched: bool,
    pub detail: String,
}

impl Step {
    pub fn new(key: &'static str, matched: bool, detail: impl Into<String>) -> Self {
        Self { key, matched, detail: detail.into() }
    }
}

/// `launcher` is the process whose command line would be replayed.
pub fn run(agent: &dyn Agent, launcher: &Process, probe: &Probe) -> Vec<Step> {
    let description = agent.description();
    let cwd = probe.process.cwd().unwrap_or_default();
    let home = described::home(description, probe.env, probe.given_args(), &cwd);
    let report = agent.report(probe);

    let mut steps = vec![Step::new("program", true, format!("process {}", probe.process.pid))];
    if !description.home.is_empty() {
        let absence = if home.is_dir() { "" } else { " does not exist" };
        steps.push(Step::new("home", home.is_dir(), format!("{}{absence}", home.display())));
    }
    steps.push(screen_step(probe, &report));
    steps.push(tie_step(probe, &report));
    if let Some(drift) = &report.drift {
        steps.push(Step::new("drift", false, drift));
    } else if let (Some(store), Some(known)) = (&description.store, report.conversation.get()) {
        let detail = match &known.transcript {
            Some(path) => path.to_string(),
            None => format!("nothing at {} yet; send it a prompt, and try again", store.source()),
        };
        steps.push(Step::new("store", known.transcript.is_some(), detail));
    }

    let placeholder = Conversation::new("ID");
    let conversation = report.conversation.get().unwrap_or(&placeholder);
    let replayed = description.options.parse(&description.replayable(arguments_of(launcher)));
    let words = description.open(replayed, OpenMode::Resume(conversation));
    let words = words.iter().map(OsText::to_string);
    let mut line = shell::line(std::iter::once(description.name.to_string()).chain(words));
    if description.hides_arguments {
        line += " (it hides its flags, so only those given to `okaeri start` are added)";
    }
    steps.push(Step::new("resume", true, line));
    steps
}

fn screen_step(probe: &Probe, report: &Report) -> Step {
    let description = probe.description;
    let screen = Screen::new(description, &(probe.screen)().unwrap_or_default());
    if let Some(dialog) = description.dialog_in(&screen.text).filter(|_| !report.ready) {
        return Step::new("dialogs", false, format!("it is waiting at {dialog}"));
    }
    let Description { asking, busy, ready, .. } = description;
    let found = [
        ("asking", screen.find_in_status(asking)),
        ("busy", screen.find_in_status(busy)),
        ("ready", screen.find(ready)),
    ];
    match found.into_iter().find_map(|(key, text)| Some((key, text?))) {
        Some((key, text)) => Step::new(key, true, format!("the screen has {text:?}")),
        None if ready.is_empty() => Step::new("ready", report.ready, "by its files"),
        None => Step::new("ready", false, format!("the screen has none of {ready:?}")),
    }
}

fn tie_step(probe: &Probe, report: &Report) -> Step {
    let by = probe.description.tie.as_ref().map(|tie| format!(", by {}", tie.in_words()));
    let by = by.unwrap_or_default();
    match &report.conversation {
        ConversationState::Known(known) | ConversationState::Unprompted(known)
            if report.ready || report.drift.is_some() =>
        {
            Step::new("tie", true, format!("conversation {}{by}", known.id))
        }
        ConversationState::NoneYet => {
            Step::new("tie", false, "it has no conversation yet; send it a prompt, and try again")
        }
        ConversationState::Ambiguous(doubt) => Step::new("tie", false, &doubt.why),
        _ => Step::new("tie", false, format!("no conversation was found{by}")),
    }
}
