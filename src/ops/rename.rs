//! Renames a tmux session with all its agents, or one of the agents that share it.

use anyhow::{Context as _, Result, bail, ensure};

use super::start::is_name_in_tmux;
use crate::context::Context;
use crate::model::{EventKind, Records, Session, Subname, names};
use crate::scan::Scan;
use crate::sync::claims::{self, IfUnsaved};
use crate::tmux;

enum NewName {
    /// Of the tmux session.
    Whole(String),
    /// Of one agent in it.
    Subname(String),
}

/// `shop` to `store` renames the tmux session; `shop/2` to `review` makes `shop/review`.
/// Returns each session's label before and after.
pub fn rename(context: &Context, word: &str, new: &str) -> Result<Vec<(String, String)>> {
    let mut renamed = Vec::new();
    claims::claim(context, IfUnsaved::Fail, |records, scan, events| {
        let (sessions, new) = decide(records, word, new)?;
        let ids: Vec<_> = sessions.iter().map(|session| session.id.clone()).collect();
        if ids.iter().any(|id| scan.observation.claimed.contains(id)) {
            return Ok(ids);
        }
        let is_here = sessions.iter().all(|session| session.machine == context.machine);
        ensure!(is_here, "{word} is on another machine; rename it there");
        ensure_free(records, scan, &sessions, &new)?;
        if let NewName::Whole(name) = &new {
            rename_in_tmux(scan, &sessions, name)?;
        }
        for session in records.sessions.iter_mut().filter(|session| ids.contains(&session.id)) {
            let from = session.label();
            match &new {
                NewName::Whole(name) => {
                    session.name = name.into();
                    let own =
                        records.workspaces.iter_mut().find(|w| w.id == session.place.workspace);
                    if let Some(workspace) = own {
                        workspace.name = name.into();
                    }
                }
                NewName::Subname(text) => {
                    session.subname =
                        Some(Subname { text: text.into(), chosen: true, needed: true });
                }
            }
            let (to, now) = (session.label(), scan.observation.clock.now);
            events.push(session.event(EventKind::Renamed, format!("from {from} to {to}"), now));
            renamed.push((from, to));
        }
        Ok(ids)
    })?;
    Ok(renamed)
}

/// Returns the sessions to change, and how.
fn decide<'a>(records: &'a Records, word: &str, new: &str) -> Result<(Vec<&'a Session>, NewName)> {
    let found = names::find(records, word)?;
    let first = *found.first().context("no session has that name")?;
    let workspace = &first.place.workspace;
    let neighbours = |session: &&Session| {
        session.id == first.id || (!session.is_closed() && session.place.workspace == *workspace)
    };
    let together: Vec<_> = records.sessions.iter().filter(neighbours).collect();
    let subname = new.strip_prefix(&first.name).and_then(|rest| rest.strip_prefix('/'));
    let means_one_of_several = word != first.name && together.len() > 1;
    if subname.is_some() || means_one_of_several {
        let session = names::find_one(records, word)?;
        return Ok((vec![session], NewName::Subname(valid(subname.unwrap_or(new))?)));
    }
    if found.iter().any(|session| session.place.workspace != *workspace) {
        let labels = names::labels(records);
        let choices: Vec<_> = found.iter().map(|session| &*labels[&session.id]).collect();
        bail!("{word} means sessions in several places; name one: {}", choices.join(", "));
    }
    Ok((together, NewName::Whole(valid(new)?)))
}

fn valid(name: &str) -> Result<String> {
    ensure!(!name.trim().is_empty() && name.len() <= 200, "a name needs 1 to 200 bytes");
    // tmux would change these, each version in its own way.
    if let Some(c) = name.chars().find(|c| ".:\\$".contains(*c) || c.is_control()) {
        bail!("a name cannot hold {c:?}; choose another");
    }
    Ok(name.into())
}

fn ensure_free(records: &Records, scan: &Scan, own: &[&Session], new: &NewName) -> Result<()> {
    let label = match new {
        NewName::Whole(name) => name.clone(),
        NewName::Subname(text) => format!("{}/{text}", own[0].name),
    };
    let is_other = |other: &&Session| !other.is_closed() && own.iter().all(|s| s.id != other.id);
    let on_record = names::find(records, &label).is_ok_and(|found| found.iter().any(is_other));
    let in_tmux = label != own[0].name && is_name_in_tmux(scan, &own[0].place.socket, &label);
    ensure!(!on_record && !in_tmux, "the name {label} is taken; choose another");
    Ok(())
}

/// A parked agent's tmux session may still be there, with its other panes.
fn rename_in_tmux(scan: &Scan, sessions: &[&Session], name: &str) -> Result<()> {
    for session in sessions.iter().filter(|session| session.name != name) {
        let Some(run) = session.run.as_ref() else { continue };
        ensure!(!scan.is_unreachable(&run.server), "its tmux server does not answer");
        let Some(server) = scan.server(&run.server) else { continue };
        if server.listed().iter().any(|pane| pane.session == run.session) {
            return match server.tmux.rename_session(&run.session, name) {
                Err(tmux::Error::NameTaken) => bail!("the name {name} is taken; choose another"),
                renamed => Ok(renamed?),
            };
        }
    }
    Ok(())
}
