//! Moves a conversation out of an agent's database and into it, by the agent's own subcommands.

use std::fs::{self, File};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::command::ResolvedCommand;
use crate::agents::fill;
use crate::child;
use crate::model::{ConversationId, OsText, Session, shell};
use crate::store::Store;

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
    run(command, session, &fill(template, "{id}", id), output)
}

/// Hands an imported dump to its agent, unless that has the conversation already.
pub fn load(
    store: &Store,
    command: &ResolvedCommand,
    session: &Session,
    id: &ConversationId,
) -> Result<()> {
    let file = store.vault_entry(&session.agent, id).dump();
    if !file.exists() {
        return Ok(());
    }
    let nowhere = || File::options().write(true).open("/dev/null");
    if dump(command, session, id, nowhere()?).is_ok() {
        log::warn!(
            "{} has its conversation here already, so the imported one is not used",
            session.name
        );
    } else {
        let template = command.agent.description().commands.load.as_ref();
        let template = template.context("its agent cannot import conversations")?;
        run(command, session, &fill(template, "{file}", &file), nowhere()?)?;
    }
    Ok(fs::remove_file(file)?)
}

fn run(command: &ResolvedCommand, session: &Session, args: &[OsText], output: File) -> Result<()> {
    let line = format!("`{} {}`", session.agent, shell::line(args));
    let ended = child::output_to_file(&mut command.subcommand(session, args), output, DEADLINE);
    let ended = ended.with_context(|| format!("cannot run {line}"))?;
    ensure!(ended.status.success(), "{line} failed: {}", child::error_message(&ended));
    Ok(())
}
