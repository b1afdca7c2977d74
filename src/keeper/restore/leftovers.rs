//! Sessions that were never recorded, but whose registry files outlived a power cut.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::agents::{self, Agent, Registered};
use crate::keeper::Keeper;
use crate::keeper::check::rehearsal;
use crate::keeper::launch::environment;
use crate::model::{
    Cause, Environment, Event, Launch, OsText, Place, Record, Records, State, life_cycle,
};
use crate::tmux;

/// Without records to say when okaeri last looked, how far back a leftover may be from.
const HORIZON: SignedDuration = SignedDuration::from_hours(30 * 24);

pub fn key(conversation: &str, pid: u32) -> String {
    format!("{conversation}-{pid}")
}

impl Keeper {
    /// Each agent with each home that it is known to use.
    pub(in crate::keeper) fn homes(
        &self,
        ledger: &Records,
    ) -> Vec<(&'static dyn Agent, Environment)> {
        let own = environment::of_caller();
        let mut homes = HashMap::new();
        for &agent in agents::ALL {
            let recorded =
                ledger.sessions.iter().filter(|record| record.agent == agent.profile().name);
            for env in recorded.map(|record| &record.launch.env).chain([&own]) {
                homes
                    .entry((agent.profile().name, agent.home(env)))
                    .or_insert_with(|| (agent, env.clone()));
            }
        }
        homes.into_values().collect()
    }

    /// What has crashed before okaeri was installed is not its business.
    pub fn dismiss_leftovers(&self) -> Result<()> {
        let mut edit = self.store.edit()?;
        self.count_leftovers(&mut edit.ledger, &mut Vec::new(), false);
        edit.commit(&[])
    }

    /// Each leftover counts once, and only if no record knows its conversation or its process.
    pub(in crate::keeper) fn count_leftovers(
        &self,
        ledger: &mut Records,
        events: &mut Vec<Event>,
        adopt: bool,
    ) {
        let now = Timestamp::now();
        let mut known: HashSet<_> =
            ledger.sessions.iter().flat_map(Record::conversations).map(|c| c.id.clone()).collect();
        let processes = ledger.sessions.iter().filter_map(Record::process).chain(&ledger.forgotten);
        let processes: HashSet<_> = processes.map(|process| (process.pid, process.start)).collect();
        let counted: HashSet<_> = std::mem::take(&mut ledger.seen_leftovers).into_iter().collect();
        for (agent, env) in self.homes(ledger) {
            for entry in agent.registered(&env) {
                let Some(id) = entry.report.conversation_id() else {
                    continue;
                };
                let key = key(id, entry.pid);
                if entry.alive || !entry.report.ready {
                    ledger.seen_leftovers.extend(counted.get(&key).cloned());
                    continue;
                }
                let last_sign =
                    entry.report.last_used.max(entry.report.started).unwrap_or_default();
                let is_new = !counted.contains(&key)
                    && !processes.contains(&(entry.pid, entry.start))
                    && known.insert(id.into());
                ledger.seen_leftovers.push(key);
                if adopt
                    && is_new
                    && now.duration_since(last_sign) < HORIZON
                    && let Some(record) = self.record_of(agent, &env, &entry, ledger, now)
                {
                    events.push(Event::entered(&record));
                    _ = ledger.add(record).inspect_err(|refusal| log::warn!("{refusal}"));
                }
            }
        }
        ledger.seen_leftovers.sort();
    }

    fn record_of(
        &self,
        agent: &dyn Agent,
        env: &Environment,
        entry: &Registered,
        ledger: &Records,
        now: Timestamp,
    ) -> Option<Record> {
        let (name, cwd) = (entry.session_name.clone()?, entry.report.cwd.clone()?);
        let started = entry.report.started?;
        // It never outranks a record of that name that is newer, or was closed after it started.
        let outranks = |record: &Record| {
            record.name == name
                && (record.created > started
                    || (record.state == State::Closed && record.since > started))
        };
        if ledger.sessions.iter().any(outranks)
            || name.starts_with(rehearsal::SESSION_PREFIX)
            || self.config.ignore.covers(&name, cwd.path())
        {
            return None;
        }
        let profile = agent.profile();
        let (mut env, _) = environment::recordable(profile, env);
        env.remove("PATH");
        let mut record = Record {
            id: ledger.new_id(),
            name,
            agent: profile.name.into(),
            created: started,
            last_used: started,
            machine: self.machine.clone(),
            place: Place {
                socket: OsText::new(tmux::standard_socket()),
                workspace: ledger.new_id(),
                ..Place::default()
            },
            launch: Launch {
                command: vec![self.program_for(profile.name)],
                args: entry.cautious_args.clone(),
                directory: cwd,
                env,
                ..Launch::default()
            },
            ..Record::default()
        };
        life_cycle::absorb(&mut record, &entry.report, now);
        record.enter(
            State::Waiting,
            Cause::Leftover,
            "it was never recorded, so its flags are not known and it will ask before it acts",
            now,
        );
        Some(record)
    }

    /// The program that the config names for an agent.
    pub(in crate::keeper) fn program_for(&self, agent: &str) -> OsText {
        let configured = self.config.agents.get(agent).and_then(|agent| agent.program.as_deref());
        OsText::new(crate::config::expand_home(configured.unwrap_or(agent)))
    }
}
