use anyhow::Result;
use serde_json::json;

use super::exit_code::ExitCode;
use super::output::{FAINT, GOOD};
use super::table;
use crate::context::Context;
use crate::format::{clock_time, count, printable, short_path};
use crate::ops::search::{self, Hit, Query};

#[derive(clap::Args)]
pub struct Args {
    /// Words that must all be in one message, in any letter case; quote a phrase
    #[arg(required = true)]
    words: Vec<String>,
    /// Show no more than this many conversations, the newest first
    #[arg(short = 'n', long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// Exits with 1 if nothing was found, as grep does.
pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let found = search::search(context, &Query::new(&args.words)?, args.limit)?;
    for what in &found.unread {
        log::warn!("not searched: {what}");
    }
    if args.json {
        say!(
            "{:#}",
            json!({"hits": found.hits, "total": found.total, "not_searched": found.unread})
        );
    } else if found.total == 0 {
        log::info!("no message has that");
    } else {
        say!("{}", found.hits.iter().map(describe).collect::<Vec<_>>().join("\n\n"));
        if found.total > found.hits.len() {
            let matching = count(found.total, "conversation");
            log::info!("{matching} have that; `--limit {}` shows all", found.total);
        }
    }
    Ok(ExitCode::attention_if(found.total == 0))
}

fn describe(hit: &Hit) -> String {
    let place = hit.cwd.as_ref().map(|cwd| short_path(cwd.as_ref()));
    let name = printable(&hit.session.clone().or(place).unwrap_or(hit.conversation.to_string()));
    let when = hit.at.map(|at| format!("  {FAINT}{}{FAINT:#}", clock_time(at))).unwrap_or_default();
    let speaker = if hit.speaker == "user" { "you" } else { &hit.agent };
    let width = table::terminal_width().unwrap_or(usize::MAX);
    let snippet = table::wrap(&format!("  {speaker}: {}", hit.snippet), width, "  ").join("\n");
    format!(
        "{GOOD}{name}{GOOD:#}{when}\n{snippet}\n  {FAINT}${FAINT:#} {}",
        printable(&hit.command)
    )
}
