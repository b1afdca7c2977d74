use anyhow::Result;

use super::exit_code::ExitCode;
use super::names::look_up;
use super::output::FAINT;
use super::restore;
use super::table::{self, Cell};
use crate::context::Context;
use crate::format::{clock_time, count, short_path};
use crate::ops::rescue::{self, Candidate, Candidates};
use crate::ops::restore::Selection;

#[derive(clap::Args)]
pub struct Args {
    /// Reopen these: the start of a listed id, or the name of its directory
    #[arg(value_name = "ID|DIRECTORY")]
    chosen: Vec<String>,
    /// Reopen all that ended together
    #[arg(long, conflicts_with = "chosen")]
    all: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let candidates = rescue::list(context)?;
    let find = |word: &String| Ok(&candidates.find(word)?.found.conversation.id);
    let (ids, any_unknown) = look_up(&args.chosen, find)?;
    let mut chosen = Vec::new();
    if args.all {
        chosen.extend(&candidates.together);
    }
    let listed = candidates.together.iter().chain(&candidates.later);
    chosen.extend(listed.filter(|candidate| ids.contains(&&candidate.found.conversation.id)));
    if chosen.is_empty() {
        print(&candidates);
        return Ok(ExitCode::Success);
    }
    let results =
        restore::restore(&Selection::only(&rescue::adopt(context, &chosen)?), false, context)?;
    log::info!("the flags that they had are not known, so they will ask before they act");
    Ok(restore::exit_for(&results).max(ExitCode::attention_if(any_unknown)))
}

fn print(Candidates { together, later }: &Candidates) {
    match together.first() {
        Some(last) => {
            let (number, at) =
                (count(together.len(), "conversation"), clock_time(last.found.ended));
            say!("{number} ended without /exit ({at}):");
            print_rows(together);
        }
        None if later.is_empty() => return say!("no conversation is left to rescue"),
        None => {}
    }
    if !later.is_empty() {
        say!("ended alone, and not part of --all:");
        print_rows(later);
    }
    let all = if together.is_empty() { "" } else { ", and `okaeri rescue --all` the group" };
    log::info!("nothing was opened; `okaeri rescue ID` reopens one{all}");
}

fn print_rows(candidates: &[Candidate]) {
    let cells = |Candidate { found, .. }: &Candidate| {
        vec![
            Cell::new(found.conversation.id.chars().take(8).collect::<String>(), FAINT),
            Cell::plain(short_path(found.cwd.path())),
            Cell::plain(found.title.as_deref().unwrap_or_default()),
        ]
    };
    let rows: Vec<_> = candidates.iter().map(cells).collect();
    let mut widths = table::widths(&rows);
    for column in [2, 1] {
        table::narrow(&mut widths, column, 12, table::terminal_width());
    }
    rows.iter().for_each(|row| say!("{}", table::line(row, &widths)));
}
