//! Finds sessions that were never recorded, but whose registry files outlived a power cut.

use std::collections::HashSet;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::agents::{Agent, Registered};
use crate::context::Context;
use crate::model::{
    Arrival, Environment, Event, Launch, Notice, OsText, ProblemKind, Records, Session, Want, Wish,
    reconcile,
};
use crate::scan::tmux_servers::PRIVATE_SESSION_PREFIX;
use crate::{environment, scan, tmux};

/// How old a leftover may be.
const MAX_AGE: SignedDuration = SignedDuration::from_hours(30 * 24);

struct Leftover {
    agent: &'static dyn Agent,
    env: Environment,
    entry: Registered,
}

/// What a leftover is called in [`Records::seen_leftovers`].
pub fn key(conversation: &str, pid: u32) -> String {
    format!("{conversation}-{pid}")
}

/// Marks all leftovers as seen: what crashed before okaeri was installed is not its business.
pub fn dismiss(context: &Context) -> Result<()> {
    let mut edit = context.store.edit()?;
    take_new(&mut edit.records);
    edit.commit(&[])
}

/// Makes a waiting session of each new leftover.
pub fn adopt(context: &Context, records: &mut Records) -> Vec<Event> {
    let (now, mut events) = (Timestamp::now(), Vec::new());
    for leftover in take_new(records) {
        let Some(mut session) = leftover.session(context, records, now) else { continue };
        events.push(session.change(now, |session| session.arrival = Some(Arrival::Unrecorded)));
        if leftover.entry.is_job {
            let what =
                "it was a background job, and ended with the machine; it was not started again";
            let notice = Notice::new(ProblemKind::Background, what, "okaeri wake NAME");
            let detail = session.title.clone().unwrap_or_default();
            session.notices.push(Notice { detail, ..notice }.happened(now));
            log::warn!("{}: {what}", session.label());
            events.push(session.set_wish(Wish::new(Want::Parked, what), now));
        }
        records.add(session).unwrap_or_else(|error| log::warn!("{error}"));
    }
    events
}

/// Returns each leftover once, and only if no session knows its conversation or its process.
fn take_new(records: &mut Records) -> Vec<Leftover> {
    let conversations = records.sessions.iter().flat_map(Session::conversations);
    let mut known: HashSet<_> = conversations.map(|known| known.id.clone()).collect();
    let processes = records.sessions.iter().filter_map(Session::process).chain(&records.forgotten);
    let processes: HashSet<_> = processes.map(|process| (process.pid, process.start)).collect();
    let seen: HashSet<_> = records.seen_leftovers.drain(..).collect();

    let mut new = Vec::new();
    for (agent, env) in scan::agent_homes(records) {
        for entry in agent.registered(&env) {
            let Some(id) = entry.report.conversation.id() else { continue };
            let key = key(id, entry.pid);
            if seen.contains(&key) {
                records.seen_leftovers.push(key);
            } else if !entry.alive && entry.report.ready {
                records.seen_leftovers.push(key);
                if !processes.contains(&(entry.pid, entry.start)) && known.insert(id.clone()) {
                    new.push(Leftover { agent, env: env.clone(), entry });
                }
            }
        }
    }
    records.seen_leftovers.sort();
    new
}

impl Leftover {
    fn session(&self, context: &Context, records: &Records, now: Timestamp) -> Option<Session> {
        let Self { agent, env, entry } = self;
        let cwd = entry.report.cwd.clone()?;
        let job_name = || format!("{}-job-{}", cwd.file_name().replace(['.', ':'], "_"), entry.pid);
        let name = &entry.session_name.clone().or_else(|| entry.is_job.then(job_name))?;
        let started = entry.report.started?;
        // One that began while a recorded session was in use was a tool of that, or would be on record.
        let ran_beside = |session: &Session| {
            session.run.as_ref().is_some_and(|run| run.started < started)
                && started <= session.last_used
        };
        // It never outranks a session of that name that is newer, or was closed after it started.
        let outranks = |session: &Session| {
            session.name == *name
                && (session.created > started
                    || ran_beside(session)
                    || (session.is_closed() && session.since() > started))
        };
        if now.duration_since(entry.report.last_used.unwrap_or(started).max(started)) >= MAX_AGE
            || records.sessions.iter().any(outranks)
            || name.starts_with(PRIVATE_SESSION_PREFIX)
            || context.config.ignore.covers(name, cwd.path())
        {
            return None;
        }
        let args = entry.cautious_args.clone();
        let launch = Launch { args, directory: cwd, ..assumed_launch(context, *agent, env) };
        let mut session =
            Session::new(records.new_id(), name, agent.description().name.clone(), launch, started);
        session.machine = context.machine.clone();
        session.place.socket = OsText::new(tmux::standard_socket());
        session.place.workspace = records.new_id();
        reconcile::apply_report(&mut session, &entry.report, now);
        Some(session)
    }
}

/// The program and the variables for a session that is known only from its agent's files.
pub fn assumed_launch(context: &Context, agent: &dyn Agent, env: &Environment) -> Launch {
    let mut env = environment::settings(agent.description(), env);
    env.remove("PATH");
    let command = vec![context.program_for(&agent.description().name)];
    Launch { command, env, ..Launch::default() }
}
