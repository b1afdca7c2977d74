use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::exit_code::ExitCode;
use super::names::Scope;
use super::output::{FAINT, GOOD, detail};
use super::table;
use crate::config::Host;
use crate::context::Context;
use crate::format::{clock_time, count, printable, short_path, wrap};
use crate::host::parallel;
use crate::ops::search::{self, Found, Hit, Query};
use crate::remote::wire::Call;
use crate::ui::hosts;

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
    #[command(flatten)]
    scope: Scope,
}

/// Exits with 1 if nothing was found, as grep does.
pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (query, hosts) = (Query::new(&args.words)?, args.scope.hosts(context));
    let (wanted, limit) = ((&args.words, args.limit), Duration::from_secs(120));
    let ask = |host: &Host| hosts::call::<Found>(&host.0, Call::Search, &wanted, limit);
    let (answers, found) =
        parallel::map_while(hosts, ask, || search::search(context, &query, args.limit));
    let mut found = found?;
    for (Host(host), answer) in hosts.iter().zip(answers) {
        let unread = |error| Found { unread: vec![format!("{error:#}")], ..Found::default() };
        let there = answer.unwrap_or_else(unread);
        found.total = found.total.saturating_add(there.total);
        found.unread.extend(there.unread.iter().take(20).map(|what| format!("{host}: {what}")));
        found.hits.extend(there.hits.into_iter().map(|hit| Hit {
            command: hosts::remedy(&hit.command, host, hit.session.as_deref().unwrap_or_default()),
            session: hit.session.map(|label| format!("{host}:{label}")),
            host: Some(host.clone()),
            ..hit
        }));
    }
    found.hits.sort_by_key(|hit| std::cmp::Reverse(hit.at));
    found.hits.truncate(args.limit);
    for what in &found.unread {
        log::warn!("not searched: {what}");
    }
    if args.json {
        let Found { hits, total, unread } = &found;
        say!("{:#}", json!({"hits": hits, "total": total, "not_searched": unread}));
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
    let place = hit.cwd.as_ref().map(|cwd| {
        hit.host.as_ref().map_or(short_path(cwd.as_ref()), |host| format!("{host}:{cwd}"))
    });
    let name = printable(&hit.session.clone().or(place).unwrap_or(hit.conversation.to_string()));
    let when = hit.at.map(|at| format!("  {FAINT}{}{FAINT:#}", clock_time(at))).unwrap_or_default();
    let speaker = if hit.speaker == "user" { "you" } else { &hit.agent };
    let width = table::terminal_width();
    let snippet = wrap(&format!("  {speaker}: {}", hit.snippet), width, "  ").join("\n");
    format!("{GOOD}{name}{GOOD:#}{when}\n{snippet}\n{}", detail("$", &hit.command))
}
