//! Looks up the names on a command line. One that is not known does not stop the others.

use anyhow::Result;

use super::completions;
use super::exit_code::ExitCode;
use crate::config::Host;
use crate::context::Context;
use crate::model::{Records, Session, names};
use crate::sync::snapshot;

#[derive(clap::Args)]
pub struct Names {
    /// Sessions, by name or as NAME@ID
    #[arg(value_name = "NAME", required = true, add = completions::sessions())]
    pub names: Vec<String>,
}

#[derive(clap::Args, Default, PartialEq)]
pub struct Scope {
    /// Leave out the other hosts in the config
    #[arg(long)]
    pub local: bool,
}

impl Scope {
    pub fn hosts<'c>(&self, context: &'c Context) -> &'c [Host] {
        if self.local { &[] } else { &context.config.hosts }
    }
}

/// The arguments of a command that takes names or `--all`.
#[derive(clap::Args)]
pub struct NamesOrAll {
    /// Sessions, by name or as NAME@ID
    #[arg(value_name = "NAME", required_unless_present = "all", add = completions::sessions())]
    pub names: Vec<String>,
    /// Every session of this machine that it applies to
    #[arg(long, conflicts_with = "names")]
    pub all: bool,
}

impl Names {
    /// Takes a snapshot, and acts on the sessions that are named, the caller's own last. `act` says
    /// whether any needs attention.
    pub fn with_sessions(
        &self,
        context: &Context,
        act: impl FnOnce(Vec<&Session>) -> Result<bool>,
    ) -> Result<ExitCode> {
        let now = snapshot::save_and_back_up(context)?;
        let (mut sessions, any_unknown) =
            look_up(&self.names, |name| names::find_one(&now.records, name))?;
        sessions.sort_by_key(|session| now.scan.is_caller(session));
        Ok(ExitCode::attention_if(act(sessions)? | any_unknown))
    }
}

/// Acts on each session, and returns whether any failed. One that fails does not stop the others.
pub fn act_on_each<'s>(
    sessions: impl IntoIterator<Item = &'s Session>,
    mut act: impl FnMut(&'s Session) -> Result<()>,
) -> bool {
    let mut any_failed = false;
    for session in sessions {
        if let Err(error) = act(session) {
            log::error!("{}: {error:#}", session.label());
            any_failed = true;
        }
    }
    any_failed
}

/// Returns what each name means, once, and whether any meant nothing. Fails only if all did.
pub fn look_up<'n, T: PartialEq>(
    names: &'n [String],
    find: impl Fn(&'n String) -> Result<T>,
) -> Result<(Vec<T>, bool)> {
    let (mut found, mut unknown) = (Vec::new(), Vec::new());
    for name in names {
        match find(name) {
            Ok(meant) if found.contains(&meant) => {}
            Ok(meant) => found.push(meant),
            Err(error) => unknown.push(error),
        }
    }
    let fatal = if found.is_empty() { unknown.pop() } else { None };
    for error in &unknown {
        log::error!("{error:#}");
    }
    fatal.map_or(Ok((found, !unknown.is_empty())), Err)
}

/// Drops the names that mean nothing, and says whether there were any. A single name is left for
/// the command to refuse.
pub fn keep_known(
    words: &mut Vec<String>,
    records: impl FnOnce() -> Result<Records>,
) -> Result<bool> {
    if words.len() < 2 {
        return Ok(false);
    }
    let records = records()?;
    let (known, any_unknown) =
        look_up(words, |word| names::find(&records, word).map(|_| word.clone()))?;
    *words = known;
    Ok(any_unknown)
}
