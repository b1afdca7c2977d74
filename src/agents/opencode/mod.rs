//! OpenCode. Its conversations are rows in a database, which okaeri leaves to OpenCode's own
//! commands; its log tells which of them a process worked on last.

mod arguments;
mod log;

use super::adapter::{Arguments, Described, Foresee, Observe, Storage};
use super::description::{Description, OpenMode};
use super::probe::Probe;
use crate::model::{Activity, Conversation, ConversationState, OsText, Report, Session};

pub struct OpenCode(pub Description);

const LOG: &str = "log/opencode.log";

impl Described for OpenCode {
    fn description(&self) -> &Description {
        &self.0
    }
}

impl Observe for OpenCode {
    fn report(&self, probe: &Probe) -> Report {
        let args = probe.args();
        let requested = self.0.conversation_in(args);
        if !probe.is_ready() {
            return probe.not_ready(requested.as_deref());
        }
        let title = (probe.title)().and_then(|title| Some(title.strip_prefix("OC | ")?.to_owned()));
        let run = log::ProcessLog::find(probe.process, &probe.home().join(LOG));
        let work = run.as_ref().and_then(log::ProcessLog::last_work);
        let id = work.as_ref().map(|work| work.session.clone()).or(requested);
        let is_forking = arguments::is_fork(&self.0, args) && probe.process.age().as_secs() < 45;
        let conversation = match &id {
            Some(id) => ConversationState::Known(Conversation::new(id)),
            None if is_forking => return Report::default(),
            // The log may have been deleted since.
            None if probe
                .ready_session()
                .is_some_and(|session| session.conversation.get().is_some()) =>
            {
                ConversationState::Unseen
            }
            None if run.is_none() => ConversationState::ambiguous(
                "its lines cannot be found in OpenCode's log",
                "start it again with `opencode --session ID` and the default --log-level",
                Vec::new(),
            ),
            None if title.is_some() || arguments::continues(&self.0, args) => {
                ConversationState::ambiguous(
                    "it shows a session that it has not worked on yet, and so has not logged",
                    "send it a prompt",
                    log::sessions_in(
                        &probe.home().join(LOG),
                        &probe.process.cwd().unwrap_or_default(),
                        None,
                    ),
                )
            }
            None => ConversationState::NoneYet,
        };
        let is_busy = work.as_ref().is_some_and(|work| work.goes_on);
        Report {
            conversation,
            ready: true,
            activity: run.map(|_| if is_busy { Activity::Busy } else { Activity::Idle }),
            title,
            used: work.is_some(),
            last_used: work.map(|work| work.at),
            ..Report::default()
        }
    }
}

impl Arguments for OpenCode {
    fn arguments(&self, session: &Session, mode: OpenMode) -> Vec<OsText> {
        arguments::to_open(&self.0, &session.launch.args, mode)
    }
}

impl Storage for OpenCode {
    fn was_prompted_since(&self, session: &Session) -> bool {
        let log = self.home_of(session).join(LOG);
        let started = session.run().map(|run| run.started);
        started.is_some() && !log::sessions_in(&log, session.cwd.path(), started).is_empty()
    }
}

impl Foresee for OpenCode {}
