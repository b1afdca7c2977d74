//! Asks agents whether they are logged in.

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use super::report::Finding;
use super::report::Severity::{Note, Problem};
use crate::agents::Description;
use crate::child;
use crate::context::Context;
use crate::environment::Shells;
use crate::launch::ResolvedCommand;
use crate::model::{OsText, ProblemKind, Session};
use crate::scan::Scan;

const DEADLINE: Duration = Duration::from_secs(30);

struct Login<'r> {
    description: &'static Description,
    /// The sessions that share it. There is at least one.
    users: Vec<&'r Session>,
    /// Nothing if the agent has no way to say, or needs no login.
    is_valid: Option<io::Result<bool>>,
}

pub fn check(sessions: &[&Session], scan: &Scan, shells: &Shells) -> Vec<Finding> {
    let logins = ask_all(sessions.iter().copied(), shells);
    logins.iter().filter_map(|login| finding(scan, login)).collect()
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
            let users: Vec<_> = login.users.iter().map(|session| &*session.name).collect();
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
                format!("the last turn of {} failed because it was not logged in", refused.name);
            Some(Note.finding(ProblemKind::Login, what, login_fix))
        }
    }
}
