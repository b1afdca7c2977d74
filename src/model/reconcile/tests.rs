//! The table of the life cycle, row by row.

use std::time::Duration;

use super::*;
use crate::model::lifecycle::windows::back_off;
use crate::model::lifecycle::{Step, Task, next_step};
use crate::model::samples::{live_agent, pass, policy};
use crate::model::{
    DeadAgent, Ending, Evidence, LiveAgent, PaneFate, ProblemKind, Report, Request, Session, State,
    Trace, WaitStatus, Want, When, Wish,
};

const YEAR: u64 = 365 * 24 * 3600;
const KILLED: Option<WaitStatus> = Some(WaitStatus::Signal(9));

/// One watched session.
struct Scene {
    records: Records,
    seen: Observation,
}

impl Scene {
    fn new() -> Self {
        let live = vec![live_agent("", 1, "one")];
        let seen = Observation { live, watched: true, ..Observation::default() };
        Self { records: Records::default(), seen }.after(0)
    }

    fn session(&mut self) -> &mut Session {
        &mut self.records.sessions[0]
    }

    fn with(mut self, change: impl FnOnce(&mut Observation)) -> Self {
        change(&mut self.seen);
        self
    }

    fn ends(mut self, status: Option<WaitStatus>, evidence: Evidence) -> Self {
        let (id, process) = (self.session().id.clone(), self.session().process().cloned());
        self.seen.live.retain(|agent| Some(&agent.process) != process.as_ref());
        let ending = Ending { found: self.seen.clock.clone(), status, evidence };
        self.seen.dead.insert(id, DeadAgent { ending, report: None });
        self.after(0).with(|seen| seen.dead.clear())
    }

    /// Looks again.
    fn after(mut self, seconds: u64) -> Self {
        pass(&mut self.seen.clock, seconds);
        reconcile(&mut self.records, &self.seen, &policy(), &|_, _| false);
        self
    }

    fn rebooted(self) -> Self {
        self.with(|seen| seen.clock.boot = "next".into()).after(0)
    }

    /// What becomes of the session, in a word.
    fn outcome(&self) -> String {
        let session = &self.records.sessions[0];
        match next_step(session, &self.seen, &policy()) {
            Step::Start { .. } => "start".into(),
            Step::Act { task, .. } => format!("{task:?}"),
            Step::Leave { .. } => "closing".into(),
            Step::Hold(notice) => format!("{:?}", notice.kind),
            Step::Nothing => session.state().word().into(),
        }
    }
}

fn in_pane(pane: PaneFate) -> Evidence {
    Evidence { pane, stopping: Some(false), ..Evidence::default() }
}

#[test]
fn each_ending_leads_where_the_table_says() {
    use PaneFate::{Closed, Gone, Lives, ServerGone};
    let (code, signal) = (|n| Some(WaitStatus::Code(n)), |n| Some(WaitStatus::Signal(n)));
    let lives = || in_pane(Lives);
    let rows = [
        (code(0), Evidence { exit_0_means_quit: true, ..lives() }, "closed"),
        (code(0), Evidence { after_keys: true, ..lives() }, "closed"),
        (code(130), lives(), "closed"),
        (None, Evidence { trace: Trace::Quit, ..lives() }, "closed"),
        (None, Evidence { trace: Trace::Quit, rebooted: true, ..in_pane(ServerGone) }, "closed"),
        (None, Evidence { trace: Trace::Tidy, after_keys: true, ..lives() }, "closed"),
        (code(129), in_pane(Closed), "closed"),
        (code(1), in_pane(Closed), "closed"),
        (code(129), Evidence { stopping: None, ..in_pane(Closed) }, "closing"),
        (code(1), lives(), "start"),
        (KILLED, Evidence { stopping: None, ..lives() }, "start"),
        (code(139), in_pane(Gone), "start"),
        (None, Evidence { trace: Trace::Untidy, ..lives() }, "start"),
        (code(0), Evidence { exits_unasked: true, ..lives() }, "start"),
        (None, Evidence { rebooted: true, ..in_pane(ServerGone) }, "start"),
        (code(129), Evidence { stopping: Some(true), ..in_pane(Closed) }, "start"),
        (code(0), lives(), "Held"),
        (code(143), Evidence { trace: Trace::Tidy, after_keys: true, ..lives() }, "Held"),
        (code(143), Evidence { trace: Trace::Quit, ..lives() }, "Held"),
        (signal(15), in_pane(Closed), "Held"),
        (signal(1), lives(), "Held"),
        (code(129), in_pane(ServerGone), "Held"),
        (None, in_pane(Gone), "Held"),
        (None, Evidence { trace: Trace::Tidy, ..lives() }, "Held"),
        (code(0), Evidence { after_keys: true, ..in_pane(PaneFate::Unknown) }, "Held"),
    ];
    for (status, evidence, outcome) in rows {
        let row = format!("{status:?} {evidence:?}");
        assert_eq!(Scene::new().ends(status, evidence).outcome(), outcome, "{row}");
    }
}

#[test]
fn a_held_session_is_kept_for_any_time_and_starts_at_the_next_boot() {
    let scene = Scene::new().ends(None, in_pane(PaneFate::Lives)).after(YEAR);
    assert_eq!(scene.outcome(), "Held");
    assert_eq!(scene.rebooted().outcome(), "start");
}

#[test]
fn a_status_that_comes_late_explains_an_ending() {
    let scene = Scene::new().ends(None, in_pane(PaneFate::Lives));
    assert_eq!(scene.ends(KILLED, in_pane(PaneFate::Lives)).outcome(), "start");
}

#[test]
fn a_pane_that_closes_while_the_service_manager_is_silent_counts_once_the_machine_stays_up() {
    let silent = || Evidence { stopping: None, ..in_pane(PaneFate::Closed) };
    let scene = || Scene::new().ends(None, silent()).after(29);
    assert_eq!(scene().outcome(), "closing");
    assert_eq!(scene().after(1).outcome(), "closed");
    assert_eq!(scene().rebooted().after(90).outcome(), "start");
    let answered = scene().ends(None, Evidence { stopping: Some(true), ..silent() });
    assert_eq!(answered.after(90).outcome(), "start");
}

#[test]
fn with_no_watcher_a_crash_is_a_notice() {
    let scene = Scene::new().with(|seen| seen.watched = false);
    assert_eq!(scene.ends(KILLED, in_pane(PaneFate::Lives)).outcome(), "Launch");
}

#[test]
fn a_request_whose_command_has_died_is_finished() {
    for (want, ended) in [(Want::Up, "start"), (Want::Parked, "Finish"), (Want::Closed, "Finish")] {
        let mut scene = Scene::new();
        let request = Request { when: When::Begun, ..Request::default() };
        scene.session().wish = Wish::requested(want, "", request);
        assert_eq!(scene.outcome(), format!("{:?}", Task::Finish));
        let evidence = Evidence { exit_0_means_quit: true, ..in_pane(PaneFate::Lives) };
        assert_eq!(scene.ends(Some(WaitStatus::Code(0)), evidence).outcome(), ended);
    }
}

#[test]
fn a_parked_session_stays_parked_however_it_ends() {
    let mut scene = Scene::new();
    scene.session().wish = Wish::new(Want::Parked, "");
    let scene = scene.ends(KILLED, in_pane(PaneFate::Lives)).after(YEAR);
    assert_eq!(scene.rebooted().outcome(), "parked");
}

#[test]
fn a_live_agent_is_running_even_when_it_says_nothing_and_blocked_at_a_dialog() {
    let mut scene = Scene::new().with(|seen| seen.live[0].report = Report::default()).after(1);
    assert_eq!(scene.outcome(), "running");
    assert!(scene.session().conversation.is("one"));
    let scene = scene.with(|seen| seen.live[0].dialog = Some("a dialog".into()));
    assert_eq!(scene.after(1).outcome(), "blocked");
}

#[test]
fn a_new_agent_in_the_pane_of_an_unexplained_end_parks_that_session() {
    let successor =
        LiveAgent { location: live_agent("", 1, "one").location, ..live_agent("", 3, "three") };
    let scene = Scene::new().ends(None, in_pane(PaneFate::Lives));
    assert_eq!(scene.with(|seen| seen.live.push(successor)).after(1).outcome(), "parked");
}

#[test]
fn a_launch_that_dies_before_it_is_ready_has_failed() {
    let mut scene = Scene::new();
    let run = scene.session().run.as_mut().unwrap();
    (run.by_okaeri, run.ready) = (true, false);
    let mut scene = scene.ends(None, in_pane(PaneFate::Lives));
    assert_eq!(scene.session().state(), State::Failed);
    assert!(scene.session().failed_because(ProblemKind::Launch));
}

#[test]
fn crashes_in_a_row_end_in_a_notice_unless_it_ran_well_between_them() {
    for (lifetime, outcome) in [(1, "CrashLoop"), (3600, "start")] {
        let mut scene = Scene::new().ends(KILLED, in_pane(PaneFate::Lives));
        for pid in [3, 4] {
            assert_eq!(scene.outcome(), "start");
            let now = scene.seen.clock.now;
            let revived = LiveAgent { started: now, ..live_agent("", pid, "one") };
            bind_process(scene.session(), &revived, true, now);
            apply_report(scene.session(), &revived.report, now);
            scene = scene.after(lifetime).ends(KILLED, in_pane(PaneFate::Lives));
        }
        assert_eq!(scene.outcome(), outcome);
    }
}

#[test]
fn revival_is_at_once_and_then_backs_off_to_a_minute() {
    assert_eq!([1, 2, 3, 4, 8, 99].map(back_off), [0, 1, 2, 4, 60, 60].map(Duration::from_secs));
}

#[test]
fn a_claimed_record_is_left_to_its_command() {
    let mut scene = Scene::new();
    let id = scene.session().id.clone();
    scene.seen.claimed.insert(id);
    let quit = Evidence { trace: Trace::Quit, ..Evidence::default() };
    assert_eq!(scene.ends(None, quit).outcome(), "running");
}
