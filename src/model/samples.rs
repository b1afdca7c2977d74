//! Values that unit tests start from.

use proptest::test_runner::{Config, RngSeed};

use super::{Conversation, Launch, OsText, Place, Record};

/// A waiting record whose id, name, workspace and conversation all derive from `name`.
pub fn record(name: &str) -> Record {
    Record {
        id: format!("id-{name}"),
        name: name.into(),
        agent: "claude".into(),
        cwd: "/work".into(),
        conversation: Some(Conversation::new(format!("talk-{name}"))),
        place: Place { workspace: format!("desk-{name}"), ..Place::default() },
        launch: Launch { directory: "/work".into(), ..Launch::default() },
        ..Record::default()
    }
}

pub fn words(line: &str) -> Vec<OsText> {
    line.split_whitespace().map(OsText::from).collect()
}

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(20261225), failure_persistence: None, ..Config::default() }
}
