//! Compares an agent that has come up with what its session was.

use super::command::{ResolvedCommand, group_difference};
use super::launcher;
use crate::environment::Classes;
use crate::host::Process;
use crate::model::{Difference, Identity, LiveAgent, ProblemKind, ProcessId, Session};
use crate::scan::capture;

/// Returns the differences that could not be known before the launch.
pub fn differences(
    command: &ResolvedCommand,
    session: &Session,
    agent: &LiveAgent,
    server: &ProcessId,
) -> Vec<Difference> {
    let mut found = Vec::from_iter(mode_difference(command, session, agent));
    found.extend(choice_differences(command, session, agent));
    let processes = Process::identified(&agent.process).zip(Process::identified(server));
    let Some((process, server)) = processes else { return found };
    let (launch, description) = (&session.launch, command.agent.description());
    let classes = Classes::new(description, command.agent.key_variables(session));
    let Some(launcher) = &command.launcher else {
        found.extend(launcher::unserved_addresses(&command.env, &classes));
        return found;
    };
    let name = launcher.words[0].file_name();
    let stopping =
        |what| Difference::stopping(ProblemKind::Difference, what, format!("check {name}"));
    if launch.sandbox.is_some() && cfg!(target_os = "linux") && !process.is_confined_below(&server)
    {
        found.push(stopping(format!("{name} did not put it in a sandbox again")));
    }
    match (capture::identity(&process, &server), &launch.identity) {
        (Some(Identity::OtherUser(uid)), _) => {
            found.push(stopping(format!("{name} started it as another user (uid {uid})")));
        }
        (now, Some(was)) if now.as_ref() != Some(was) => found.push(group_difference(was.clone())),
        _ => {}
    }
    for variable in launcher.sets.iter().filter(|variable| !process.env().contains_key(*variable)) {
        let what = format!("it had {variable}, which {name} did not set again");
        found.push(match classes.is_key(variable) || classes.is_setting(variable) {
            true => stopping(what),
            false => Difference::named(what, format!("check {name}")),
        });
    }
    found.extend(launcher::unserved_addresses(process.env(), &classes));
    found
}

fn mode_difference(
    command: &ResolvedCommand,
    session: &Session,
    agent: &LiveAgent,
) -> Option<Difference> {
    let was = session.mode.as_ref().filter(|_| agent.report.ready)?;
    match &agent.report.mode {
        Some(now) if now == was => None,
        Some(now) if command.agent.is_wider(now, was) => Some(Difference::stopping(
            ProblemKind::Difference,
            format!("it came up in {now} mode, and had been in {was}"),
            "look for a setting or a wrapper that overrides the mode",
        )),
        Some(now) => Some(Difference::named(
            format!("it is in {now} mode, and had been in {was}"),
            "switch it back in the session",
        )),
        None => Some(Difference::named(
            format!("it had been in {was} mode, and its mode now could not be read"),
            "look at it before you prompt it",
        )),
    }
}

fn choice_differences(
    command: &ResolvedCommand,
    session: &Session,
    agent: &LiveAgent,
) -> Vec<Difference> {
    let (was, Some(now)) = (&session.choices, &agent.report.choices) else { return Vec::new() };
    let fix = "look for a wrapper that changes its flags";
    // A model that was chosen in the last moment before its end is not on record.
    let model = was.model.iter().filter(|_| now.model.is_none());
    let mut lost = Vec::from_iter(model.map(|model| format!("the model {model}")));
    let is_named =
        |path: &str| command.differences.iter().any(|named| named.problem.what.contains(path));
    let gone = was.directories.iter().filter(|path| !now.directories.contains(path));
    let unnamed = gone.filter(|path| !is_named(&path.to_string()));
    lost.extend(unnamed.map(|path| format!("the directory {path}")));
    lost.iter().map(|what| Difference::named(format!("it came up without {what}"), fix)).collect()
}
