//! Starts a new session.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};

use super::requests;
use crate::context::{Context, tmux_program};
use crate::environment::{self, Shells};
use crate::host::{Process, find_program};
use crate::launch::{self, LaunchOptions};
use crate::model::{
    Conversation, ConversationState, EventKind, Launch, LaunchResult, OsText, Outcome, Records,
    Session, Want, When, shell,
};
use crate::scan::Scan;
use crate::sync::claims::{self, IfUnsaved};
use crate::sync::examine;
use crate::{agents, copies, tmux};

#[derive(Default)]
pub struct NewSession {
    pub directory: PathBuf,
    pub name: Option<String>,
    pub agent: Option<String>,
    pub args: Vec<OsText>,
    /// Start the agent's server, whose sessions are started from a phone.
    pub server: bool,
    pub is_for_other_host: bool,
}

pub fn start(context: &Context, new: NewSession) -> Result<LaunchResult> {
    // What could not be read may be an argument that limits the agent.
    ensure!(context.config.problems.is_empty(), "nothing was started; fix the config first");
    let agent = agents::named(new.agent.as_ref().unwrap_or(&context.config.default_agent))?;
    let description = agent.description();
    let mut shells = Shells::at_boot(context);
    let mut env = environment::for_new_session(&new.directory, &shells, new.is_for_other_host);
    let program = context.program_for(&description.name);
    if find_program(&program, &env, &new.directory).is_none() {
        // The caller's PATH may be shorter than that of the user's shell.
        let mut from_shell = shells.pane().env.clone();
        env.remove("PATH");
        from_shell.extend(env);
        env = from_shell;
    }
    let Some(program) = find_program(&program, &env, &new.directory) else {
        let key = format!("agents.{}.program", description.name);
        bail!("cannot find {program} on PATH; install it, or set {key} in the config");
    };
    let configured =
        context.config.agents.get(&*description.name).into_iter().flat_map(|agent| &agent.args);
    let given: Vec<_> = configured.map(OsText::new).chain(new.args.iter().cloned()).collect();

    let socket = OsText::new(tmux::default_socket());

    let mut args = Vec::new();
    let claimed = claims::claim(context, IfUnsaved::Fail, |records, scan, events| {
        tmux_program(records)?;
        let name = choose_name(&new, |name| {
            is_name_in_tmux(scan, &socket, name) || is_name_on_record(records, name)
        })?;
        args = if new.server {
            ensure_not_served(records, &new.directory)?;
            // The arguments in the config are for a session, and a server refuses them.
            let args = agent.server_arguments(&name, new.args.clone(), &env, &new.directory);
            args.with_context(|| {
                format!("{} has no server that okaeri knows; leave out --server", description.name)
            })?
        } else {
            agent.start_arguments(&name, given.clone())
        };
        let requested = agent.requested_conversation(&args);
        if let Some(owner) = requested.as_ref().and_then(|id| records.owner_of(id)) {
            let command = opening_command(owner, &owner.label());
            bail!("that conversation belongs to {}; `{command}` opens it", owner.label());
        }
        let now = scan.observation.clock.now;
        let mut launch = Launch {
            command: vec![OsText::new(&program)],
            args: agent.replayable(&args),
            directory: OsText::new(&new.directory),
            at: now,
            umask: Process::find(std::process::id()).and_then(|own| own.identity()?.umask),
            ..Launch::default()
        };
        environment::record(&mut launch, description, env.clone(), &context.store.hasher());
        let mut session =
            Session::new(records.new_id(), &name, description.name.clone(), launch, now);
        session.conversation = match requested {
            _ if new.server => ConversationState::Serving { served: Vec::new() },
            Some(id) => ConversationState::Known(Conversation::new(&id)),
            None => launch::new_conversation(agent, &args),
        };
        session.machine = context.machine.clone();
        session.wish = requests::wish(Want::Up, When::Now, "it is being started");
        (session.place.socket, session.place.workspace) = (socket.clone(), records.new_id());
        events.push(session.event(EventKind::Started, format!("in {}", session.cwd), now));
        let id = session.id.clone();
        records.add(session)?;
        Ok(vec![id])
    })?;
    copies::back_up_all(context, &claimed.snapshot.records);
    shells.add(env);
    let options = LaunchOptions { shells, first_arguments: Some(args) };
    let mut results = launch::launch_all(context, claimed, &options, &mut |_, _| {});
    let result = results.pop().context("the new record has gone")?;
    if matches!(result.outcome, Outcome::Failed | Outcome::Running) {
        // It never ran, so there is nothing to bring back at the next boot.
        let mut edit = context.store.edit()?;
        edit.records.sessions.retain(|session| session.id != result.session.id);
        edit.commit(&[])?;
    }
    copies::back_up(context, &result.session);
    let traced = (context.store.read()).and_then(|mut records| {
        examine::trace_new_sessions(context, &mut records, &options.shells)
    });
    traced.unwrap_or_else(|error| log::warn!("{error:#}"));
    Ok(result)
}

fn ensure_not_served(records: &Records, directory: &Path) -> Result<()> {
    let serves_it =
        |s: &&Session| s.is_agent_server() && !s.is_closed() && s.cwd.path() == directory;
    let Some(other) = records.sessions.iter().find(serves_it) else { return Ok(()) };
    let command = opening_command(other, &other.name);
    bail!("{} serves that directory already; `{command}` opens it", other.name)
}

fn opening_command(session: &Session, name: &str) -> String {
    shell::okaeri(if session.is_live() { "attach" } else { "restore" }, name, &[])
}

pub(super) fn is_name_in_tmux(scan: &Scan, socket: &OsText, name: &str) -> bool {
    let here = scan.servers.iter().filter(|server| server.tmux.socket() == socket.path());
    here.flat_map(|server| server.listed()).any(|pane| pane.session_name == name)
}

pub(super) fn is_name_on_record(records: &Records, name: &str) -> bool {
    records.sessions.iter().any(|session| session.name == name && !session.is_closed())
}

fn choose_name(new: &NewSession, is_taken: impl Fn(&str) -> bool) -> Result<String> {
    // tmux would change these two itself, and Remote Control would then show another name.
    let for_tmux = |name: &str| name.replace(['.', ':'], "_");
    if let Some(name) = new.name.as_deref().map(for_tmux) {
        if name.trim().is_empty() || name.len() > 200 {
            bail!("a name needs 1 to 200 bytes; give another with --name");
        }
        if is_taken(&name) {
            bail!("the name {name} is taken; give another with --name, or leave it out");
        }
        return Ok(name);
    }
    let directory = new.directory.file_name().map_or("root".into(), |name| name.to_string_lossy());
    let stem: String =
        for_tmux(directory.trim_start_matches(['.', '-'])).chars().take(40).collect();
    let mut names = std::iter::repeat_with(|| format!("{stem}-{:04x}", fastrand::u16(..)));
    names.find(|name| !is_taken(name)).context("no name is free")
}
