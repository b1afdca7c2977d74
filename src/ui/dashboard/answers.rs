//! Each open session's last answer, read again only when its conversation has changed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::SystemTime;

use jiff::Timestamp;

use crate::agents;
use crate::context::Context;
use crate::model::{Session, SessionId};
use crate::ops::peek;

/// A longer answer is cut: every change sends all of them to the phone.
const MAX_CHARACTERS: usize = 4000;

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
        for session in sessions.iter().filter(|session| !session.is_closed()) {
            let version = Version::read(session);
            let answer = match known.remove(&session.id) {
                Some((before, answer)) if before == version => answer,
                _ => match peek::last_answer(context, session) {
                    Ok(answer) => answer.map(shorten),
                    Err(error) => Some(format!("({error:#})")),
                },
            };
            self.0.insert(session.id.clone(), (version, answer));
        }
    }

    pub fn get(&self, id: &SessionId) -> Option<String> {
        self.0.get(id)?.1.clone()
    }
}

fn shorten(mut answer: String) -> String {
    if let Some((index, _)) = answer.char_indices().nth(MAX_CHARACTERS) {
        answer.replace_range(index.., "…");
    }
    answer
}
