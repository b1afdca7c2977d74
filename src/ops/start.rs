//! Starts a new session.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};

use crate::context::{Context, tmux_program};
use crate::launch::{self, LaunchOptions};
use crate::model::{
    Conversation, ConversationState, Event, EventKind, Launch, LaunchResult, OsText, Outcome,
    Records, Session, shell,
};
use crate::scan::{Scan, capture};
use crate::snapshot::{self, IfUnsaved};
use crate::{agents, backup, environment, tmux};

pub struct NewSession {
    pub directory: PathBuf,
    pub name: Option<String>,
    pub agent: Option<String>,
    pub args: Vec<OsText>,
}

pub fn start(context: &Context, new: NewSession) -> Result<LaunchResult> {
    let agent = agents::named(new.agent.as_ref().unwrap_or(&context.config.default_agent))?;
    let description = agent.description();
    let env = environment::current();
    let program = context.program_for(&*description.name);
    // A command from cron or ssh has a shorter PATH than the user's shell.
    let (program, env) = match capture::find_program(&program, &env, &new.directory) {
        Some(found) => (found, env),
        None => {
            let env = environment::of_login_shell(env);
            let advice = || {
                format!(
                    "cannot find {program} on PATH; install it, or set agents.{}.program in the config",
                    description.name
                )
            };
            (capture::find_program(&program, &env, &new.directory).with_context(advice)?, env)
        }
    };
    let configured =
        context.config.agents.get(&*description.name).into_iter().flat_map(|agent| &agent.args);
    let given: Vec<_> = configured.map(OsText::new).chain(new.args.iter().cloned()).collect();
    let (recorded, credentials) = environment::recordable(description, &env);
    let socket = OsText::new(tmux::default_socket());

    let mut args = Vec::new();
    let add = |records: &mut Records, scan: &Scan, events: &mut Vec<Event>| {
        tmux_program(records)?;
        let name = choose_name(&new, &socket, records, scan)?;
        args = agent.start_arguments(&name, given.clone());
        let requested = agent.requested_conversation(&args);
        if let Some(owner) = requested.as_ref().and_then(|id| records.owner_of(id)) {
            let command =
                shell::okaeri(if owner.is_live() { "attach" } else { "restore" }, &owner.name, &[]);
            bail!("that conversation belongs to {}; `{command}` opens it", owner.name);
        }
        let now = scan.observation.clock.now;
        let launch = Launch {
            command: vec![OsText::new(&program)],
            args: agent.replayable(&args),
            directory: OsText::new(&new.directory),
            at: now,
            env: recorded.clone(),
            credentials: credentials.clone(),
            ..Launch::default()
        };
        let mut session =
            Session::new(records.new_id(), &name, description.name.clone(), launch, now);
        session.conversation = match requested {
            Some(id) => ConversationState::Known(Conversation::new(&id)),
            None => launch::new_conversation(agent, &args),
        };
        session.machine = context.machine.clone();
        (session.place.socket, session.place.workspace) = (socket.clone(), records.new_id());
        events.push(session.event(EventKind::Started, format!("in {}", session.cwd), now));
        let id = session.id.clone();
        records.add(session)?;
        Ok(vec![id])
    };
    let claimed = snapshot::claim(context, IfUnsaved::Fail, add)?;
    backup::back_up_all(context, &claimed.snapshot.records);
    let options = LaunchOptions { env, fall_back: false, first_arguments: Some(args) };
    let mut results = launch::launch_all(context, claimed, &options, &mut |_, _| {});
    let result = results.pop().context("the new record has gone")?;
    if matches!(result.outcome, Outcome::Failed | Outcome::Running) {
        // It never ran, so there is nothing to bring back at the next boot.
        let mut edit = context.store.edit()?;
        edit.records.sessions.retain(|session| session.id != result.session.id);
        edit.commit(&[])?;
    }
    backup::back_up(context, &result.session);
    Ok(result)
}

fn choose_name(
    new: &NewSession,
    socket: &OsText,
    records: &Records,
    scan: &Scan,
) -> Result<String> {
    let here = scan.servers.iter().filter(|server| server.tmux.socket() == socket.path());
    let in_tmux = |name: &str| {
        here.clone().flat_map(|server| server.listed()).any(|pane| pane.session_name == name)
    };
    let on_record = |name: &str| {
        records.sessions.iter().any(|session| session.name == name && !session.is_closed())
    };
    // tmux would change these two itself, and Remote Control would then show another name.
    let for_tmux = |name: &str| name.replace(['.', ':'], "_");
    if let Some(name) = new.name.as_deref().map(for_tmux) {
        if name.trim().is_empty() || name.len() > 200 {
            bail!("a name needs 1 to 200 bytes; give another with --name");
        }
        if in_tmux(&name) || on_record(&name) {
            bail!("the name {name} is taken; give another with --name, or leave it out");
        }
        return Ok(name);
    }
    let directory = new.directory.file_name().map_or("root".into(), |name| name.to_string_lossy());
    let stem: String =
        for_tmux(directory.trim_start_matches(['.', '-'])).chars().take(40).collect();
    let mut names = std::iter::repeat_with(|| format!("{stem}-{:04x}", fastrand::u16(..)));
    names.find(|name| !in_tmux(name) && !on_record(name)).context("no name is free")
}
