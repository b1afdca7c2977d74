//! Finding the agents in a pane, and asking them how they are.

use std::cell::OnceCell;

use crate::agents::{Agent, Probe, Recognition};
use crate::host::{Process, Processes};
use crate::model::{Activity, LiveAgent, OsText, Record};

#[derive(Clone, Copy)]
pub struct Found<'p> {
    pub agent: &'static dyn Agent,
    /// The process whose command line is the one to replay.
    pub launcher: &'p Process,
    /// The process that holds the conversation.
    pub process: &'p Process,
}

/// The outermost agents at or below `root`: what runs below an agent is its own business.
/// `known` spares a process that is on record the trouble of being recognised.
pub fn agents_below<'p>(
    root: &'p Process,
    processes: &'p Processes,
    agents: &[&'static dyn Agent],
    known: &dyn Fn(&Process) -> Option<&'static dyn Agent>,
) -> Vec<Found<'p>> {
    if let Some(agent) = known(root) {
        return vec![Found { agent, launcher: root, process: root }];
    }
    for &agent in agents {
        match agent.recognise(root, processes) {
            Recognition::No => {}
            Recognition::NotInteractive => return Vec::new(),
            Recognition::Interactive(process) => {
                return vec![Found { agent, launcher: root, process }];
            }
        }
    }
    processes
        .children(root)
        .flat_map(|child| agents_below(child, processes, agents, known))
        .collect()
}

/// Ways to look at the pane that an agent is in.
pub struct View<'a> {
    pub title: &'a dyn Fn() -> Option<String>,
    pub screen: &'a dyn Fn() -> Option<String>,
}

impl View<'_> {
    pub const NONE: View<'static> = View { title: &|| None, screen: &|| None };
}

impl Found<'_> {
    /// `seat`, `launch` and `launched_for` are left to the caller.
    pub fn sight(&self, record: Option<&Record>, view: &View) -> LiveAgent {
        let captured = OnceCell::new();
        let screen = || captured.get_or_init(view.screen).clone();
        let env = record.map_or_else(|| self.process.env(), |record| &record.launch.env);
        let probe =
            Probe { process: self.process, env, record, title: view.title, screen: &screen };
        let mut report = self.agent.report(&probe);

        // Once it has been used, the words of a dialog may be part of its conversation.
        let run = record.and_then(Record::live_run);
        let menu_open = report.activity == Some(Activity::Dialog) && !report.used;
        let starting = !report.ready && !run.is_some_and(|run| run.ready);
        let dialog = (starting || menu_open)
            .then(screen)
            .flatten()
            .and_then(|text| dialog_in(self.agent, &text));
        report.ready &= dialog.is_none();
        if report.cwd.is_none() && run.is_none() {
            report.cwd = self.process.cwd().map(OsText::new);
        }
        LiveAgent {
            process: self.process.id(),
            agent: self.agent.profile().name.into(),
            started: report.started.unwrap_or_else(|| self.process.started()),
            dialog,
            report,
            ..LiveAgent::default()
        }
    }
}

pub fn dialog_in(agent: &dyn Agent, screen: &str) -> Option<String> {
    let (_, name) = agent.profile().dialogs.iter().find(|(sign, _)| screen.contains(sign))?;
    Some((*name).into())
}
