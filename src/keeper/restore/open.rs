//! Which conversations are open already, and so must not be opened again.

use std::collections::HashMap;

use crate::agents;
use crate::keeper::{Keeper, Survey};

impl Keeper {
    /// Where each open conversation is: in tmux, outside it, or in the background.
    pub(in crate::keeper) fn open_conversations(&self, survey: &Survey) -> HashMap<String, String> {
        let mut open = HashMap::new();
        let process = |pid: u32| format!("process {pid}");
        for (agent, env) in self.homes(&survey.ledger) {
            for entry in agent.registered(&env).into_iter().filter(|entry| entry.alive) {
                open.extend(
                    entry.report.conversation_id().map(|id| (id.into(), process(entry.pid))),
                );
            }
        }
        for sighting in survey.look.strays().iter().chain(&survey.look.seen.sightings) {
            let place = sighting.seat.as_ref().map_or_else(
                || process(sighting.process.pid),
                |seat| format!("tmux session {}", seat.name),
            );
            let mut ids: Vec<String> =
                sighting.report.conversation_id().map(Into::into).into_iter().collect();
            // One that is still starting has not said what it has open, but its arguments do.
            if !sighting.report.ready
                && let Ok(agent) = agents::named(&sighting.agent)
            {
                let process = survey.look.processes.identified(&sighting.process);
                ids.extend(process.and_then(|process| {
                    agent.requested_conversation(agents::command_line::split(process.argv()).1)
                }));
            }
            for id in ids {
                match sighting.launched_for {
                    // Its verdict is waited for instead.
                    Some(_) => open.remove(&id),
                    None => open.insert(id, place.clone()),
                };
            }
        }
        open
    }
}
