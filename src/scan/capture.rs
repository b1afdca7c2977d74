//! Works out from a running agent how to launch it again.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::discover::FoundAgent;
use crate::agents::command_line;
use crate::host::{Process, Processes};
use crate::model::{Environment, Launch, OsText, Sandbox, Session};
use crate::{environment, exec_pipe};

const SANDBOXES: &[&str] =
    &["bwrap", "firejail", "nsjail", "unshare", "nsenter", "proot", "sandbox-exec"];

pub fn launch(
    found: &FoundAgent,
    processes: &Processes,
    server: &Process,
    at: Timestamp,
) -> Launch {
    let launcher = found.launcher;
    // Nearest first, as far as the pane's own process.
    let chain: Vec<_> = processes.ancestors(launcher).take_while(|p| p.pid != server.pid).collect();
    let mut env = launcher.env().clone();
    for name in ["HOME", "PATH"] {
        let inherited = || chain.iter().chain([&server]).find_map(|above| above.env().get(name));
        if !env.contains_key(name) {
            env.extend(inherited().map(|value| (name.into(), value.clone())));
        }
    }
    let (words, args) = command_line::split(launcher.argv());
    let (recorded, credentials) = environment::recordable(found.agent.description(), &env);
    let mut launch = Launch {
        args: found.agent.replayable(args),
        at,
        env: recorded,
        credentials,
        from_shell: chain
            .iter()
            .any(|above| above.is_interactive_shell() || exec_pipe::is_waiting_parent(above)),
        ..Launch::default()
    };
    launch.directory = directory(found, &launch);
    launch.command = command(found, words, &env, launch.directory.path());
    if found.agent.description().hides_arguments {
        // Its command line is only a title, and its executable an interpreter.
        let name = OsText::new(&found.agent.description().name);
        let program = find_program(&name, &env, launch.directory.path());
        (launch.command, launch.args) = (vec![program.map_or(name, OsText::new)], Vec::new());
        launch.args_unknown = true;
    }
    launch.sandbox = sandbox(found, &chain, processes, server, launch.directory.path());
    launch
}

/// Where it was started. The agent may have moved since, and PWD may never have been true.
fn directory(found: &FoundAgent, launch: &Launch) -> OsText {
    let pwd = found.launcher.env().get("PWD").and_then(|pwd| pwd.path().canonicalize().ok());
    let has_its_files = |directory: &PathBuf| {
        let launch = Launch { directory: OsText::new(directory), ..launch.clone() };
        found
            .agent
            .required_files(&Session::new(
                Default::default(),
                "",
                Default::default(),
                launch,
                Default::default(),
            ))
            .iter()
            .all(|file| file.exists())
    };
    OsText::new(pwd.filter(has_its_files).or_else(|| found.launcher.cwd()).unwrap_or_default())
}

fn command(
    found: &FoundAgent,
    words: &[OsText],
    env: &Environment,
    directory: &Path,
) -> Vec<OsText> {
    let Some((first, rest)) = words.split_first() else {
        return Vec::new();
    };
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

/// Finds a program as a shell with this environment would, and leaves links as they are.
pub fn find_program(program: &OsText, env: &Environment, directory: &Path) -> Option<PathBuf> {
    which::which_in(program, Some(env.get("PATH").cloned().unwrap_or_default()), directory).ok()
}

fn sandbox(
    found: &FoundAgent,
    chain: &[&Process],
    processes: &Processes,
    server: &Process,
    directory: &Path,
) -> Option<Sandbox> {
    let Some(wrapper) = chain.iter().rfind(|above| SANDBOXES.contains(&above.name.as_str())) else {
        return found.launcher.is_confined_below(server).then_some(Sandbox::Unknown);
    };
    // It can be done again only if the wrapper's words end in the agent's, and nothing confined the
    // wrapper itself.
    let (program, args) = command_line::split(found.launcher.argv());
    let replayable = || {
        let mut words = wrapper.argv().strip_suffix(args)?.to_vec();
        let names_agent = words.last()?.file_name() == program.last()?.file_name();
        let free = !processes.get(wrapper.parent)?.is_confined_below(server);
        words[0] = OsText::new(
            find_program(&words[0], wrapper.env(), directory)
                .or_else(|| find_program(&words[0], server.env(), directory))?,
        );
        (names_agent && free).then_some(Sandbox::Wrapper(words))
    };
    Some(replayable().unwrap_or(Sandbox::Unknown))
}
