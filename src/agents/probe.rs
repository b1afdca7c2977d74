//! What an adapter is given to read a live agent with.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::command_line;
use super::description::Description;
use crate::host::Process;
use crate::model::{Conversation, ConversationState, Environment, OsText, Report, Session};

/// A process of this age is not merely starting.
const START_UP: Duration = Duration::from_secs(30);

pub struct Probe<'a> {
    pub description: &'a Description,
    pub process: &'a Process,
    /// At least the variables in [`Description::env`], and HOME.
    pub env: &'a Environment,
    /// The session of this process, or the one that it has just been launched for.
    pub session: Option<&'a Session>,
    /// False outside tmux, where neither a title nor a screen can ever be read.
    pub has_pane: bool,
    /// Reads the pane's title.
    pub title: &'a dyn Fn() -> Option<String>,
    /// Reads the pane's text. This runs tmux, so it is for when nothing else tells.
    pub screen: &'a dyn Fn() -> Option<String>,
    /// The same with its colours and attributes, and with wrapped lines left apart.
    pub styled_screen: &'a dyn Fn() -> Option<String>,
    /// Whether the pane may have changed since its screen was last read for the record. If not,
    /// a report must not read it just to learn the mode.
    pub screen_changed: bool,
}

impl Probe<'_> {
    pub fn home(&self) -> PathBuf {
        self.description.home(self.env)
    }

    pub fn args(&self) -> &[OsText] {
        command_line::arguments_of(self.process)
    }

    pub fn has_option(&self, options: &[&str]) -> bool {
        self.description.options.has(self.args(), options)
    }

    /// The pane's text, if that may have changed.
    pub fn changed_screen(&self) -> Option<String> {
        self.screen_changed.then(self.screen)?
    }

    /// Its arguments, or those on record if it has overwritten them.
    pub fn given_args(&self) -> &[OsText] {
        let recorded = self.session.filter(|_| self.description.hides_arguments);
        recorded.map_or(self.args(), |session| &session.launch.args)
    }

    pub fn cwd(&self) -> PathBuf {
        self.process.cwd().or_else(|| Some(self.session?.cwd.path().to_owned())).unwrap_or_default()
    }

    /// When the process started. The clock may have been set since, so the earlier reading counts.
    pub fn started(&self) -> Timestamp {
        let run = self.session.and_then(Session::live_run);
        let recorded = run.filter(|run| run.process == self.process.id()).map(|run| run.started);
        recorded.unwrap_or(Timestamp::MAX).min(self.process.started())
    }

    /// The session, once this very process has been ready in it.
    pub fn ready_session(&self) -> Option<&Session> {
        let run = self.session?.run.as_ref()?;
        self.session.filter(|_| run.ready && run.process == self.process.id())
    }

    /// Whether the screen has shown that it takes prompts, with no dialog in the way.
    pub fn is_ready(&self) -> bool {
        if self.ready_session().is_some() {
            return true;
        }
        if !self.has_pane {
            return self.process.age() > START_UP / 10;
        }
        let screen = (self.screen)().unwrap_or_default();
        // One that is found long after its start may be showing anything, such as a menu.
        let by_okaeri = |session: &Session| session.live_run().is_none_or(|run| run.by_okaeri);
        let found_late = !self.session.is_some_and(by_okaeri) && self.process.age() > START_UP;
        self.description.dialog_in(&screen).is_none()
            && (found_late || self.description.ready.iter().any(|text| screen.contains(text)))
    }

    /// The report of an agent that is not ready, given the conversation that its arguments name.
    pub fn not_ready(&self, requested: Option<&str>) -> Report {
        let (None, Some(id)) = (self.session, requested) else { return Report::default() };
        let conversation = ConversationState::Known(Conversation::new(id));
        Report { conversation, ..Report::default() }
    }

    /// The session, if it is in this conversation.
    pub fn session_in(&self, id: &str) -> Option<&Session> {
        self.session.filter(|session| session.conversation.is(id))
    }

    /// Whether this conversation is on record as having history. A missing file never undoes that.
    pub fn is_known_prompted(&self, id: &str) -> bool {
        self.session_in(id).is_some_and(|session| !session.conversation.is_unprompted())
    }
}
