//! What notifications say. None has anything that was on a pane.

use itertools::Itertools;
use jiff::Timestamp;

use super::notices::Alert;
use crate::agents;
use crate::format::{printable, short_path, time_zone};
use crate::model::{LaunchResult, Notice, ProblemKind, Session, shell};
use crate::store::Backups;
use crate::store::outbox::Message;

fn message(lines: impl IntoIterator<Item = String>, needs_attention: bool) -> Message {
    let text = lines.into_iter().map(|line| printable(&line)).join("\n");
    Message { at: Timestamp::now(), text, needs_attention, link: None }
}

/// A session's label, with its directory if tmux has merely numbered it.
fn name(session: &Session) -> String {
    if session.name.bytes().all(|byte| byte.is_ascii_digit()) {
        format!("{} ({})", session.label(), short_path(session.cwd.path()))
    } else {
        session.label()
    }
}

fn names<'a>(sessions: impl IntoIterator<Item = &'a Session>) -> String {
    sessions.into_iter().map(name).join(", ")
}

pub fn test() -> Message {
    message(["This is a test. The report after a reboot will come this way.".into()], false)
}

/// `parked` counts the sessions from outside tmux, and `page` is the address of the phone page.
pub fn boot(results: &[LaunchResult], parked: usize, page: Option<&str>) -> Message {
    let failures: Vec<_> = results.iter().filter(|result| result.outcome.is_failure()).collect();
    let (total, back) = (results.len(), results.len() - failures.len());
    let mut lines = match total {
        0 => Vec::new(),
        1 => vec![format!("{back} of 1 session is back.")],
        _ => vec![format!("{back} of {total} sessions are back.")],
    };
    if parked > 0 {
        let sessions = crate::format::count(parked, "session");
        lines
            .push(format!("Parked: {sessions} from outside tmux. `okaeri attach NAME` opens one."));
    }
    let cut_off = results.iter().filter(|result| result.cut_off_mid_turn);
    let cut_off = names(cut_off.map(|result| &result.session));
    lines.extend((!cut_off.is_empty()).then(|| format!("Cut off mid-turn: {cut_off}")));
    for result in results {
        let lost = result.lost.iter().filter(|lost| lost.kind != ProblemKind::MidTurn);
        let counts = lost.map(|lost| &lost.what).counts();
        let mut each = counts.iter().sorted().map(|(what, count)| {
            if *count > 1 { format!("{what} ({count} in all)") } else { what.to_string() }
        });
        if !counts.is_empty() {
            lines.push(format!("{}: {}", name(&result.session), each.join("; ")));
        }
    }
    if results.iter().flat_map(|result| &result.lost).any(Notice::is_unfinished_work) {
        lines.push("`okaeri continue --all` has them carry on.".into());
    }
    lines.extend(failures.iter().map(|result| {
        let reason = result.reason.as_deref().unwrap_or("`okaeri status` says why");
        format!("{} ({}): {reason}", name(&result.session), result.outcome)
    }));
    for result in results.iter().filter(|result| !result.differences().is_empty()) {
        let each: Vec<_> = result.differences().iter().map(|found| &*found.problem.what).collect();
        lines.push(format!("{} differs: {}", name(&result.session), each.join("; ")));
    }
    lines.extend(page.map(String::from));
    Message { link: page.map(String::from), ..message(lines, !failures.is_empty()) }
}

pub fn backup_fails(backups: &Backups) -> Message {
    let last = backups.current.map_or("There is none yet.".into(), |at| {
        format!("The last is {} old.", crate::format::age(at))
    });
    let how = if backups.failures > 0 { "keeps failing" } else { "is not whole" };
    let what = format!("The backup {how}: {}.", backups.error);
    message([what, last, "$ okaeri backup".into()], true)
}

pub fn logged_out(sessions: &[&Session]) -> Message {
    let each = sessions.iter().map(|session| login_has_expired(session)).sorted().dedup();
    message(each.chain([KEPT.into()]), true)
}

const KEPT: &str = "Every conversation is kept.";

fn login_has_expired(session: &Session) -> String {
    format!("The login of {} has expired. {}", session.agent, how_to_log_in(session))
}

fn how_to_log_in(session: &Session) -> String {
    let agent = agents::named(&session.agent);
    agent.map(|agent| format!("To log in: {}", agent.description().login_fix)).unwrap_or_default()
}

/// One message for alerts of one kind. Each has a line, with its remedy and its link below that.
pub fn alerts(alerts: &[&Alert]) -> Option<Message> {
    let first = alerts.first()?;
    let mut lines = Vec::new();
    if first.notice.kind == ProblemKind::Held && alerts.len() > 1 {
        let sessions = names(alerts.iter().map(|alert| alert.session));
        lines.push(format!("{} sessions were lost together: {sessions}.", alerts.len()));
        lines.extend(first.link.clone());
        lines.push("Nothing was restarted; `okaeri restore` does that.".into());
    } else {
        for alert in alerts {
            lines.push(sentence(alert));
            lines.extend(alert.link.clone());
            lines.extend(advice(alert));
        }
    }
    Some(Message { link: first.link.clone(), ..message(lines, true) })
}

fn sentence(Alert { session, notice, .. }: &Alert) -> String {
    let (name, what) = (name(session), &notice.what);
    match notice.kind {
        ProblemKind::CrashLoop => format!("{name} is down after a crash loop: {what}."),
        ProblemKind::Held => format!("{name} was lost: {what}."),
        ProblemKind::Login => login_has_expired(session),
        ProblemKind::Asking => format!("{name} is waiting for your answer."),
        ProblemKind::Link => format!("{name} has had no Remote Control link for ten minutes."),
        // The phone may be in another time zone.
        ProblemKind::Limit if notice.is_past => format!("{name}: {what}."),
        ProblemKind::Limit if let Some((_, until)) = what.split_once(" until ") => {
            format!("{name} has hit a usage limit, until {until} {}.", time_zone())
        }
        ProblemKind::Limit => format!("{name} has hit a usage limit."),
        ProblemKind::LoginEnds => format!("Warning: {what}. {}", how_to_log_in(session)),
        _ => format!("{name}: {what}."),
    }
}

fn advice(Alert { session, notice, link, .. }: &Alert) -> Option<String> {
    let remedy = notice.remedy(&session.label());
    Some(match notice.kind {
        ProblemKind::CrashLoop => {
            let log = shell::okaeri("log", &session.label(), &[]);
            format!("`{log}` shows what happened, and `{remedy}` tries again.")
        }
        ProblemKind::Held => format!("Nothing was restarted; `{remedy}` does that."),
        ProblemKind::Login => KEPT.into(),
        ProblemKind::Asking if link.is_none() && session.outside().is_none() => {
            format!("`{remedy}` goes there.")
        }
        ProblemKind::Link => format!("`{remedy}` may link it again."),
        ProblemKind::Asking | ProblemKind::Limit | ProblemKind::LoginEnds => return None,
        _ => format!("$ {remedy}"),
    })
}
