//! What notifications say. None has anything that was on a pane.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::agents;
use crate::format::printable;
use crate::model::{LaunchResult, Problem, Session};
use crate::store::outbox::Message;

fn message(lines: impl IntoIterator<Item = String>, needs_attention: bool) -> Message {
    let lines: Vec<_> = lines.into_iter().map(|line| printable(&line)).collect();
    Message { at: Timestamp::now(), text: lines.join("\n"), needs_attention }
}

fn names<'a>(sessions: impl IntoIterator<Item = &'a Session>) -> String {
    let names: Vec<_> = sessions.into_iter().map(|session| session.name.as_str()).collect();
    names.join(", ")
}

pub fn test() -> Message {
    message(["This is a test. The report after a reboot will come this way.".into()], false)
}

pub fn boot(results: &[LaunchResult]) -> Message {
    let failures: Vec<_> = results.iter().filter(|result| result.outcome.is_failure()).collect();
    let (total, back) = (results.len(), results.len() - failures.len());
    let mut lines = vec![match total {
        1 => format!("{back} of 1 session is back."),
        _ => format!("{back} of {total} sessions are back."),
    }];
    let cut_off = results.iter().filter(|result| result.cut_off_mid_turn);
    let cut_off = names(cut_off.map(|result| &result.session));
    lines.extend((!cut_off.is_empty()).then(|| format!("Cut off mid-turn: {cut_off}")));
    lines.extend(failures.iter().map(|result| {
        let reason = result.reason.as_deref().unwrap_or("`okaeri status` says why");
        format!("{} ({}): {reason}", result.session.name, result.outcome)
    }));
    for result in results.iter().filter(|result| !result.differences().is_empty()) {
        let each: Vec<_> = result.differences().iter().map(|found| &*found.problem.what).collect();
        lines.push(format!("{} differs: {}", result.session.name, each.join("; ")));
    }
    message(lines, !failures.is_empty())
}

pub fn at_risk(sessions: &[(Session, Problem)]) -> Message {
    let each = sessions.iter().map(|(session, problem)| {
        format!("{} would not come back after a reboot: {problem}", session.name)
    });
    message(each, true)
}

pub fn crash_loop(sessions: &[&Session]) -> Message {
    let each = sessions.iter().map(|session| {
        let reason = session.status().reason().unwrap_or_default();
        format!("{} is down after a crash loop: {reason}.", session.name)
    });
    let advice = "`okaeri log NAME` shows what happened, and `okaeri restore NAME` tries again.";
    message(each.chain([advice.into()]), true)
}

pub fn lost_together(sessions: &[&Session]) -> Message {
    let what = match sessions {
        [only] => {
            format!("{} was lost: {}.", only.name, only.status().reason().unwrap_or_default())
        }
        _ => format!(
            "{} sessions were lost together: {}.",
            sessions.len(),
            names(sessions.iter().copied())
        ),
    };
    message([what, "Nothing was restarted; `okaeri restore` does that.".into()], true)
}

pub fn logged_out(sessions: &[&Session]) -> Message {
    let agents = sessions.iter().filter_map(|session| agents::named(&session.agent).ok());
    let each: BTreeSet<_> = agents
        .map(|agent| agent.description())
        .map(|agent| {
            format!("The login of {} has expired. To log in: {}", agent.name, agent.login_fix)
        })
        .collect();
    message(each.into_iter().chain(["Every conversation is kept.".into()]), true)
}
