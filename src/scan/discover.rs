//! Finds the agents in a pane, and reads how they are.

use std::cell::OnceCell;
use std::collections::HashMap;

use jiff::Timestamp;

use crate::agents::{self, Agent, Probe, Recognition};
use crate::host::{Process, Processes};
use crate::model::{Activity, LiveAgent, OsText, Run, Session};
use crate::store::Hasher;

/// What a scan has read before it reads the agents.
pub struct Inputs<'a> {
    pub processes: &'a Processes,
    /// The sessions whose process lives, by pid.
    pub alive: &'a HashMap<u32, &'a Session>,
    pub hasher: Hasher,
}

#[derive(Clone, Copy)]
pub struct FoundAgent<'p> {
    pub agent: &'static dyn Agent,
    /// The process whose command line is the one to replay.
    pub launcher: &'p Process,
    /// The process that holds the conversation.
    pub process: &'p Process,
}

/// The outermost agents at or below `root`: what runs below an agent is its own business.
/// `known` spares a process that is on record the problem of being recognised.
pub fn agents_below<'p>(
    root: &'p Process,
    processes: &'p Processes,
    agents: &[&'static dyn Agent],
    known: &dyn Fn(&Process) -> Option<&'static dyn Agent>,
) -> Vec<FoundAgent<'p>> {
    if let Some(agent) = known(root) {
        return vec![FoundAgent { agent, launcher: root, process: root }];
    }
    for &agent in agents {
        match agent.recognise(root, processes) {
            Recognition::No => {}
            Recognition::NotInteractive => {
                let name = &agent.description().name;
                log::debug!("process {} is {name}, but not an interactive session", root.pid);
                return Vec::new();
            }
            Recognition::Interactive(process) => {
                return vec![FoundAgent { agent, launcher: root, process }];
            }
        }
    }
    let children = processes.children(root);
    children.flat_map(|child| agents_below(child, processes, agents, known)).collect()
}

/// Reads the pane that an agent is in.
pub struct PaneReader<'a> {
    pub has_pane: bool,
    pub title: &'a dyn Fn() -> Option<String>,
    pub screen: &'a dyn Fn() -> Option<String>,
    pub styled_screen: &'a dyn Fn() -> Option<String>,
    /// When the pane last printed anything, in seconds since the epoch.
    pub activity: i64,
}

impl PaneReader<'_> {
    pub const NONE: PaneReader<'static> = PaneReader {
        has_pane: false,
        title: &|| None,
        screen: &|| None,
        styled_screen: &|| None,
        activity: i64::MAX,
    };
}

impl FoundAgent<'_> {
    /// Reads the agent. `location`, `launch` and `launched_for` are left to the caller.
    pub fn read(&self, session: Option<&Session>, pane: &PaneReader) -> LiveAgent {
        let captured = OnceCell::new();
        let screen = || captured.get_or_init(pane.screen).clone();
        let (styled, now) = (OnceCell::new(), Timestamp::now());
        let styled_screen = || styled.get_or_init(pane.styled_screen).clone();
        let run = session.and_then(Session::live_run);
        let screen_changed = run.is_none_or(|run| has_unread_screen(run, pane.activity, now));
        let env = session.map_or_else(|| self.process.env(), |session| &session.launch.env);
        let description = self.agent.description();
        let probe = Probe {
            description,
            process: self.process,
            env,
            session,
            has_pane: pane.has_pane,
            title: pane.title,
            screen: &screen,
            styled_screen: &styled_screen,
            screen_changed,
        };
        let mut report = self.agent.report(&probe);

        // Once it has been used, the words of a dialog may be part of its conversation.
        let menu_open = report.activity == Some(Activity::Dialog) && !report.used;
        let starting = !report.ready && !run.is_some_and(|run| run.ready);
        let text = if starting || menu_open { screen() } else { None };
        let dialog = text.and_then(|text| description.dialog_in(&text).map(str::to_owned));
        report.ready &= dialog.is_none();
        report.suspended |= self.process.is_stopped;
        if report.cwd.is_none() && run.is_none() {
            report.cwd = self.process.cwd().map(OsText::new);
        }
        let believed = report.cwd.as_ref().or(session.map(|session| &session.cwd));
        if let Some(now) = believed.and_then(|believed| self.moved_directory(believed, session)) {
            (report.moved_from, report.cwd) = (believed.cloned(), Some(now));
        }
        let was_read = [&captured, &styled].iter().any(|text| matches!(text.get(), Some(Some(_))));
        LiveAgent {
            screen_read: (screen_changed && was_read && report.ready).then_some(now),
            process: self.process.id(),
            agent: description.name.clone(),
            started: report.started.unwrap_or_else(|| self.process.started()),
            dialog,
            takes_prompts: agents::entry(&description.name).is_ok_and(|entry| entry.code.is_some()),
            report,
            ..LiveAgent::default()
        }
    }

    /// Where its process's directory is now, if it has been renamed. An agent goes on reporting the
    /// old path, at which there may by now be another directory.
    fn moved_directory(&self, believed: &OsText, session: Option<&Session>) -> Option<OsText> {
        let process = self.process;
        let real = process.cwd().filter(|real| real != believed.path() && real.is_dir())?;
        let is_replaced = |found: std::fs::Metadata| {
            let is_new = found
                .created()
                .is_ok_and(|born| born.elapsed().is_ok_and(|age| age < process.age()));
            // An agent may work in a new directory without entering it.
            let has_left = session.is_some_and(|session| {
                session.cwd.path() == real || session.launch.directory.path() != real
            });
            is_new && has_left && believed.path().canonicalize().is_ok_and(|path| path != real)
        };
        believed.path().metadata().map_or(true, is_replaced).then(|| OsText::new(real))
    }
}

/// Whether a pane that last printed in that second may show more than was read of it.
pub(super) fn has_unread_screen(run: &Run, printed: i64, now: Timestamp) -> bool {
    printed >= run.screen_read.as_second() || run.screen_read > now
}
