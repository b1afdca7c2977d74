//! Asks agents whether they are logged in, and until when.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::report::Finding;
use super::report::Severity::{Note, Problem};
use crate::agents::{self, Description};
use crate::context::Context;
use crate::environment::Shells;
use crate::format::{clock_time, short_path};
use crate::host::child;
use crate::launch::ResolvedCommand;
use crate::model::{OsText, ProblemKind, Session};
use crate::scan::Scan;

const DEADLINE: Duration = Duration::from_secs(30);
/// How long before a login ends that is mentioned.
const WARNING: Duration = Duration::from_secs(3 * 24 * 3600);

struct Login<'r> {
    description: &'static Description,
    /// The sessions that share it. There is at least one.
    users: Vec<&'r Session>,
    /// Nothing if the agent has no way to say, or needs no login.
    is_valid: Option<io::Result<bool>>,
}

pub fn check(sessions: &[&Session], scan: &Scan, shells: &Shells) -> Vec<Finding> {
    let logins = ask_all(sessions.iter().copied(), shells);
    let mut findings: Vec<_> = logins.iter().filter_map(|login| finding(scan, login)).collect();
    let now = scan.observation.clock.now;
    for (session, end) in ends(sessions.iter().copied()) {
        let is_soon = time_until_warning(end, now).is_zero();
        if is_soon && let Ok(agent) = agents::named(&session.agent) {
            let severity = if end > now { Note } else { Problem };
            let fix = &agent.description().login_fix;
            findings.push(severity.finding(ProblemKind::Login, describe_end(session, end), fix));
        }
    }
    findings
}

/// Returns when each login ends, where its agent says, with one of the sessions that use it.
pub fn ends<'r>(sessions: impl Iterator<Item = &'r Session>) -> Vec<(&'r Session, Timestamp)> {
    let mut by_home = BTreeMap::new();
    // A key in the environment takes the place of the home's login.
    for session in sessions.filter(|session| session.launch.credentials.is_empty()) {
        let Ok(agent) = agents::named(&session.agent) else { continue };
        let (end, user) = by_home
            .entry((&session.agent, home(session)))
            .or_insert_with(|| (agent.login_expiry(&session.launch.env), None));
        if end.is_some() && user.is_none() && agent.needs_login(session) {
            *user = Some(session);
        }
    }
    by_home.into_values().filter_map(|(end, user)| user.zip(end)).collect()
}

/// The directory that holds a session's login.
pub fn home(session: &Session) -> PathBuf {
    agents::named(&session.agent).map(|agent| agent.home_of(session)).unwrap_or_default()
}

pub fn time_until_warning(end: Timestamp, now: Timestamp) -> Duration {
    Duration::try_from(end.duration_since(now)).unwrap_or_default().saturating_sub(WARNING)
}

pub fn describe_end(session: &Session, end: Timestamp) -> String {
    let verb = if end > Timestamp::now() { "ends" } else { "ended" };
    let (agent, home) = (&session.agent, short_path(&home(session)));
    format!("the login of {agent} in {home} {verb} at {}", clock_time(end))
}

/// Returns one session for each login that is known to be gone.
pub fn logged_out<'r>(
    context: &Context,
    sessions: impl IntoIterator<Item = &'r Session>,
) -> Vec<&'r Session> {
    let mut logins = ask_all(sessions, &Shells::at_boot(context));
    logins.retain(|login| matches!(login.is_valid, Some(Ok(false))));
    logins.iter().map(|login| login.users[0]).collect()
}

/// Asks about each login once, however many sessions use it.
fn ask_all<'r>(sessions: impl IntoIterator<Item = &'r Session>, shells: &Shells) -> Vec<Login<'r>> {
    let mut logins = BTreeMap::new();
    for session in sessions {
        let command = ResolvedCommand::new(session, shells).ok();
        let Some(command) = command.filter(|command| !command.is_unsafe()) else { continue };
        let description = command.agent.description();
        // A key in the environment takes the place of the home's login.
        let key = (&session.agent, description.home(&command.env), &session.launch.credentials);
        let login =
            logins.entry(key).or_insert(Login { description, users: Vec::new(), is_valid: None });
        login.users.push(session);
        if login.is_valid.is_none() && command.agent.needs_login(session) {
            let args = description.commands.check_login.as_ref();
            login.is_valid = args.map(|args| ask(&command, session, args));
        }
    }
    logins.into_values().collect()
}

fn ask(command: &ResolvedCommand, session: &Session, args: &[String]) -> io::Result<bool> {
    let args: Vec<_> = args.iter().map(OsText::new).collect();
    let output = child::output(&mut command.subcommand(session, &args), DEADLINE)?;
    match output.status.code() {
        Some(code @ 0..126) => Ok(code == 0),
        _ => Err(io::Error::other(child::error_message(&output))),
    }
}

fn finding(scan: &Scan, login: &Login) -> Option<Finding> {
    let Description { name, login_fix, commands, .. } = login.description;
    match &login.is_valid {
        Some(Ok(false)) => {
            let users: Vec<_> = login.users.iter().map(|session| session.label()).collect();
            let what = format!("{name} is not logged in (used by {})", users.join(", "));
            Some(Problem.finding(ProblemKind::Login, what, login_fix))
        }
        Some(Err(error)) => {
            let what = format!("cannot tell whether {name} is logged in: {error}");
            let fix = format!("try {name} {}", commands.check_login.as_ref()?.join(" "));
            Some(Problem.finding(ProblemKind::Login, what, fix))
        }
        // The login may have been renewed since that turn, which only the next one will show.
        _ => {
            let was_refused = |session: &&&Session| {
                scan.live_agent(session).is_some_and(|agent| agent.report.logged_out)
            };
            let refused = login.users.iter().find(was_refused)?;
            let what =
                format!("the last turn of {} failed because it was not logged in", refused.label());
            Some(Note.finding(ProblemKind::Login, what, login_fix))
        }
    }
}
