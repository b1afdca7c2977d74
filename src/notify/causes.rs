//! Finds what is worth a message between boots, in a scan.

use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;

use crate::context::Context;
use crate::model::{Activity, LiveAgent, ProblemKind, Session, State, WaitCause};
use crate::ops::check::login;
use crate::snapshot::Snapshot;
use crate::view;

/// A link often comes back by itself sooner than this.
const LINK_GONE_FOR: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    CrashLoop,
    LostTogether,
    LoggedOut,
    Asking,
    LinkLost,
    /// A usage limit, and when it ends.
    Limit(Option<Timestamp>),
    LoginEnds(Timestamp),
    /// What no longer looks as okaeri expects.
    Drift(String),
}

pub struct Alert<'a> {
    pub cause: Cause,
    /// Tells this occurrence from any other.
    pub key: String,
    pub session: &'a Session,
    /// How long it must have lasted.
    pub delay: Duration,
    /// Somebody is attached to the session, and can see it there.
    pub is_in_sight: bool,
    /// Where a phone can reach the session.
    pub link: Option<String>,
}

/// Returns the alerts, and the time until one that no event announces will begin.
pub fn find<'a>(
    context: &'a Context,
    snapshot: &'a Snapshot,
) -> (Vec<Alert<'a>>, Option<Duration>) {
    let (scan, config) = (&snapshot.scan, &context.config);
    let alert = |session: &'a Session, cause: Cause, key: String| {
        let address = scan.live_agent(session).and_then(|live| live.report.link.address());
        let page = config.web.url.as_ref().map(|url| url.trim_end_matches('/'));
        let pane = session.live_run().and_then(|run| scan.pane(run));
        Alert {
            delay: match cause {
                Cause::Asking => config.notify.asking_after.0,
                Cause::LinkLost => LINK_GONE_FOR,
                _ => Duration::ZERO,
            },
            is_in_sight: cause == Cause::Asking && pane.is_some_and(|pane| pane.session_attached),
            link: address
                .map(Into::into)
                .or(page.map(|url| format!("{url}/#session={}", session.id))),
            cause,
            key,
            session,
        }
    };

    let own = || snapshot.records.on(&context.machine).filter(|session| !session.is_closed());
    let mut alerts = Vec::new();
    for session in own().filter(|session| scan.observation.ran_in_this_boot(session)) {
        let causes = match scan.live_agent(session) {
            Some(live) => of_live_agent(context, session, live),
            None => Vec::from_iter(of_ended_agent(session)),
        };
        alerts.extend(causes.into_iter().map(|(cause, key)| alert(session, cause, key)));
    }
    let mut waits = Vec::new();
    for (session, end) in login::ends(own()) {
        match login::time_until_warning(end, scan.observation.clock.now) {
            Duration::ZERO => {
                let key = format!("login ends {}", login::home(session).display());
                alerts.push(alert(session, Cause::LoginEnds(end), key));
            }
            wait => waits.push(wait),
        }
    }
    let mut keys = HashSet::new();
    alerts.retain(|alert| keys.insert(alert.key.clone()));
    (alerts, waits.into_iter().min())
}

/// Returns a cause with its key.
fn of_ended_agent(session: &Session) -> Option<(Cause, String)> {
    let key = format!("{} {}", session.id, session.since());
    if session.failed_because(ProblemKind::CrashLoop) {
        Some((Cause::CrashLoop, key))
    } else if session.waits_because(WaitCause::EndedTogether) {
        Some((Cause::LostTogether, key))
    } else {
        None
    }
}

/// Returns causes with their keys.
fn of_live_agent(context: &Context, session: &Session, live: &LiveAgent) -> Vec<(Cause, String)> {
    let (report, id, mut causes) = (&live.report, &session.id, Vec::new());
    if report.logged_out {
        causes.push((Cause::LoggedOut, session.agent.to_string()));
    }
    if let Some(drift) = &report.drift {
        causes.push((Cause::Drift(drift.clone()), format!("drift {}", session.agent)));
    }
    if session.state() != State::Running {
        return causes;
    }
    if report.activity == Some(Activity::Asking) && !context.config.notify.asking_after.0.is_zero()
    {
        // The time tells one question from the next, though no scan saw the turn in between.
        causes.push((Cause::Asking, format!("asking {id} {}", session.last_used)));
    }
    if view::has_lost_link(session, live) {
        causes.push((Cause::LinkLost, format!("link {id}")));
    }
    if let Some(limit) = report.limit
        && limit.until.is_none_or(|until| until > Timestamp::now())
    {
        let until = limit.until.unwrap_or_default();
        causes.push((Cause::Limit(limit.until), format!("limit {id} {until}")));
    }
    causes
}
