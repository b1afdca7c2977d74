//! Looks up the facts that the plan for a launch depends on.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::changes;
use super::command::ResolvedCommand;
use crate::context::Context;
use crate::environment::Shells;
use crate::model::plan::{LaunchFacts, Plan, plan};
use crate::model::{Difference, Problem, ProblemKind, Session};
use crate::{copies, host};

/// A plan, and the command that carries it out. There is one whenever the plan is to launch.
pub struct Prepared {
    pub plan: Plan,
    pub command: Option<ResolvedCommand>,
}

impl Prepared {
    pub fn differences(&self) -> &[Difference] {
        self.command.as_ref().map_or(&[], |command| &command.differences)
    }
}

/// Plans the launch of a session. `facts` has those that only the caller knows.
pub fn prepare(
    context: &Context,
    session: &Session,
    shells: &Shells,
    mut facts: LaunchFacts,
) -> Prepared {
    let command = ResolvedCommand::new(session, shells);
    match &command {
        Ok(command) => {
            facts.missing_files = command.agent.required_files(&command.as_given(session));
            facts.missing_files.retain(|file| !file.exists());
            facts.history = copies::history(context, command.agent, session);
            facts.differences.clone_from(&command.differences);
        }
        Err(problem) => facts.obstacle = Some(problem.clone()),
    }
    let plan = plan(session, &facts);
    log::debug!("the plan for {} is {plan:?}", session.label());
    Prepared { plan, command: command.ok() }
}

/// Plans the launch of a session as it would go after a boot, which empties temporary directories.
pub fn foresee(context: &Context, session: &Session, shells: &Shells) -> Prepared {
    let mut prepared = prepare(context, session, shells, LaunchFacts::default());
    if let (Some(command), None) = (&prepared.command, prepared.plan.risk()) {
        prepared.plan = deleted_at_boot(command, session).map_or(prepared.plan, Plan::Refuse);
    }
    prepared
}

fn deleted_at_boot(command: &ResolvedCommand, session: &Session) -> Option<Problem> {
    if is_temporary(session.cwd.path()) {
        let what = format!("its directory {} is where a boot deletes files", session.cwd);
        return Some(Problem::new(ProblemKind::Directory, what, "move it; the session follows"));
    }
    let files = command.agent.required_files(&command.as_given(session));
    let file = files.iter().find(|file| is_temporary(file))?;
    let what = format!("{}, which its flags name, is where a boot deletes files", file.display());
    let fix = match session.launch.launchers.last() {
        Some(launcher) => format!(
            "to have `{0}` write the file again at each launch, add `launchers = [{0:?}]` to the config",
            launcher.name
        ),
        None => "start it again with a file that lasts".into(),
    };
    Some(Problem::new(ProblemKind::File, what, fix))
}

fn is_temporary(path: &Path) -> bool {
    let named = ["TMPDIR", "XDG_RUNTIME_DIR"].into_iter().filter_map(std::env::var_os);
    let usual = ["/tmp", "/private/tmp", "/run/user", "/dev/shm"].map(PathBuf::from);
    let home = host::home().unwrap_or_default();
    // One that holds the home directory is evidently kept.
    let mut directories = named.map(PathBuf::from).chain(usual);
    directories.any(|directory| path.starts_with(&directory) && !home.starts_with(&directory))
}

/// Fails if ending a session's agent now could cost it its conversation or a key. Copies the
/// conversation first, and returns the lesser ways in which the session would differ.
pub fn ensure_it_would_return(
    context: &Context,
    session: &Session,
    shells: &Shells,
) -> Result<Vec<Difference>> {
    copies::back_up(context, session);
    let mut session = session.clone();
    changes::apply(&mut session, shells);
    let prepared = prepare(context, &session, shells, LaunchFacts::default());
    match prepared.plan.risk() {
        Some(risk) => bail!("{}, so it was left running", risk.what),
        None => Ok(prepared.differences().to_vec()),
    }
}
