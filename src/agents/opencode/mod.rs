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

use super::adapter::{Arguments, Described, Foresee, Observe, Said, Storage};
use super::description::{Description, OpenMode};
use super::probe::Probe;
use crate::model::{Details, OsText, Report, Session};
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
        let question = screen::question(&screen);
        Details { question, input: screen::input(&screen), ..Details::default() }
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
        let mut arguments = self.0.options.parse(&session.launch.args);
        if let Some(mode) = session.mode.as_deref().and_then(Mode::parse) {
            mode.impose(&mut arguments);
        } else if open.conversation().is_some() {
            // Without the flag, a resume restores the agent of the last prompt.
            arguments.retain(|argument| !mode::is_unrestricted(argument));
        }
        self.0.open(arguments, open)
    }
}

impl Storage for OpenCode {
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

impl Foresee for OpenCode {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Conversation;
    use crate::model::samples::{self, words as line};

    fn description() -> Description {
        Description::shipped(include_str!("opencode.toml"))
    }

    fn opened(launched: &str, mode: OpenMode) -> Vec<OsText> {
        let mut session = samples::session("a");
        session.launch.args = description().replayable(&line(launched));
        OpenCode(description()).arguments(&session, mode)
    }

    #[test]
    fn the_prompt_the_project_and_what_picks_a_session_are_dropped() {
        let mode = OpenMode::Resume(&Conversation::new("X"));
        for (launched, replayed) in [
            ("../app --prompt hello -m a/b --auto", "-m a/b --auto"),
            ("-s Y --fork --agent plan --port 4096", "--agent plan --port 4096"),
            ("--auto false", "--auto false"),
            ("-c --agent build --novel 3", "--novel 3"),
        ] {
            assert_eq!(opened(launched, mode), line(&format!("{replayed} --session X")));
        }
    }

    #[test]
    fn a_rehearsal_is_a_fork_that_does_not_listen() {
        let mode = OpenMode::Rehearsal(&Conversation::new("X"));
        let rehearsed = opened("--port 4096 --mdns --pure", mode);
        assert_eq!(rehearsed, line("--pure --session X --fork"));
        assert_eq!(description().conversation_in(&rehearsed), None);
    }
}
