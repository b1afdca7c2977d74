//! The one decision behind the watcher, a restore, the notices and every front end.

use std::time::Duration;

use super::idle;
use super::step::{Step, Task};
use super::windows::{Policy, SILENT_TURN, back_off};
use crate::model::ending::{Ending, Meaning, PaneFate};
use crate::model::notice::Notice;
use crate::model::observation::Observation;
use crate::model::outside::{Outside, OutsidePolicy};
use crate::model::problem::ProblemKind;
use crate::model::run::Arrival;
use crate::model::session::Session;
use crate::model::shell;
use crate::model::wish::{Request, Want, When};

const NOW: Duration = Duration::ZERO;
const START_NOW: Step = Step::Start { after: NOW };

pub fn next_step(session: &Session, seen: &Observation, policy: &Policy) -> Step {
    let step = match (session.wish.want, &session.wish.request, session.is_live()) {
        _ if session.machine != seen.machine => Step::Nothing,
        (_, Some(request), true) => end_as_requested(session, request, seen),
        (Want::Up, None, true) => idle::next_step(session, seen, policy),
        (Want::Up, Some(_), false) => START_NOW,
        (Want::Up, None, false) => when_down(session, seen, policy),
        // Its pane has yet to be closed, or kept.
        (_, Some(_), false) if seen.watched => Step::Act { task: Task::Finish, after: NOW },
        (Want::Parked, ..)
            if let Some(moved) = &session.wish.moved
                && !seen.is_attended(session) =>
        {
            let what =
                format!("its move to {} is not finished, and it may be running there", moved.host);
            let fix = format!("okaeri move NAME {}", shell::line([&moved.host]));
            Step::Hold(Notice::new(ProblemKind::Move, what, fix))
        }
        (Want::Parked | Want::Closed, ..) => Step::Nothing,
    };
    // With no watcher and no command at work on it, nothing would take the step.
    match step {
        _ if seen.watched || seen.is_attended(session) => step,
        Step::Start { .. } => hold(session, ProblemKind::Launch),
        Step::Act { task: Task::Finish, .. } => {
            let (verb, done) = session.wish.verb();
            let what = format!("it was to be {done}, and that command did not finish");
            Step::Hold(Notice::new(ProblemKind::Held, what, format!("okaeri {verb} NAME")))
        }
        step => step,
    }
}

fn end_as_requested(session: &Session, request: &Request, seen: &Observation) -> Step {
    let after = match (request.when, seen.agent_of(session).and_then(|live| live.report.activity)) {
        (When::AfterTurn | When::OnceIdle, Some(activity)) if activity.is_mid_turn() => None,
        (When::AfterTurn, None) => {
            Some(SILENT_TURN.saturating_sub(seen.clock.since(&request.asked)))
        }
        (When::AfterTurn, Some(activity)) if session.wish.want == Want::Parked => {
            (!activity.is_working()).then_some(NOW)
        }
        _ => Some(NOW),
    };
    after.map_or(Step::Nothing, |after| Step::Act { task: Task::Finish, after })
}

/// For a session that is wanted and not running, and that nobody has asked to start.
fn when_down(session: &Session, seen: &Observation, policy: &Policy) -> Step {
    // The machine that it came from may still be running it.
    if session.arrival == Some(Arrival::Imported) {
        return hold(session, ProblemKind::Imported);
    }
    let Some(failure) = &session.failure else {
        let Some(ending) = session.ending() else { return START_NOW };
        return after_ending(session, ending, seen, policy);
    };
    let retry = |failures| Step::Start {
        after: back_off(failures).saturating_sub(seen.clock.since(&failure.at)),
    };
    match failure.problem.kind {
        _ if seen.has_booted_since(&failure.at) => START_NOW,
        _ if seen.unblocked.contains(&session.id) => retry(0),
        ProblemKind::Tmux if seen.tmux_answers && session.tmux_failures <= policy.revive_limit => {
            retry(session.tmux_failures + 2)
        }
        _ if failure.may_pass => retry(session.crashes),
        kind => Step::Hold(Notice {
            detail: failure.last_words.clone(),
            ..Notice::new(kind, failure.problem.to_string(), remedy(session, kind))
        }),
    }
}

fn after_ending(session: &Session, ending: &Ending, seen: &Observation, policy: &Policy) -> Step {
    let dead_for = seen.clock.since(&ending.found);
    let close = |why: &str, after| Step::Leave { want: Want::Closed, why: why.into(), after };
    if let Some(outside) = session.outside() {
        let meaning = ending.meaning();
        let is_restored = policy.outside_tmux == OutsidePolicy::Restore
            && (meaning == Meaning::WentDown || ending.evidence.pane != PaneFate::Lives);
        return match (outside, meaning) {
            (Outside::Terminal(_), Meaning::Meant(why)) => close(why, NOW),
            (Outside::Background, Meaning::WentDown) => START_NOW,
            (Outside::Terminal(_), _) if is_restored => START_NOW,
            // Whatever ran it may open it again, or a person may on its terminal.
            (Outside::Terminal(_), _) => park(session.reason().unwrap_or_default()),
            (Outside::Background, Meaning::Crash) if seen.has_booted_since(&ending.found) => {
                START_NOW
            }
            // The agent's daemon may start it again, so okaeri does not.
            (Outside::Background, Meaning::Crash) => hold(session, ProblemKind::Held),
            // The daemon stops an idle job just as a person does.
            (Outside::Background, _) => park("its background job has ended".into()),
        };
    }
    match ending.meaning() {
        Meaning::Meant(why) => close(why, NOW),
        Meaning::WentDown => START_NOW,
        _ if seen.has_booted_since(&ending.found) => START_NOW,
        Meaning::MaybeMeant => {
            close("its pane was closed", policy.close_after.saturating_sub(dead_for))
        }
        Meaning::Crash => Step::Start { after: back_off(session.crashes).saturating_sub(dead_for) },
        Meaning::Unknown(_) => hold(session, ProblemKind::Held),
    }
}

fn park(why: String) -> Step {
    Step::Leave { want: Want::Parked, why, after: NOW }
}

fn hold(session: &Session, kind: ProblemKind) -> Step {
    Step::Hold(Notice::new(kind, session.reason().unwrap_or_default(), remedy(session, kind)))
}

fn remedy(session: &Session, kind: ProblemKind) -> String {
    match (kind, session.failure.as_ref().and_then(|failure| failure.remedy.as_ref())) {
        (_, Some(remedy)) => remedy.clone(),
        (ProblemKind::Directory, _) => {
            format!("mkdir -p {} && okaeri restore NAME", shell::line([&session.cwd]))
        }
        (ProblemKind::Credential | ProblemKind::Difference, _) => {
            "okaeri restore --anyway NAME".into()
        }
        _ => "okaeri restore NAME".into(),
    }
}
