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
use crate::model::Record;

#[derive(Clone, Copy, Debug, PartialEq)]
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
        let (mut records, mut unknown) = (Vec::new(), Vec::new());
        for name in &self.names {
            match survey.ledger.one_named(name) {
                Ok(record) if records.contains(&record) => {}
                Ok(record) => records.push(record),
                Err(error) => unknown.push(error),
            }
        }
        let last = records.is_empty().then(|| unknown.pop()).flatten();
        unknown.iter().for_each(|error| ::log::error!("{error:#}"));
        last.map_or(Ok(()), Err)?;

        records.sort_by_key(|record| survey.look.is_caller(record));
        let mut failed = !unknown.is_empty();
        for record in records {
            failed |= act(record, &survey.look)
                .inspect_err(|error| ::log::error!("{}: {error:#}", record.name))
                .is_err();
        }
        Ok(Exit::attention_if(failed))
    }
}
