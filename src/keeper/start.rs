//! A new session.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::launch::environment;
use super::observe::capture;
use super::paste::okaeri;
use super::restore::Manner;
use super::{Keeper, Look};
use crate::model::{
    Cause, Conversation, Event, Launch, LaunchResult, OsText, Outcome, Place, Record, Records,
    State,
};
use crate::{agents, tmux};

pub struct NewSession {
    pub directory: PathBuf,
    pub name: Option<String>,
    pub agent: Option<String>,
    pub args: Vec<OsText>,
}

impl Keeper {
    pub fn start(&self, new: NewSession) -> Result<LaunchResult> {
        let agent = agents::named(new.agent.as_ref().unwrap_or(&self.config.default_agent))?;
        let profile = agent.profile();
        let env = environment::of_caller();
        let program = self.program_for(profile.name);
        // A command from cron or ssh has a shorter PATH than the user's shell.
        let (program, env) = match capture::resolve(&program, &env, &new.directory) {
            Some(found) => (found, env),
            None => {
                let env = environment::of_login(env);
                let advice = || {
                    format!(
                        "cannot find {program} on PATH; install it, or set agents.{}.program in the config",
                        profile.name
                    )
                };
                (capture::resolve(&program, &env, &new.directory).with_context(advice)?, env)
            }
        };
        let configured =
            self.config.agents.get(profile.name).into_iter().flat_map(|agent| &agent.args);
        let given: Vec<_> = configured.map(OsText::new).chain(new.args.iter().cloned()).collect();
        let (recorded, credentials) = environment::recordable(profile, &env);
        let socket = OsText::new(tmux::default_socket());

        let mut args = Vec::new();
        let add = |ledger: &mut Records, look: &Look, events: &mut Vec<Event>| {
            self.tmux_program(ledger)?;
            let name = choose_name(&new, &socket, ledger, look)?;
            args = agent.start_arguments(&name, given.clone());
            let requested = agent.requested_conversation(&args);
            let holds = |record: &&Record| {
                record.state != State::Closed && record.conversation_id() == requested.as_deref()
            };
            if let Some(owner) = ledger.sessions.iter().filter(|_| requested.is_some()).find(holds)
            {
                bail!(
                    "that conversation belongs to {}; `{}` opens it",
                    owner.name,
                    okaeri(
                        if owner.state.is_live() { "attach" } else { "restore" },
                        &owner.name,
                        &[]
                    )
                );
            }
            let now = look.seen.clock.now;
            let mut record = Record {
                id: ledger.new_id(),
                name,
                agent: profile.name.into(),
                cwd: OsText::new(&new.directory),
                created: now,
                last_used: now,
                never_prompted: requested.is_none(),
                conversation: requested.map(Conversation::new),
                machine: self.machine.clone(),
                place: Place {
                    socket: socket.clone(),
                    workspace: ledger.new_id(),
                    ..Place::default()
                },
                launch: Launch {
                    command: vec![OsText::new(&program)],
                    args: agent.replayable(&args),
                    directory: OsText::new(&new.directory),
                    at: now,
                    env: recorded.clone(),
                    credentials: credentials.clone(),
                    ..Launch::default()
                },
                ..Record::default()
            };
            record.enter(State::Waiting, Cause::Interrupted, "it is being started", now);
            events.push(Event::new(&record, "started", format!("in {}", record.cwd), now));
            let id = record.id.clone();
            ledger.add(record)?;
            Ok(vec![id])
        };
        let taken = self.take(add, Err)?;
        self.secure_all(&taken.survey.ledger);
        let manner = Manner { env, fall_back: false, first_arguments: Some(args) };
        let verdict = self
            .bring_back(taken, &manner, &mut |_, _| {})
            .pop()
            .context("the new record has gone")?;
        if matches!(verdict.outcome, Outcome::Failed | Outcome::Running) {
            // It never ran, so there is nothing to bring back at the next boot.
            let mut edit = self.store.edit()?;
            edit.ledger.sessions.retain(|record| record.id != verdict.record.id);
            edit.commit(&[])?;
        }
        self.secure(&verdict.record);
        Ok(verdict)
    }
}

fn choose_name(new: &NewSession, socket: &OsText, ledger: &Records, look: &Look) -> Result<String> {
    let here = look.servers.iter().filter(|server| server.tmux.socket() == socket.path());
    let in_tmux = |name: &str| {
        here.clone().flat_map(|server| server.listed()).any(|pane| pane.session_name == name)
    };
    let on_record = |name: &str| {
        ledger.sessions.iter().any(|record| record.name == name && record.state != State::Closed)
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
