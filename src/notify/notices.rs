//! Picks the notices that are worth a message between boots.

use std::collections::HashSet;
use std::time::Duration;

use crate::context::Context;
use crate::model::{Notice, Outside, ProblemKind, Session};
use crate::ops::check::login;
use crate::sync::snapshot::Snapshot;

/// A person is taken to see a terminal outside tmux for this long after a key. It may be detached.
const AT_THE_KEYS: Duration = Duration::from_mins(5);
/// A link often comes back by itself sooner than this, and a doubt ends with the next prompt.
const OFTEN_PASSES: Duration = Duration::from_secs(600);

/// A notice, or a warning about a login, that a message is to tell of.
pub struct Alert<'a> {
    pub notice: Notice,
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

/// What a notice is called in the outbox. All sessions of an agent share its login and its drift.
pub fn key(session: &Session, notice: &Notice) -> String {
    match notice.kind {
        ProblemKind::Login | ProblemKind::Drift => format!("{:?} {}", notice.kind, session.agent),
        _ if notice.is_past => format!("{} {} {}", session.id, notice.since, notice.what),
        kind => format!("{} {kind:?} {}", session.id, notice.since),
    }
}

/// Returns the alerts, and the time until one that no event announces will begin.
pub fn find<'a>(
    context: &'a Context,
    snapshot: &'a Snapshot,
) -> (Vec<Alert<'a>>, Option<Duration>) {
    let (scan, config) = (&snapshot.scan, &context.config);
    let clock = &scan.observation.clock;
    let alert = |session: &'a Session, notice: Notice, key: String| {
        let live = scan.live_agent(session);
        let limit_end = live.and_then(|live| live.report.limit?.until);
        let delay = match notice.kind {
            ProblemKind::Imported => return None,
            ProblemKind::Asking if config.notify.asking_after.0.is_zero() => return None,
            ProblemKind::Limit if limit_end.is_some_and(|end| end <= clock.now) => return None,
            ProblemKind::Asking => config.notify.asking_after.0,
            ProblemKind::Blocked if session.live_run().is_some_and(|run| !run.by_okaeri) => {
                OFTEN_PASSES
            }
            ProblemKind::Link | ProblemKind::Doubt | ProblemKind::Suspended => OFTEN_PASSES,
            _ => Duration::ZERO,
        };
        let is_attached =
            live.and_then(|live| live.location.as_ref()).is_some_and(|pane| pane.attached)
                || matches!(session.outside(), Some(Outside::Terminal(terminal))
                    if clock.age_of(terminal.last_key) < AT_THE_KEYS);
        let is_on_screen = matches!(
            notice.kind,
            ProblemKind::Asking | ProblemKind::Blocked | ProblemKind::Suspended
        );
        let page = config.web.url().map(|url| url.trim_end_matches('/'));
        let link = (live.and_then(|live| live.report.link.address()).map(Into::into))
            .or(page.map(|url| format!("{url}/#session={}", session.id)));
        Some(Alert { notice, key, session, delay, is_in_sight: is_on_screen && is_attached, link })
    };

    let own = || snapshot.records.on(&context.machine).filter(|session| !session.is_closed());
    let (mut alerts, mut waits) = (Vec::new(), Vec::new());
    for session in own() {
        for notice in session.open_notices() {
            alerts.extend(alert(session, notice.clone(), key(session, notice)));
        }
    }
    for (session, end) in login::ends(own()) {
        match login::time_until_warning(end, clock.now) {
            Duration::ZERO => {
                let notice =
                    Notice::new(ProblemKind::LoginEnds, login::describe_end(session, end), "");
                let key = format!("login ends {}", login::home(session).display());
                alerts.extend(alert(session, notice, key));
            }
            wait => waits.push(wait),
        }
    }
    let mut keys = HashSet::new();
    alerts.retain(|alert| keys.insert(alert.key.clone()));
    (alerts, waits.into_iter().min())
}
