use anyhow::Result;

use super::{Exit, completions, status};
use crate::keeper::Keeper;
use crate::model::{Record, Sandbox};
use crate::report::sessions::{self, Row};
use crate::report::table::{self, Cell};
use crate::report::{FAINT, local_time, size};

#[derive(clap::Args)]
pub struct Args {
    /// The session, by name or as NAME@ID
    #[arg(add = completions::sessions())]
    name: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, keeper: &Keeper) -> Result<Exit> {
    let (survey, _) = keeper.status()?;
    let named = survey.ledger.named(&args.name)?;
    let rows =
        status::rows(&survey, keeper, true).into_iter().filter(|row| named.contains(&row.record));
    if args.json {
        let detailed = |row| details(row, keeper);
        sessions::print_json(&rows.map(detailed).collect::<Vec<_>>());
        return Ok(Exit::Well);
    }
    let mut lines = Vec::new();
    for row in rows {
        lines.extend((!lines.is_empty()).then(Vec::new));
        let present = facts(&row, keeper).into_iter().filter(|(_, value)| !value.is_empty());
        lines.extend(
            present.map(|(label, value)| vec![Cell::new(label, FAINT), Cell::plain(value)]),
        );
    }
    table::print(&lines);
    Ok(Exit::Well)
}

fn details<'a>(row: Row<'a>, keeper: &Keeper) -> Row<'a> {
    let record = row.record;
    row.with("vault_bytes", keeper.vault_size(record)).with("command", keeper.resume_line(record))
}

fn facts(row: &Row, keeper: &Keeper) -> Vec<(&'static str, String)> {
    let record: &Record = row.record;
    let (launch, run) = (&record.launch, record.live_run());
    let earlier = record.previous_conversations.iter().rev().map(|conversation| {
        let how = if conversation.displaced { " (displaced by a fresh start)" } else { "" };
        ("earlier", format!("{}{how}", conversation.id))
    });
    let version = record.run.as_ref().and_then(|run| run.version.as_deref()).unwrap_or_default();
    let sandbox = match launch.sandbox {
        None => "",
        Some(Sandbox::Wrapper(_)) => "comes back inside it",
        Some(Sandbox::Unknown) => "cannot be built again, so it will not come back",
    };
    let mut facts = vec![
        ("name", record.name.clone()),
        ("id", record.id.clone()),
        ("state", format!("{} since {}", record.state.word(), local_time(record.since))),
        ("reason", row.reason.clone().unwrap_or_default()),
        ("doing", row.doing()),
        ("title", record.title.clone().unwrap_or_default()),
        ("agent", format!("{} {version}", record.agent)),
        ("directory", record.cwd.to_string()),
        ("conversation", record.conversation_id().unwrap_or("none").into()),
        (
            "candidates",
            record.doubt.as_ref().map(|doubt| doubt.candidates.join(", ")).unwrap_or_default(),
        ),
    ];
    facts.extend(earlier);
    facts.extend([
        ("vault", size(keeper.vault_size(record))),
        ("last used", local_time(record.last_used)),
        (
            "tmux",
            format!(
                "window {}, pane {}, on {}",
                record.place.window, record.place.pane, record.place.socket
            ),
        ),
        ("pid", run.map(|run| run.process.pid.to_string()).unwrap_or_default()),
        ("sandbox", sandbox.into()),
        ("credentials", launch.credentials.join(", ")),
        ("command", keeper.resume_line(record).unwrap_or_default()),
    ]);
    facts
}
