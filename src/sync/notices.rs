//! Keeps up to date the notices that last as long as their cause.

use jiff::Timestamp;

use crate::agents;
use crate::format::clock_time;
use crate::model::lifecycle::{Policy, Step, next_step};
use crate::model::notice::replace_standing;
use crate::model::{
    Activity, Link, LiveAgent, Notice, Observation, ProblemKind, Session, State, UsageLimit,
};

const ATTACH: &str = "okaeri attach NAME";

pub fn update(session: &mut Session, seen: &Observation, policy: &Policy) {
    let mut standing = Vec::new();
    if let Step::Hold(notice) = next_step(session, seen, policy) {
        standing.push(Notice { since: session.since(), ..notice });
    }
    if let Some(run) = session.live_run() {
        let fix = if session.waits_for_trust() { "okaeri trust NAME" } else { ATTACH };
        standing.extend(run.blocked.iter().map(|why| Notice::new(ProblemKind::Blocked, why, fix)));
        if let Some(doubt) = session.conversation.doubt() {
            standing.push(Notice::new(ProblemKind::Doubt, doubt.to_string(), ATTACH));
        }
        match seen.agent_of(session).filter(|live| live.report.ready || live.report.drift.is_some())
        {
            Some(live) => standing.extend(of_live_agent(session, live)),
            // An agent that could not be read this time has not got rid of its troubles.
            None => standing.extend(session.notices.iter().filter(is_from_agent).cloned()),
        }
    }
    if session.ensure_in_tmux().is_err() {
        // On a plain terminal Ctrl-Z is nothing unusual, and the other remedies need a pane.
        standing.retain(|notice| notice.kind != ProblemKind::Suspended);
        for notice in standing.iter_mut().filter(|notice| notice.fix.starts_with("okaeri ")) {
            notice.fix = Notice::DISMISS.into();
        }
    }
    replace_standing(&mut session.notices, standing, seen.clock.now);
}

fn is_from_agent(notice: &&Notice) -> bool {
    use ProblemKind::{ApiError, Asking, Drift, Limit, Link, Login};
    !notice.is_past && matches!(notice.kind, ApiError | Asking | Drift | Limit | Link | Login)
}

fn of_live_agent(session: &Session, live: &LiveAgent) -> Vec<Notice> {
    let (report, agent, mut notices) = (&live.report, &session.agent, Vec::new());
    if let Some(drift) = &report.drift {
        let what = format!(
            "{agent} no longer looks as okaeri expects: {drift}; upgrade okaeri, or adjust the description"
        );
        let fix = format!("okaeri agents {agent} --try NAME");
        notices.push(Notice::new(ProblemKind::Drift, what, fix));
    }
    if report.logged_out {
        let how = agents::named(agent).map_or("", |agent| &agent.description().login_fix);
        let (what, fix) = match how.contains(',') || how.is_empty() {
            true => (format!("it is not logged in; {how}"), ATTACH),
            false => ("it is not logged in".into(), how),
        };
        notices.push(Notice::new(ProblemKind::Login, what.trim_end_matches("; "), fix));
    }
    if session.state() != State::Running {
        return notices;
    }
    // The time tells one question or limit from the next, though no scan saw the turn in between.
    let of_this_turn = |notice| Notice { since: session.last_used, ..notice };
    let is_told = |old: &Notice| old.is_past && old.kind == ProblemKind::Limit;
    if let Some(limit) = report.limit.filter(|_| !session.notices.iter().any(is_told)) {
        let what = describe_limit(limit);
        notices.push(of_this_turn(Notice::new(ProblemKind::Limit, what, Notice::CONTINUE)));
    }
    if let Some(error) = &report.api_error {
        let what = "its last turn ended in an API error";
        let notice = Notice::new(ProblemKind::ApiError, what, Notice::CONTINUE);
        notices.push(of_this_turn(Notice { detail: error.clone(), ..notice }));
    }
    if report.suspended {
        let what = "it is suspended; `fg` in its pane takes it up again, and so does a restart";
        notices.push(Notice::new(ProblemKind::Suspended, what, "okaeri restart NAME"));
    }
    if session.had_link && report.ready && report.link == Link::None {
        let what = "it is not linked to Remote Control any more";
        notices.push(Notice::new(ProblemKind::Link, what, "okaeri restart --when-idle NAME"));
    }
    if report.activity == Some(Activity::Asking) {
        let what = "it is waiting for your answer";
        notices.push(of_this_turn(Notice::new(ProblemKind::Asking, what, ATTACH)));
    }
    notices
}

/// Says that a usage limit was hit, and until when.
pub fn describe_limit(limit: UsageLimit) -> String {
    match limit.until {
        Some(until) if until > Timestamp::now() => {
            format!("it is at a usage limit until {}", clock_time(until))
        }
        Some(until) => format!("it stopped at a usage limit, which reset {}", clock_time(until)),
        None => "it is at a usage limit".into(),
    }
}
