//! OpenCode. Its conversations are rows in a database, which okaeri leaves to OpenCode's own
//! commands; its log tells which of them a process worked on last.

mod arguments;
mod config;
mod dump;
mod log;
mod mode;
mod report;
mod screen;

use std::io;
use std::path::Path;

use super::adapter::{Arguments, Described, Foresee, Observe, Said, Storage};
use super::description::{Description, OpenMode};
use super::probe::Probe;
use crate::model::{Details, OsText, Report, Run, Session};
use mode::Mode;

/// Also serves forks of OpenCode, such as Kilo, with their descriptions.
pub struct OpenCode(pub Description);

impl Described for OpenCode {
    fn description(&self) -> &Description {
        &self.0
    }
}

impl Observe for OpenCode {
    fn report(&self, probe: &Probe) -> Report {
        report::report(probe)
    }

    fn details(&self, probe: &Probe) -> Details {
        let screen = (probe.screen)().unwrap_or_default();
        Details {
            question: screen::question(&screen),
            input: screen::input(&screen),
            ..Details::default()
        }
    }
}

impl Arguments for OpenCode {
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
        let mode = session.mode.as_deref().and_then(Mode::parse);
        arguments::to_open(&self.0, &session.launch.args, open, mode)
    }
}

impl Storage for OpenCode {
    fn said_in(&self, path: &Path) -> io::Result<Vec<Said>> {
        dump::said_in(path)
    }

    fn was_prompted_since(&self, session: &Session) -> bool {
        let log = self.home_of(session).join(log::FILE);
        // Work that is on record was in a session that it has left with `/new`.
        let after_known = session.last_used + std::time::Duration::from_millis(1);
        let since = |run: &Run| if run.used { after_known } else { run.started };
        session
            .run
            .as_ref()
            .is_some_and(|run| log::shows_work_in(&log, session.cwd.path(), since(run)))
    }
}

impl Foresee for OpenCode {}
