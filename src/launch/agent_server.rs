//! What is particular to launching a server, which opens its conversations itself.

use crate::model::{Conversation, LaunchResult, Outcome, Session, shell};

/// Gives the result of a server that has come up its outcome, by which of the conversations that
/// it served before are back.
pub fn judge(mut result: LaunchResult, before: &[Conversation]) -> LaunchResult {
    if result.outcome != Outcome::New || before.is_empty() {
        return result;
    }
    let missing = not_served(&result.session, before);
    let Some(first) = missing.first() else {
        return LaunchResult { outcome: Outcome::Resumed, ..result };
    };
    let ids: Vec<&str> = missing.iter().map(|conversation| &*conversation.id).collect();
    let directory = result.session.cwd.to_string();
    // A fork, since the server may yet open the conversation itself.
    let fork = ["okaeri", "start", &directory, "--", "--resume", &first.id, "--fork-session"];
    result.command = Some(shell::line(fork));
    result.outcome = Outcome::Fresh;
    let (count, total) = (ids.len(), before.len());
    result.because(format!(
        "it serves again, without {count} of its {total} sessions: {}",
        ids.join(", ")
    ))
}

/// Those of `wanted` that a server does not have open.
fn not_served<'a>(session: &Session, wanted: &'a [Conversation]) -> Vec<&'a Conversation> {
    wanted.iter().filter(|one| !session.conversation.serves(&one.id)).collect()
}
