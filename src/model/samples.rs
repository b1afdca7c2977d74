//! Values that unit tests start from.

use std::time::Duration;

use proptest::test_runner::{Config, RngSeed};

use super::clock::Clock;
use super::conversation::{Conversation, ConversationState};
use super::ids::ProcessId;
use super::launch::Launch;
use super::lifecycle::Policy;
use super::observation::{LiveAgent, PaneLocation, Report};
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

pub fn policy() -> Policy {
    Policy { close_after: Duration::from_secs(30), revive_limit: 2, ..Policy::default() }
}

/// A ready agent in a pane and a tmux session of its own.
pub fn live_agent(boot: &str, pid: u32, conversation: &str) -> LiveAgent {
    LiveAgent {
        process: ProcessId { boot: boot.into(), pid, start: pid.into() },
        location: Some(PaneLocation {
            name: format!("app-{pid}"),
            session: format!("${pid}").into(),
            pane: format!("%{pid}").into(),
            ..PaneLocation::default()
        }),
        launch: Some(Launch::default()),
        report: Report {
            conversation: ConversationState::Known(Conversation::new(conversation)),
            ready: true,
            ..Report::default()
        },
        ..LiveAgent::default()
    }
}

pub fn pass(clock: &mut Clock, seconds: u64) {
    clock.uptime_ms += seconds * 1000;
    clock.now += Duration::from_secs(seconds);
}
