//! One file for each command: its arguments, and what it prints.

pub mod attach;
pub mod check;
pub mod chore;
pub mod completions;
pub mod export;
pub mod forget;
pub mod history;
pub mod import;
pub mod install;
pub mod log;
pub mod manual;
pub mod notify;
pub mod park;
mod repository;
pub mod restart;
pub mod restore;
pub mod show;
pub mod snapshot;
pub mod start;
pub mod status;
pub mod stop;
pub mod watch;

use anyhow::Result;

use crate::keeper::{Keeper, Look};
use crate::model::{Record, Records};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Well,
    /// It ran, and some session needs attention.
    Attention,
}

impl Exit {
    pub fn attention_if(needed: bool) -> Self {
        if needed { Self::Attention } else { Self::Well }
    }
}

#[derive(clap::Args)]
pub struct Names {
    /// Sessions, by name or as NAME@ID
    #[arg(value_name = "NAME", required = true, add = completions::sessions())]
    names: Vec<String>,
}

impl Names {
    /// Acts on each session named, the caller's own last. One bad name stops no other.
    fn for_each(
        &self,
        keeper: &Keeper,
        mut act: impl FnMut(&Record, &Look) -> Result<()>,
    ) -> Result<Exit> {
        let survey = keeper.snapshot()?;
        let (mut records, mut failed) = look_up(&self.names, |name| survey.ledger.one_named(name))?;
        records.sort_by_key(|record| survey.look.is_caller(record));
        for record in records {
            failed |= act(record, &survey.look)
                .inspect_err(|error| ::log::error!("{}: {error:#}", record.name))
                .is_err();
        }
        Ok(Exit::attention_if(failed))
    }
}

/// What each name means, once, and whether any meant nothing. That is an error only if all did.
fn look_up<'n, T: PartialEq>(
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
    let last = found.is_empty().then(|| unknown.pop()).flatten();
    unknown.iter().for_each(|error| ::log::error!("{error:#}"));
    last.map_or(Ok((found, !unknown.is_empty())), Err)
}

/// Drops the names that mean nothing, and says whether there were any. One name is left to the command itself.
fn keep_known(names: &mut Vec<String>, ledger: impl FnOnce() -> Result<Records>) -> Result<bool> {
    if names.len() < 2 {
        return Ok(false);
    }
    let ledger = ledger()?;
    let (known, any_unknown) = look_up(names, |name| ledger.named(name).map(|_| name.clone()))?;
    *names = known;
    Ok(any_unknown)
}
