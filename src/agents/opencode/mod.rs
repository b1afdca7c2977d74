//! OpenCode. Its conversations are rows in a database, which okaeri leaves to OpenCode's own
//! commands; its log tells which of them a process worked on last.

mod config;
mod dump;
mod log;
mod mode;
mod report;
mod screen;

use std::io;
use std::path::Path;

use super::adapter::{Agent, Said};
use super::description::{Description, OpenMode};
use super::probe::Probe;
use crate::model::{Details, OsText, Report, Session};
use mode::Mode;

/// Also serves forks of OpenCode, such as Kilo, with their descriptions.
#[derive(derive_more::AsRef)]
pub struct OpenCode(pub Description);

impl Agent for OpenCode {
    fn report(&self, probe: &Probe) -> Report {
        report::report(probe)
    }

    fn details(&self, probe: &Probe) -> Details {
        let screen = (probe.screen)().unwrap_or_default();
        let question = screen::question(&screen);
        Details { question, input: screen::input(&screen), ..Details::default() }
    }

    fn narrowest_mode(&self) -> Option<&str> {
        Some("plan/manual")
    }

    fn is_wider(&self, now: &str, was: &str) -> bool {
        let modes = Mode::parse(now).zip(Mode::parse(was));
        modes.map_or(now != was, |(now, was)| now.is_wider_than(&was))
    }

    fn key_variables(&self, session: &Session) -> Vec<String> {
        config::variables(&self.0.name, &session.launch.env, session.cwd.path())
    }

    fn arguments(&self, session: &Session, open: OpenMode) -> Vec<OsText> {
        let mut arguments = self.0.options.parse(&session.launch.args);
        if let Some(mode) = session.mode.as_deref().and_then(Mode::parse) {
            mode.impose(&mut arguments);
        } else if open.conversation().is_some() {
            // Without the flag, a resume restores the agent of the last prompt.
            arguments.retain(|argument| !mode::is_unrestricted(argument));
        }
        self.0.open(arguments, open)
    }

    fn said_in(&self, path: &Path) -> io::Result<Vec<Said>> {
        dump::said_in(path)
    }

    fn was_prompted_since(&self, session: &Session) -> bool {
        let Some(run) = &session.run else { return false };
        // Work that is on record was in a session that it has left with `/new`.
        let after_known = session.last_used + std::time::Duration::from_millis(1);
        let since = if run.used { after_known } else { run.started };
        log::shows_work_in(&self.home_of(session).join(log::FILE), session.cwd.path(), since)
    }
}
