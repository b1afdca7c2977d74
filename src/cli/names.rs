//! Looks up the names on a command line. One that is not known does not stop the others.

use anyhow::Result;

use super::completions;
use super::exit_code::ExitCode;
use crate::context::Context;
use crate::model::{Records, Session, names};
use crate::scan::Scan;
use crate::snapshot;

#[derive(clap::Args)]
pub struct Names {
    /// Sessions, by name or as NAME@ID
    #[arg(value_name = "NAME", required = true, add = completions::sessions())]
    pub names: Vec<String>,
}

impl Names {
    /// Acts on each session named, the caller's own last.
    pub fn for_each(
        &self,
        context: &Context,
        mut act: impl FnMut(&Session, &Scan) -> Result<()>,
    ) -> Result<ExitCode> {
        let now = snapshot::save_and_back_up(context)?;
        let (mut sessions, mut failed) =
            look_up(&self.names, |name| names::find_one(&now.records, name))?;
        sessions.sort_by_key(|session| now.scan.is_caller(session));
        for session in sessions {
            if let Err(error) = act(session, &now.scan) {
                log::error!("{}: {error:#}", session.label());
                failed = true;
            }
        }
        Ok(ExitCode::attention_if(failed))
    }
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
