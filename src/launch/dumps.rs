//! Moves a conversation out of an agent's database and into it, by the agent's own subcommands.

use std::fs::{self, File};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::command::ResolvedCommand;
use super::job::Job;
use crate::agents::{Said, fill};
use crate::host::child;
use crate::model::{ConversationId, OsText, Session, shell};
use crate::store::archive;

const DEADLINE: Duration = Duration::from_secs(120);

/// Has the agent write a conversation straight to a file, since it may be of any size.
pub fn dump(
    command: &ResolvedCommand,
    session: &Session,
    id: &ConversationId,
    output: File,
) -> Result<()> {
    let template = command.agent.description().commands.dump.as_ref();
    let template = template.context("its agent cannot export conversations")?;
    run(command, session, &fill(template, "{id}", id), output.into())
}

/// Hands an imported dump to its agent, if that lacks the conversation or only its later messages.
/// A dump that cannot be used is kept.
pub(super) fn load(job: &Job, id: &ConversationId) -> Result<()> {
    let Job { context, command, session, .. } = job;
    let entry = context.store.vault_entry(&session.agent, id);
    let file = entry.dump();
    if !file.exists() {
        return Ok(());
    }
    let hand_over = || {
        let template = command.agent.description().commands.load.as_ref();
        let template = template.context("its agent cannot import conversations")?;
        run(command, session, &fill(template, "{file}", &file), Stdio::null())
    };
    let Some(mut here) = said_here(job, id)? else {
        hand_over()?;
        return Ok(fs::remove_file(file)?);
    };
    let arriving = command.agent.said_in(&file)?;
    if !here.is_empty() && arriving.len() > here.len() && arriving.starts_with(&here) {
        hand_over()?;
        here = said_here(job, id)?.unwrap_or_default();
    }
    if arriving.is_empty() || !here.starts_with(&arriving) {
        bail!(
            "the conversation that is here differs, and stays; the import is in {}",
            entry.set_dump_aside()?.display()
        );
    }
    Ok(fs::remove_file(file)?)
}

/// The messages of a conversation in the agent's database. Nothing if it cannot dump it.
fn said_here(job: &Job, id: &ConversationId) -> Result<Option<Vec<Said>>> {
    let Job { context, command, session, .. } = job;
    let staging = context.store.staging()?;
    let path = staging.of(&session.agent, id);
    if dump(command, session, id, archive::create(&path)?).is_err() {
        return Ok(None);
    }
    Ok(Some(command.agent.said_in(&path)?))
}

fn run(command: &ResolvedCommand, session: &Session, args: &[OsText], output: Stdio) -> Result<()> {
    let line = format!("`{} {}`", session.agent, shell::line(args));
    let mut subcommand = command.subcommand(session, args);
    let ended = child::output_between(&mut subcommand, Stdio::null(), output, DEADLINE);
    let ended = ended.with_context(|| format!("cannot run {line}"))?;
    ensure!(ended.status.success(), "{line} failed: {}", child::error_message(&ended));
    Ok(())
}
