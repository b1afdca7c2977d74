//! Does for recorded sessions what is too slow for a scan: asks the shell about their variables.

use anyhow::Result;

use crate::agents;
use crate::context::Context;
use crate::environment::{self, Shells};
use crate::model::{Outside, Records, Session, Stage};

/// Whether the watcher has yet to examine a session, or to store a value that the config asks for.
pub fn is_due(context: &Context, session: &Session) -> bool {
    let launch = &session.launch;
    session.is_live()
        && session.machine == context.machine
        && (launch.variables.stage != Stage::Partial || is_new_job(session))
        && (!launch.examined
            || launch.variables.stage == Stage::Traced
            || environment::needs_keeping(context, session))
}

fn is_untraced(session: &Session) -> bool {
    matches!(session.launch.variables.stage, Stage::Recorded | Stage::Traced) || is_new_job(session)
}

/// A job that began in the background shows no variables of its own, and gets those of a new pane.
fn is_new_job(session: &Session) -> bool {
    session.launch.variables.stage == Stage::Partial
        && session.outside() == Some(&Outside::Background)
}

/// Finds where the variables of new sessions come from, and stores that and the values to keep.
/// `records` is brought up to date.
pub fn trace_new_sessions(context: &Context, records: &mut Records, shells: &Shells) -> Result<()> {
    let is_new = |session: &&Session| is_untraced(session) && session.is_live();
    let new: Vec<_> = records.on(&context.machine).filter(is_new).collect();
    let has_values = context.store.kept_values().is_ok_and(|kept| !kept.is_empty());
    if new.is_empty() && !has_values && context.config.environment.keep.is_empty() {
        return Ok(());
    }
    environment::ask_directories(new.iter().copied(), shells);
    let mut traced = Vec::new();
    for session in new {
        let Ok(agent) = agents::named(&session.agent) else { continue };
        let mut whole = session.clone();
        if is_new_job(session) {
            let (description, directory) = (agent.description(), session.cwd.path());
            environment::refresh(&mut whole.launch, description, directory, shells);
        }
        let launch = environment::trace(agent, &whole, shells);
        traced.extend(launch.map(|launch| (session.id.clone(), session.launch.clone(), launch)));
    }
    // The shell may have taken seconds, in which a session may have been launched anew.
    let mut edit = context.store.edit()?;
    for (id, before, after) in traced {
        let copies = [edit.records.get_mut(&id), records.get_mut(&id)];
        for session in copies.into_iter().flatten().filter(|session| session.launch == before) {
            session.launch.clone_from(&after);
        }
    }
    edit.commit(&[])?;
    environment::update_kept_values(context, &edit.records)
}
