//! Values that unit tests start from.

use proptest::test_runner::{Config, RngSeed};

use super::conversation::{Conversation, ConversationState};
use super::launch::Launch;
use super::os_text::OsText;
use super::session::Session;

/// A waiting session whose id, workspace and conversation all derive from `name`.
pub fn session(name: &str) -> Session {
    let launch = Launch { directory: "/work".into(), ..Launch::default() };
    let id = format!("id-{name}").into();
    let mut session = Session::new(id, name, "claude".into(), launch, Default::default());
    session.conversation = ConversationState::Known(Conversation::new(&format!("talk-{name}")));
    session.place.workspace = format!("workspace-{name}").into();
    session
}

pub fn words(line: &str) -> Vec<OsText> {
    line.split_whitespace().map(OsText::from).collect()
}

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(20261225), failure_persistence: None, ..Config::default() }
}
