//! The commands with which a person can open a session's conversation.

use super::launcher;
use crate::agents::{self, OpenMode};
use crate::model::{ConversationState, Replay, Session, shell};
use crate::store::masking::Secrets;

/// What a person would type to open the session's conversation by hand.
pub fn resume_line(session: &Session) -> Option<String> {
    let agent = agents::named(&session.agent).ok()?;
    let launcher = launcher::choose(&session.launch, &[]);
    let command = launcher.as_ref().map_or(&session.launch.command, |launcher| &launcher.words);
    let mode = match &session.conversation {
        ConversationState::Unprompted(_) if !agent.was_prompted_since(session) => OpenMode::Fresh,
        state => state.get().map_or(OpenMode::Fresh, OpenMode::Resume),
    };
    let mut words = vec![format!("cd {} &&", shell::line([&session.cwd]))];
    for (name, value) in &session.launch.env {
        if agent.description().env.contains(name) {
            words.push(format!("{name}={}", shell::line([value])));
        }
    }
    let secrets = Secrets::of(session);
    for word in command.iter().chain(&agent.arguments(session, mode)) {
        let word = &secrets.hide_word(word);
        words.push(match Replay::variable_in(word) {
            Some(("", name)) => format!("\"${name}\""),
            Some((start, name)) => format!("{}\"${name}\"", shell::line([start])),
            None => shell::line([word]),
        });
    }
    Some(words.join(" "))
}

/// The command that opens a copy of one of a server's conversations.
pub fn fork_line(server: &Session, id: &str) -> String {
    let directory = server.cwd.to_string();
    shell::line(["okaeri", "start", &directory, "--", "--resume", id, "--fork-session"])
}
