//! Each session's last answer, read again only when its conversation has changed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::SystemTime;

use jiff::Timestamp;

use crate::agents;
use crate::context::Context;
use crate::model::{Session, SessionId};
use crate::ops::peek;

/// Of the closed sessions, only this many are read: those that were closed last.
const CLOSED: usize = 30;

#[derive(Default)]
pub struct Answers(HashMap<SessionId, (Version, Option<String>)>);

/// What differs after a conversation has changed.
#[derive(PartialEq)]
struct Version {
    last_used: Timestamp,
    transcript: Option<PathBuf>,
    length_and_time: Option<(u64, SystemTime)>,
}

impl Version {
    fn read(session: &Session) -> Self {
        let agent = agents::named(&session.agent).ok();
        let files = agent.zip(session.conversation.get());
        let transcript =
            files.and_then(|(agent, found)| Some(agent.files(session, found)?.transcript));
        let metadata = transcript.as_ref().and_then(|path| path.metadata().ok());
        let length_and_time = metadata.and_then(|file| Some((file.len(), file.modified().ok()?)));
        Self { last_used: session.last_used, transcript, length_and_time }
    }
}

impl Answers {
    pub fn renew(&mut self, context: &Context, sessions: &[Session]) {
        let mut known = std::mem::take(&mut self.0);
        let (mut closed, open): (Vec<_>, Vec<_>) =
            sessions.iter().partition(|session| session.is_closed());
        closed.sort_by_key(|session| std::cmp::Reverse(session.since()));
        for session in open.into_iter().chain(closed.into_iter().take(CLOSED)) {
            let version = Version::read(session);
            let answer = match known.remove(&session.id) {
                Some((before, answer)) if before == version => answer,
                _ => peek::last_answer(context, session)
                    .unwrap_or_else(|error| Some(format!("({error:#})"))),
            };
            self.0.insert(session.id.clone(), (version, answer));
        }
    }

    pub fn get(&self, id: &SessionId) -> Option<String> {
        self.0.get(id)?.1.clone()
    }
}
