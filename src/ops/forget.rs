//! Stops keeping a session.

use anyhow::{Context as _, Result};
use jiff::Timestamp;

use super::restore::leftovers;
use crate::context::Context;
use crate::model::{EventKind, SessionId};
use crate::sync::claims::{self, IfUnsaved};
use crate::workspace::{self, scrollback};
use crate::{copies, environment};

/// Erases a session's record and copies. Its agent, if it runs, goes on and is no longer kept.
pub fn forget(context: &Context, id: &SessionId) -> Result<()> {
    let claimed = claims::claim(context, IfUnsaved::Fail, |_, _, _| Ok(vec![id.clone()]))?;
    let mut edit = context.store.edit()?;
    edit.records.erase(id);
    let mut events = Vec::new();
    for session in &claimed.sessions {
        workspace::let_go(&claimed.snapshot.scan, session);
        if let Some(process) = session.process() {
            edit.records.forgotten.push(process.clone());
            // Should it leave a registry file, that is not to be taken for an unknown session.
            let key = session.conversation.id().map(|id| leftovers::key(id, process.pid));
            edit.records.seen_leftovers.extend(key);
        }
        events.push(session.event(EventKind::Forgotten, "", Timestamp::now()));
    }
    edit.commit(&events)?;
    let erased = context.store.erase_from_generations(id);
    erased.context("cannot erase it from the earlier generations")?;
    copies::erase(context, &claimed.sessions, &edit.records);
    environment::update_kept_values(context, &edit.records)?;
    scrollback::erase_unwanted(context, &edit.records);
    Ok(())
}
