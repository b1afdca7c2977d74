//! What the watcher does to a running session that is idle and not attached.

use std::time::Duration;

use super::step::{Step, Task};
use super::windows::{AFTER_API_ERROR, IDLE_BEFORE_RESTART, LIMIT_MARGIN, Policy};
use crate::model::activity::Activity;
use crate::model::clock::Clock;
use crate::model::observation::{Link, LiveAgent, Observation};
use crate::model::problem::ProblemKind;
use crate::model::run::State;
use crate::model::session::Session;

pub fn next_step(session: &Session, seen: &Observation, policy: &Policy) -> Step {
    let is_left_alone = |live: &&LiveAgent| {
        session.state() == State::Running
            && live.report.activity == Some(Activity::Idle)
            && live.location.as_ref().is_some_and(|location| !location.attached)
    };
    let (Some(live), Some(facts)) = (seen.agent_of(session).filter(is_left_alone), &seen.idle)
    else {
        return Step::Nothing;
    };
    let clock = &seen.clock;
    let mut due = Vec::new();

    let limit_end = live.report.limit.and_then(|limit| limit.until);
    if let Some(end) = limit_end.filter(|_| policy.continues_after_limit && live.takes_prompts) {
        let left = (end + LIMIT_MARGIN).duration_since(clock.now);
        due.push((Task::Continue, left.try_into().unwrap_or_default()));
    }
    if policy.continues_after_error && live.takes_prompts && live.report.api_error.is_some() {
        due.push((Task::Retry, AFTER_API_ERROR.saturating_sub(clock.age_of(session.last_used))));
    }
    // Without a network an attempt to regain a link would be wasted.
    let may_relink = facts.is_online && live.report.link == Link::None;
    let relink = time_to_relink(session, clock, policy).filter(|_| may_relink);
    due.extend(relink);
    // A session that has never been used is relinked soon, and may then be the last reachable.
    if let Some(after) = policy.park_after
        && !matches!(relink, Some((Task::Relink, _)))
        && facts.last_reachable.as_ref() != Some(&session.id)
        && session.conversation.doubt().is_none()
    {
        let idle_for = clock.age_of(session.last_used.max(session.since()));
        due.push((Task::Park, after.saturating_sub(idle_for)));
    }
    // A session that has not been used since its start would come back just as large.
    if policy.restart_above_bytes.is_some_and(|limit| facts.memory.get(&session.id) > Some(&limit))
        && session.run.as_ref().is_some_and(|run| run.used)
    {
        let unused_for = clock.age_of(session.last_used);
        due.push((Task::FreeMemory, IDLE_BEFORE_RESTART.saturating_sub(unused_for)));
    }
    let first = due.into_iter().min_by_key(|(_, after)| *after);
    first.map_or(Step::Nothing, |(task, after)| Step::Act { task, after })
}

/// For a session that has no link, though the user has not turned it off.
fn time_to_relink(session: &Session, clock: &Clock, policy: &Policy) -> Option<(Task, Duration)> {
    let run = session.live_run()?;
    let has_attempts_left = session.relinks < policy.relink_limit;
    if !session.had_link || !run.ready || !has_attempts_left {
        return None;
    }
    if run.by_okaeri && !run.used && !run.was_linked {
        let delay = policy.relink_after * 2u32.pow(session.relinks.min(8));
        return Some((Task::Relink, delay.saturating_sub(clock.age_of(session.since()))));
    }
    // A session that was opened by hand without a link was meant to have none.
    let delay = policy.relink_used_after.filter(|_| run.was_linked || run.by_okaeri)?;
    let lost = session.notices.iter().find(|notice| notice.kind == ProblemKind::Link)?.since;
    Some((Task::RelinkUsed, delay.saturating_sub(clock.age_of(lost))))
}
