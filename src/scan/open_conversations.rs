//! Finds the conversations that are open already, and so must not be opened again.

use std::collections::HashMap;

use itertools::Itertools;

use super::result::Scan;
use crate::agents::{self, Agent, command_line};
use crate::environment;
use crate::model::{ConversationId, Environment, LiveAgent, Outside, Records};

/// Returns each agent with an environment for each home that it is known to use.
pub fn agent_homes(records: &Records) -> Vec<(&'static dyn Agent, Environment)> {
    let own = environment::current();
    let mut homes = Vec::new();
    for agent in agents::all() {
        let description = agent.description();
        let sessions = records.sessions.iter().filter(|session| session.agent == description.name);
        let envs = sessions.map(|session| &session.launch.env).chain([&own]);
        homes.extend(envs.unique_by(|env| description.home(env)).map(|env| (agent, env.clone())));
    }
    homes
}

/// Says where each open conversation is: in tmux, outside it, or in the background.
pub fn open_conversations(records: &Records, scan: &Scan) -> HashMap<ConversationId, String> {
    let mut open = HashMap::new();
    for (agent, env) in agent_homes(records) {
        for entry in agent.registered(&env) {
            if let (true, Some(id)) = (entry.alive, entry.report.conversation.id()) {
                open.insert(id.clone(), format!("process {}", entry.pid));
            }
        }
    }
    // The agent's own list has told of background jobs, and of which of them are no obstacle.
    let is_job = |live: &LiveAgent| live.outside == Some(Outside::Background);
    for live in scan.observation.live.iter().filter(|live| !is_job(live)) {
        let place = match &live.location {
            Some(location) => format!("tmux session {}", location.name),
            None => format!("process {}", live.process.pid),
        };
        let mut ids = Vec::from_iter(live.report.conversation.id().cloned());
        // One that is still starting has not said what it has open, but its arguments do.
        if !live.report.ready
            && let Ok(agent) = agents::named(&live.agent)
            && let Some(process) = scan.processes.identified(&live.process)
        {
            let requested = agent.requested_conversation(command_line::arguments_of(process));
            ids.extend(requested.map(ConversationId::from));
        }
        for id in ids {
            match live.launched_for {
                // The restore waits for that launch instead.
                Some(_) => open.remove(&id),
                None => open.insert(id, place.clone()),
            };
        }
    }
    open
}
