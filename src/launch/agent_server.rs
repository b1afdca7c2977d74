//! What is particular to launching a server, which opens its conversations itself.

use crate::model::{Conversation, LaunchResult, Outcome, Session, shell};

/// Gives the result of a server that has come up its outcome, by which of the conversations that
/// it served before are back.
pub fn judge(mut result: LaunchResult, before: &[Conversation]) -> LaunchResult {
    if result.outcome != Outcome::New || before.is_empty() {
        return result;
    }
    let mut missing: Vec<&str> = before.iter().map(|conversation| &*conversation.id).collect();
    missing.retain(|id| !result.session.conversation.serves(id));
    let Some(first) = missing.first() else {
        return LaunchResult { outcome: Outcome::Resumed, ..result };
    };
    // A fork, since the server may yet open the conversation itself.
    result.command = Some(fork_line(&result.session, first));
    result.outcome = Outcome::Fresh;
    let (count, total, ids) = (missing.len(), before.len(), missing.join(", "));
    result.because(format!("it serves again, without {count} of its {total} sessions: {ids}"))
}

/// The command that opens a copy of one of a server's conversations.
pub fn fork_line(server: &Session, id: &str) -> String {
    let directory = server.cwd.to_string();
    shell::line(["okaeri", "start", &directory, "--", "--resume", id, "--fork-session"])
}
