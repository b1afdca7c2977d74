//! The table of the life cycle, row by row.

use std::time::Duration;

use super::*;
use crate::model::{
    Clock, Conversation, ConversationState, DeadAgent, ExitEvidence, ExitKind, Launch, LiveAgent,
    PaneLocation, ProblemKind, ProcessId, Report, State, Transition, WaitCause,
};

pub const POLICY: Policy =
    Policy { close_after: Duration::from_secs(30), revive_limit: 2, is_ignored: &|_, _| false };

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

pub fn death(kind: ExitKind, server_alive: bool) -> DeadAgent {
    let report = None;
    DeadAgent { evidence: ExitEvidence { kind, report }, server_alive }
}

pub fn pass(clock: &mut Clock, seconds: u64) {
    clock.uptime_ms += seconds * 1000;
    clock.now += Duration::from_secs(seconds);
}

/// Two watched sessions. What happens, happens to the first unless it says otherwise.
struct Scene {
    records: Records,
    seen: Observation,
}

impl Scene {
    fn new() -> Self {
        let seen = Observation {
            live: vec![live_agent("", 1, "one"), live_agent("", 2, "two")],
            watched: true,
            ..Observation::default()
        };
        let records = Records::default();
        Self { records, seen }.after(0)
    }

    fn with(mut self, change: impl FnOnce(&mut Observation)) -> Self {
        change(&mut self.seen);
        self
    }

    fn unwatched(self) -> Self {
        self.with(|seen| seen.watched = false)
    }

    fn dies(mut self, index: usize, death: DeadAgent) -> Self {
        let session = &self.records.sessions[index];
        (self.seen.live).retain(|live_agent| Some(&live_agent.process) != session.process());
        self.seen.dead.insert(session.id.clone(), death);
        self
    }

    fn ends(self, kind: ExitKind) -> Self {
        self.dies(0, death(kind, true)).after(0)
    }

    /// Looks again.
    fn after(mut self, seconds: u64) -> Self {
        pass(&mut self.seen.clock, seconds);
        reconcile(&mut self.records, &self.seen, &POLICY);
        self
    }

    #[track_caller]
    fn is(self, state: State, cause: impl Into<Option<WaitCause>>) -> Self {
        let session = &self.records.sessions[0];
        assert_eq!(session.state(), state);
        assert!(cause.into().is_none_or(|cause| session.waits_because(cause)), "{session:?}");
        let comes_back = self.records.due(&self.seen.machine, false).contains(&session);
        assert_eq!(comes_back, !matches!(state, State::Closed | State::Parked));
        self
    }
}

#[test]
fn a_parked_session_stays_parked_however_it_ends() {
    let mut scene = Scene::new();
    scene.records.sessions[0].apply(Transition::Park(String::new()), Default::default());
    let scene = scene.ends(ExitKind::Crash).after(90 * 24 * 3600);
    scene.is(State::Parked, None);
}

#[test]
fn a_live_agent_is_running_even_when_it_says_nothing_and_blocked_at_a_dialog() {
    let scene = Scene::new().with(|seen| seen.live[0].report = Report::default());
    let scene = scene.after(1).is(State::Running, None);
    assert!(scene.records.sessions[0].conversation.is("one"));
    let scene = scene.with(|seen| seen.live[0].dialog = Some("a dialog".into()));
    scene.after(1).is(State::Blocked, None);
}

#[test]
fn a_quit_closes_even_during_a_shutdown_or_in_an_earlier_boot() {
    let stopping = Scene::new().with(|seen| seen.stopping = true);
    let rebooted = Scene::new().with(|seen| seen.clock.boot = "next".into());
    for scene in [Scene::new(), stopping, rebooted] {
        scene.ends(ExitKind::Quit).is(State::Closed, None);
    }
}

#[test]
fn a_new_agent_in_its_pane_closes_it() {
    let successor =
        LiveAgent { location: live_agent("", 1, "one").location, ..live_agent("", 3, "three") };
    Scene::new()
        .with(|seen| seen.live.push(successor))
        .ends(ExitKind::Crash)
        .is(State::Closed, None);
}

#[test]
fn what_is_not_restored_yet_is_kept_for_any_time() {
    let scene = Scene::new().with(|seen| seen.clock.boot = "next".into());
    let scene = scene.ends(ExitKind::Clean).after(90 * 24 * 3600);
    scene.is(State::Waiting, WaitCause::Interrupted);
}

#[test]
fn a_launch_that_dies_before_it_is_ready_has_failed() {
    let mut scene = Scene::new();
    let run = scene.records.sessions[0].run_mut().unwrap();
    (run.by_okaeri, run.ready) = (true, false);
    let scene = scene.ends(ExitKind::Clean);
    assert!(scene.is(State::Failed, None).records.sessions[0].failed_because(ProblemKind::Launch));
}

#[test]
fn unwatched_only_a_tidy_death_under_a_living_server_closes() {
    for (kind, server_alive, state, cause) in [
        (ExitKind::Clean, true, State::Closed, None),
        (ExitKind::Clean, false, State::Waiting, Some(WaitCause::Interrupted)),
        (ExitKind::Crash, true, State::Waiting, Some(WaitCause::Interrupted)),
        (ExitKind::Unclear, true, State::Waiting, Some(WaitCause::Interrupted)),
    ] {
        let scene = Scene::new().unwatched().dies(0, death(kind, server_alive));
        scene.after(0).is(state, cause);
    }
}

#[test]
fn a_death_while_the_system_is_stopping_waits() {
    for scene in [Scene::new(), Scene::new().unwatched()] {
        let scene = scene.with(|seen| seen.stopping = true).ends(ExitKind::Clean);
        scene.after(90).is(State::Waiting, WaitCause::Interrupted);
    }
}

#[test]
fn crashes_in_a_row_end_in_failure_unless_it_ran_well_between_them() {
    for (lifetime, state, cause) in
        [(1, State::Failed, None), (3600, State::Waiting, Some(WaitCause::Crashed))]
    {
        let mut scene = Scene::new().ends(ExitKind::Crash);
        for pid in [3, 4] {
            scene = scene.is(State::Waiting, WaitCause::Crashed);
            scene.seen.dead.clear();
            let (session, now) = (&mut scene.records.sessions[0], scene.seen.clock.now);
            let mut revived = live_agent("", pid, "one");
            revived.started = now;
            bind_process(session, &revived, true, now);
            apply_report(session, &revived.report, now);
            scene = scene.after(lifetime).ends(ExitKind::Crash);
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
    let scene = Scene::new().ends(ExitKind::Clean).after(3);
    let with_another = scene.dies(1, death(ExitKind::Clean, true)).after(0);
    let with_server = Scene::new().dies(0, death(ExitKind::Clean, false));
    for scene in [with_another, with_server] {
        scene.after(90).is(State::Waiting, WaitCause::EndedTogether);
    }
}

#[test]
fn a_quiet_lone_death_waits_for_30_seconds_and_is_kept_for_30_days() {
    let scene = Scene::new().ends(ExitKind::Clean).after(29);
    let scene = scene.is(State::Waiting, WaitCause::EndedQuietly).after(1);
    let scene = scene.after(30 * 24 * 3600);
    let scene = scene.is(State::Closed, None).after(1);
    assert_eq!(scene.records.sessions.len(), 1);
}

#[test]
fn a_reboot_within_the_grace_period_keeps_a_quiet_death() {
    let scene = Scene::new().ends(ExitKind::Clean).after(2);
    let scene = scene.with(|seen| seen.clock.boot = "next".into());
    scene.after(90).is(State::Waiting, WaitCause::Interrupted);
}

#[test]
fn a_claimed_record_is_left_to_its_command() {
    let mut scene = Scene::new();
    let id = scene.records.sessions[0].id.clone();
    scene.seen.claimed.insert(id);
    scene.ends(ExitKind::Quit).is(State::Running, None);
}
