//! What notifications say. None has anything that was on a pane.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::causes::{Alert, Cause};
use crate::format::{clock_time, printable, short_path};
use crate::model::{LaunchResult, Problem, Session, shell};
use crate::ops::check::login;
use crate::store::outbox::Message;
use crate::{agents, view};

fn message(lines: impl IntoIterator<Item = String>, needs_attention: bool) -> Message {
    let lines: Vec<_> = lines.into_iter().map(|line| printable(&line)).collect();
    Message { at: Timestamp::now(), text: lines.join("\n"), needs_attention, link: None }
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
    sessions.into_iter().map(name).collect::<Vec<_>>().join(", ")
}

pub fn test() -> Message {
    message(["This is a test. The report after a reboot will come this way.".into()], false)
}

/// `page` is the address of the phone page.
pub fn boot(results: &[LaunchResult], page: Option<&String>) -> Message {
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
        format!("{} ({}): {reason}", name(&result.session), result.outcome)
    }));
    for result in results.iter().filter(|result| !result.differences().is_empty()) {
        let each: Vec<_> = result.differences().iter().map(|found| &*found.problem.what).collect();
        lines.push(format!("{} differs: {}", name(&result.session), each.join("; ")));
    }
    lines.extend(page.cloned());
    Message { link: page.cloned(), ..message(lines, !failures.is_empty()) }
}

pub fn at_risk(sessions: &[(Session, Problem)]) -> Message {
    let each = sessions.iter().map(|(session, problem)| {
        format!("{} would not come back after a reboot: {problem}", name(session))
    });
    message(each, true)
}

pub fn logged_out(sessions: &[&Session]) -> Message {
    let each: BTreeSet<_> = sessions.iter().map(|session| login_has_expired(session)).collect();
    message(each.into_iter().chain([KEPT.into()]), true)
}

const KEPT: &str = "Every conversation is kept.";

fn login_has_expired(session: &Session) -> String {
    format!("The login of {} has expired. {}", session.agent, how_to_log_in(session))
}

fn how_to_log_in(session: &Session) -> String {
    let agent = agents::named(&session.agent);
    agent.map(|agent| format!("To log in: {}", agent.description().login_fix)).unwrap_or_default()
}

/// One message for alerts of one kind. Each has a line, with its link below that.
pub fn alerts(alerts: &[&Alert]) -> Option<Message> {
    let first = alerts.first()?;
    let mut lines = Vec::new();
    if first.cause == Cause::LostTogether && alerts.len() > 1 {
        let sessions = names(alerts.iter().map(|alert| alert.session));
        lines.push(format!("{} sessions were lost together: {sessions}.", alerts.len()));
        lines.extend(first.link.clone());
    } else {
        for alert in alerts {
            lines.push(sentence(alert));
            lines.extend(alert.link.clone());
        }
    }
    lines.extend(advice(first, alerts.len()));
    Some(Message { link: first.link.clone(), ..message(lines, true) })
}

fn sentence(alert: &Alert) -> String {
    let (session, name) = (alert.session, name(alert.session));
    let reason = session.status().reason().unwrap_or_default();
    match &alert.cause {
        Cause::CrashLoop => format!("{name} is down after a crash loop: {reason}."),
        Cause::LostTogether => format!("{name} was lost: {reason}."),
        Cause::LoggedOut => login_has_expired(session),
        Cause::Asking => format!("{name} is waiting for your answer."),
        Cause::LinkLost => format!("{name} has had no Remote Control link for ten minutes."),
        Cause::Limit(None) => format!("{name} has hit a usage limit."),
        Cause::Limit(Some(until)) => {
            let zone = until.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Z");
            format!("{name} has hit a usage limit, until {} {zone}.", clock_time(*until))
        }
        Cause::LoginEnds(end) => {
            format!("Warning: {}. {}", login::describe_end(session, *end), how_to_log_in(session))
        }
        Cause::Drift(drift) => {
            format!("{}.", view::drift_problem(session, &session.label(), drift))
        }
    }
}

/// What to do about `number` alerts such as this one.
fn advice(alert: &Alert, number: usize) -> Option<String> {
    let label = if number == 1 { alert.session.label() } else { "NAME".into() };
    let command = |verb| shell::okaeri(verb, &label, &[]);
    Some(match alert.cause {
        Cause::CrashLoop => {
            format!(
                "`{}` shows what happened, and `{}` tries again.",
                command("log"),
                command("restore")
            )
        }
        Cause::LostTogether => "Nothing was restarted; `okaeri restore` does that.".into(),
        Cause::LoggedOut => KEPT.into(),
        Cause::Asking if alert.link.is_none() => format!("`{}` goes there.", command("attach")),
        Cause::LinkLost => {
            format!("`{}` may link it again.", shell::okaeri("restart", &label, &["--when-idle"]))
        }
        Cause::Asking | Cause::Limit(_) | Cause::LoginEnds(_) | Cause::Drift(_) => return None,
    })
}
