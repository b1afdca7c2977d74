//! Works out from a running agent how to launch it again.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rustix::process::Pid;

use super::discover::{FoundAgent, Inputs};
use super::launchers::{self, Parents};
use crate::agents::command_line;
use crate::environment;
use crate::host::{Process, find_program};
use crate::model::{Environment, Identity, Launch, OsText, Replay, Sandbox, Session};

/// `server` is the tmux server, or outside tmux the first process on the terminal.
pub fn launch(found: &FoundAgent, inputs: &Inputs, server: &Process, at: Timestamp) -> Launch {
    let Inputs { processes, hasher, .. } = inputs;
    let (process, description) = (found.launcher, found.agent.description());
    let end = if server.has_terminal { server.parent } else { server.pid };
    let chain = processes.ancestors(process).take_while(|above| above.pid != end).collect();
    let parents = Parents { agent: process, chain, server, processes };
    let mut env = process.env().clone();
    for name in ["HOME", "PATH"] {
        let mut upwards = [&process].into_iter().chain(&parents.chain).chain([&server]);
        environment::set(&mut env, name, upwards.find_map(|one| one.env().get(name)).cloned());
    }
    let (words, args) = command_line::split(process.argv());
    let usual_limits = server.limits();
    let mut limits = process.limits();
    limits.retain(|limit| !usual_limits.contains(limit));
    let mut launch = Launch {
        args: found.agent.replayable(args),
        at,
        env: environment::settings(description, &env),
        from_shell: parents.has_shell(),
        sandbox: parents.is_confined().then_some(Sandbox::Confined),
        umask: process.identity().and_then(|identity| identity.umask),
        nice: niceness(process).filter(|nice| niceness(server).is_some_and(|usual| *nice > usual)),
        oom_adjustment: process.oom_adjustment(),
        identity: identity(process, server),
        limits,
        ..Launch::default()
    };
    launch.directory = directory(found, &launch);
    launch.command = command(found, words, &env, launch.directory.path());
    if description.hides_arguments {
        // Its command line is only a title, and its executable an interpreter.
        let name = OsText::new(&description.name);
        let program = find_program(&name, &env, launch.directory.path());
        (launch.command, launch.args) = (vec![program.map_or(name, OsText::new)], Vec::new());
        launch.args_unknown = true;
    }
    launch.launchers = parents.launchers(launch.directory.path());
    for launcher in &mut launch.launchers {
        // A first prompt is not stored.
        if let Replay::IfListed { args, .. } = &mut launcher.replay {
            *args = found.agent.replayable(args);
        }
    }
    // A launcher that is always run again needs what it was given, such as a reference to a key.
    for launcher in &launch.launchers {
        let Replay::Always { words } = &launcher.replay else { continue };
        let is_named =
            |parent: &&&Process| launchers::name(parent).as_ref() == Some(&launcher.name);
        let Some(parent) = parents.chain.iter().rfind(is_named) else { break };
        let in_words: Vec<_> = words.iter().filter_map(Replay::variable_in).collect();
        for name in launcher.sets.iter().filter(|name| !launch.env.contains_key(*name)) {
            if !in_words.iter().any(|(_, used)| used == name) {
                environment::set(&mut env, name, parent.env().get(name).cloned());
            }
        }
        break;
    }
    environment::record(&mut launch, description, env, hasher);
    launch
}

/// How the user or the groups of a process differ from its tmux server's.
pub fn identity(process: &Process, server: &Process) -> Option<Identity> {
    let (own, usual) = (process.identity()?, server.identity()?);
    let [own_groups, usual_groups] =
        [&own, &usual].map(|identity| [&identity.groups[..], &[identity.gid]].concat());
    let only_in = |one: &[u32], other: &[u32]| {
        let groups: BTreeSet<_> = one.iter().filter(|group| !other.contains(group)).collect();
        (!groups.is_empty()).then(|| groups.into_iter().copied().collect())
    };
    if own.uid != usual.uid {
        return Some(Identity::OtherUser(own.uid));
    }
    let fewer = only_in(&usual_groups, &own_groups).map(Identity::WithoutGroups);
    fewer.or_else(|| only_in(&own_groups, &usual_groups).map(Identity::WithGroups))
}

fn niceness(process: &Process) -> Option<i32> {
    rustix::process::getpriority_process(Pid::from_raw(process.pid.try_into().ok()?)).ok()
}

/// Where it was started. The agent may have moved since, and PWD may never have been true.
fn directory(found: &FoundAgent, launch: &Launch) -> OsText {
    let pwd = found.launcher.env().get("PWD").and_then(|pwd| pwd.path().canonicalize().ok());
    let has_its_files = |directory: &PathBuf| {
        let launch = Launch { directory: OsText::new(directory), ..launch.clone() };
        let session = Session::new("".into(), "", "".into(), launch, Timestamp::default());
        found.agent.required_files(&session).iter().all(|file| file.exists())
    };
    OsText::new(pwd.filter(has_its_files).or_else(|| found.launcher.cwd()).unwrap_or_default())
}

fn command(
    found: &FoundAgent,
    words: &[OsText],
    env: &Environment,
    directory: &Path,
) -> Vec<OsText> {
    let Some((first, rest)) = words.split_first() else { return Vec::new() };
    let program = find_program(first, env, directory).or_else(|| found.launcher.executable());
    let mut command = vec![program.map_or(first.clone(), OsText::new)];
    command.extend_from_slice(rest);
    if let [_, .., script] = &mut command[..] {
        *script = OsText::new(directory.join(script.path()));
    }
    // A script that the kernel ran is the program; its interpreter may be gone after an upgrade.
    if let [_, script] = &command[..]
        && which::which(script).is_ok()
    {
        command.remove(0);
    }
    // So may a versioned file, which the name on PATH outlasts.
    let on_path = find_program(&OsText::new(&found.agent.description().name), env, directory);
    if let ([program], Some(on_path)) = (&mut command[..], on_path)
        && program.path().canonicalize().is_ok_and(|real| Some(real) == on_path.canonicalize().ok())
        && !program.path().is_symlink()
    {
        *program = OsText::new(on_path);
    }
    command
}
