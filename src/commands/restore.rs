use anyhow::{Result, ensure};

use super::{Exit, completions, keep_known};
use crate::keeper::{Keeper, Selection};
use crate::model::LaunchResult;
use crate::report::sessions::{self, Row};
use crate::report::verdicts::{self, Progress};
use crate::report::{FAINT, notify, printable};

#[derive(clap::Args)]
pub struct Args {
    /// Only these; a closed or parked session can be named too
    #[arg(value_name = "NAME", add = completions::sessions())]
    names: Vec<String>,
    /// Show the plan, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Print the verdicts as JSON, at the end
    #[arg(long)]
    json: bool,
    /// Put the named session on another conversation; `okaeri show` lists those it has had
    #[arg(long, value_name = "ID", requires = "names", conflicts_with = "from")]
    conversation: Option<String>,
    /// Restore the sessions of an earlier generation; `okaeri history` lists them
    #[arg(long, value_name = "GENERATION")]
    from: Option<u64>,
}

pub fn run(mut args: Args, keeper: &Keeper) -> Result<Exit> {
    let several = args.names.len() > 1;
    ensure!(
        !(several && args.conversation.is_some()),
        "--conversation needs exactly one session name"
    );
    let any_unknown = keep_known(&mut args.names, || match args.from {
        Some(number) => keeper.store.generation(number),
        None => Ok(keeper.preview(keeper.store.read()?)?.ledger),
    })?;
    let selection = Selection {
        names: args.names,
        unasked: false,
        generation: args.from,
        conversation: args.conversation,
    };
    let exit = if args.dry_run {
        plan(&selection, args.json, keeper)?
    } else {
        exit_for(&restore(&selection, args.json, keeper)?)
    };
    Ok(exit.max(Exit::attention_if(any_unknown)))
}

/// Restores, and prints how it goes.
pub fn restore(selection: &Selection, json: bool, keeper: &Keeper) -> Result<Vec<LaunchResult>> {
    let mut progress = Progress::new(json);
    let all = keeper.restore(selection, &mut |verdict, total| progress.update(verdict, total))?;
    if json {
        sessions::print_json(&all.iter().map(verdicts::row).collect::<Vec<_>>());
    } else {
        verdicts::print_summary(&all);
    }
    if selection.names.is_empty() {
        notify::after_restore(keeper, &all);
    }
    Ok(all)
}

pub fn exit_for(all: &[LaunchResult]) -> Exit {
    Exit::attention_if(verdicts::failures(all) > 0)
}

fn plan(selection: &Selection, json: bool, keeper: &Keeper) -> Result<Exit> {
    let intents = keeper.intentions(selection)?;
    if json {
        let rows = intents.iter().map(|intent| {
            let mut row = Row::new(&intent.record, None)
                .with("action", intent.action)
                .with("command", intent.command.clone());
            row.reason.clone_from(&intent.reason);
            row
        });
        sessions::print_json(&rows.collect::<Vec<_>>());
    } else if intents.is_empty() {
        say!("nothing to restore");
    } else {
        for intent in &intents {
            let reason =
                intent.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            say!(
                "would {:6}  {}",
                intent.action,
                printable(&format!("{}{reason}", intent.record.name))
            );
            intent
                .command
                .iter()
                .for_each(|command| say!("  {FAINT}${FAINT:#} {}", printable(command)));
        }
    }
    Ok(Exit::attention_if(intents.iter().any(|intent| intent.action == "refuse")))
}
