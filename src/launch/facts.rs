//! Looks up the facts that the plan for a launch depends on.

use anyhow::{Result, bail};

use super::command::ResolvedCommand;
use crate::backup;
use crate::context::Context;
use crate::model::plan::{LaunchFacts, Plan, plan};
use crate::model::{Environment, Session};

/// A plan, and the command that carries it out. There is one whenever the plan is to launch.
pub struct Prepared {
    pub plan: Plan,
    pub command: Option<ResolvedCommand>,
}

/// Plans the launch of a session. `open_in` says where its conversation is open, if that counts.
pub fn prepare(
    context: &Context,
    session: &Session,
    base: &Environment,
    open_in: Option<&String>,
) -> Prepared {
    let mut facts = LaunchFacts { open_in: open_in.cloned(), ..LaunchFacts::default() };
    let command = ResolvedCommand::new(session, base);
    match &command {
        Ok(command) => {
            facts.missing_files = command.agent.required_files(session);
            facts.missing_files.retain(|file| !file.exists());
            facts.history = backup::history(context, command.agent, session);
        }
        Err(problem) => facts.obstacle = Some(problem.clone()),
    }
    let plan = plan(session, &facts);
    log::debug!("the plan for {} is {plan:?}", session.name);
    Prepared { plan, command: command.ok() }
}

/// Fails if ending a session's agent now could cost it anything. Copies its conversation first.
pub fn ensure_it_would_return(
    context: &Context,
    session: &Session,
    base: &Environment,
) -> Result<()> {
    backup::back_up(context, session);
    match prepare(context, session, base, None).plan.risk() {
        Some(risk) => bail!("{}, so it was left running", risk.what),
        None => Ok(()),
    }
}
