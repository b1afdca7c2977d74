//! The table of the life cycle, row by row.

use super::*;
use crate::model::{
    Cause, Clock, Conversation, Death, Ending, Identity, Launch, LiveAgent, PaneLocation,
    ProcessId, Report, Trace, plan,
};

pub const POLICY: Policy =
    Policy { close_after: Duration::from_secs(30), revive_limit: 2, is_ignored: &|_, _| false };

/// A ready agent in a pane and a tmux session of its own.
pub fn sighting(boot: &str, pid: u32, conversation: &str) -> LiveAgent {
    LiveAgent {
        process: ProcessId { boot: boot.into(), pid, start: pid.into() },
        seat: Some(PaneLocation {
            name: format!("app-{pid}"),
            session: format!("${pid}"),
            pane: format!("%{pid}"),
            ..PaneLocation::default()
        }),
        launch: Some(Launch::default()),
        report: Report {
            identity: Identity::Certain(Conversation::new(conversation)),
            ready: true,
            ..Report::default()
        },
        ..LiveAgent::default()
    }
}

pub fn death(trace: Trace, server_alive: bool) -> Death {
    let report = None;
    Death { ending: Ending { trace, report }, server_alive }
}

pub fn pass(clock: &mut Clock, seconds: u64) {
    clock.uptime_ms += seconds * 1000;
    clock.now += Duration::from_secs(seconds);
}

/// Two watched sessions. What happens, happens to the first unless it says otherwise.
struct Scene {
    ledger: Records,
    seen: Observation,
}

impl Scene {
    fn new() -> Self {
        let seen = Observation {
            sightings: vec![sighting("", 1, "one"), sighting("", 2, "two")],
            watched: true,
            ..Observation::default()
        };
        let ledger = Records::default();
        Self { ledger, seen }.after(0)
    }

    fn with(mut self, change: impl FnOnce(&mut Observation)) -> Self {
        change(&mut self.seen);
        self
    }

    fn unwatched(self) -> Self {
        self.with(|seen| seen.watched = false)
    }

    fn dies(mut self, index: usize, death: Death) -> Self {
        let record = &self.ledger.sessions[index];
        (self.seen.sightings).retain(|sighting| Some(&sighting.process) != record.process());
        self.seen.deaths.insert(record.id.clone(), death);
        self
    }

    fn ends(self, trace: Trace) -> Self {
        self.dies(0, death(trace, true)).after(0)
    }

    /// Looks again.
    fn after(mut self, seconds: u64) -> Self {
        pass(&mut self.seen.clock, seconds);
        reconcile(&mut self.ledger, &self.seen, &POLICY);
        self
    }

    #[track_caller]
    fn is(self, state: State, cause: impl Into<Option<Cause>>) -> Self {
        let record = &self.ledger.sessions[0];
        assert_eq!((record.state, record.cause), (state, cause.into()));
        let comes_back = plan::due(&self.ledger, "", false).contains(&record);
        assert_eq!(comes_back, !matches!(state, State::Closed | State::Parked));
        self
    }
}

#[test]
fn a_parked_session_stays_parked_however_it_ends() {
    let mut scene = Scene::new();
    scene.ledger.sessions[0].enter(State::Parked, Cause::Deliberate, "", Default::default());
    let scene = scene.ends(Trace::Crash).after(90 * 24 * 3600);
    scene.is(State::Parked, Cause::Deliberate);
}

#[test]
fn a_live_agent_is_running_even_when_it_says_nothing_and_blocked_at_a_dialog() {
    let scene = Scene::new().with(|seen| seen.sightings[0].report = Report::default());
    let scene = scene.after(1).is(State::Running, None);
    assert_eq!(scene.ledger.sessions[0].conversation_id(), Some("one"));
    let scene = scene.with(|seen| seen.sightings[0].dialog = Some("a dialog".into()));
    scene.after(1).is(State::Blocked, None);
}

#[test]
fn a_quit_closes_even_during_a_shutdown_or_in_an_earlier_boot() {
    let stopping = Scene::new().with(|seen| seen.stopping = true);
    let rebooted = Scene::new().with(|seen| seen.clock.boot = "next".into());
    for scene in [Scene::new(), stopping, rebooted] {
        scene.ends(Trace::Quit).is(State::Closed, Cause::Deliberate);
    }
}

#[test]
fn a_new_agent_in_its_pane_closes_it() {
    let successor = LiveAgent { seat: sighting("", 1, "one").seat, ..sighting("", 3, "three") };
    let scene = Scene::new().with(|seen| seen.sightings.push(successor));
    let scene = scene.ends(Trace::Crash);
    scene.is(State::Closed, Cause::Deliberate);
}

#[test]
fn what_is_not_restored_yet_is_kept_for_any_time() {
    let scene = Scene::new().with(|seen| seen.clock.boot = "next".into());
    let scene = scene.ends(Trace::None).after(90 * 24 * 3600);
    scene.is(State::Waiting, Cause::Interrupted);
}

#[test]
fn a_launch_that_dies_before_it_is_ready_has_failed() {
    let mut scene = Scene::new();
    let run = scene.ledger.sessions[0].run.as_mut().unwrap();
    (run.by_okaeri, run.ready) = (true, false);
    let scene = scene.ends(Trace::None);
    scene.is(State::Failed, Cause::LaunchFailed);
}

#[test]
fn unwatched_only_a_tidy_death_under_a_living_server_closes() {
    for (trace, server_alive, state, cause) in [
        (Trace::None, true, State::Closed, Cause::Deliberate),
        (Trace::None, false, State::Waiting, Cause::Interrupted),
        (Trace::Crash, true, State::Waiting, Cause::Interrupted),
        (Trace::Unclear, true, State::Waiting, Cause::Interrupted),
    ] {
        let scene = Scene::new().unwatched().dies(0, death(trace, server_alive));
        scene.after(0).is(state, cause);
    }
}

#[test]
fn a_death_while_the_system_is_stopping_waits() {
    for scene in [Scene::new(), Scene::new().unwatched()] {
        let scene = scene.with(|seen| seen.stopping = true).ends(Trace::None);
        scene.after(90).is(State::Waiting, Cause::Interrupted);
    }
}

#[test]
fn crashes_in_a_row_end_in_failure_unless_it_ran_well_between_them() {
    for (lifetime, state, cause) in
        [(1, State::Failed, Cause::CrashLoop), (3600, State::Waiting, Cause::Crashed)]
    {
        let mut scene = Scene::new().ends(Trace::Crash);
        for pid in [3, 4] {
            scene = scene.is(State::Waiting, Cause::Crashed);
            scene.seen.deaths.clear();
            let (record, now) = (&mut scene.ledger.sessions[0], scene.seen.clock.now);
            let mut revived = sighting("", pid, "one");
            revived.started = now;
            occupy(record, &revived, true, now);
            absorb(record, &revived.report, now);
            scene = scene.after(lifetime).ends(Trace::Crash);
        }
        scene.is(state, cause);
    }
}

#[test]
fn revival_is_at_once_and_then_backs_off_to_a_minute() {
    let delays = [1, 2, 3, 4, 8, 99].map(|crashes| revival_delay(crashes).as_secs());
    assert_eq!(delays, [0, 1, 2, 4, 60, 60]);
}

#[test]
fn deaths_within_seconds_of_each_other_or_with_the_server_wait() {
    let scene = Scene::new().ends(Trace::None).after(3);
    let with_another = scene.dies(1, death(Trace::None, true)).after(0);
    let with_server = Scene::new().dies(0, death(Trace::None, false));
    for scene in [with_another, with_server] {
        scene.after(90).is(State::Waiting, Cause::Together);
    }
}

#[test]
fn a_quiet_lone_death_waits_for_30_seconds_and_is_kept_for_30_days() {
    let scene = Scene::new().ends(Trace::None).after(29);
    let scene = scene.is(State::Waiting, Cause::Quiet).after(1);
    let scene = scene.after(30 * 24 * 3600);
    let scene = scene.is(State::Closed, Cause::Deliberate).after(1);
    assert_eq!(scene.ledger.sessions.len(), 1);
}

#[test]
fn a_reboot_within_the_grace_period_keeps_a_quiet_death() {
    let scene = Scene::new().ends(Trace::None).after(2);
    let scene = scene.with(|seen| seen.clock.boot = "next".into());
    scene.after(90).is(State::Waiting, Cause::Interrupted);
}

#[test]
fn a_claimed_record_is_left_to_its_command() {
    let mut scene = Scene::new();
    let id = scene.ledger.sessions[0].id.clone();
    scene.seen.claimed.insert(id);
    scene.ends(Trace::Quit).is(State::Running, None);
}
