use anyhow::{Result, ensure};
use serde_json::json;

use super::exit_code::ExitCode;
use super::names::keep_known;
use super::output::detail;
use super::session_list::{self, ViewWith};
use super::{completions, results};
use crate::context::Context;
use crate::model::{ConversationId, LaunchResult};
use crate::notify;
use crate::ops::restore::{self, Action, Selection};
use crate::sync::snapshot;
use crate::ui::view::SessionView;

#[derive(clap::Args)]
pub struct Args {
    /// Only these; a closed or parked session can be named too
    #[arg(value_name = "NAME", add = completions::sessions())]
    pub names: Vec<String>,
    /// Show the plan, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Print the results as JSON, at the end
    #[arg(long)]
    json: bool,
    /// Put the named session on another conversation; `okaeri show` lists those it has had
    #[arg(long, value_name = "ID", requires = "names", conflicts_with = "from")]
    conversation: Option<ConversationId>,
    /// Restore the sessions of an earlier generation; `okaeri history` lists them
    #[arg(long, value_name = "GENERATION")]
    from: Option<u64>,
    /// Start the named sessions even if they would differ in a way that is unsafe
    #[arg(long, requires = "names")]
    anyway: bool,
}

pub fn run(mut args: Args, context: &Context) -> Result<ExitCode> {
    ensure!(
        args.names.len() <= 1 || args.conversation.is_none(),
        "--conversation needs exactly one session name"
    );
    let any_unknown = keep_known(&mut args.names, || match args.from {
        Some(number) => context.store.generation(number),
        None => Ok(snapshot::preview(context)?.records),
    })?;
    let selection = Selection {
        names: args.names,
        generation: args.from,
        conversation: args.conversation,
        anyway: args.anyway,
        ..Selection::default()
    };
    let exit = if args.dry_run {
        dry_run(&selection, args.json, context)?
    } else {
        let results = restore(&selection, args.json, context)?;
        if results.is_empty() && !args.json {
            log::info!(
                "`okaeri rescue` lists the conversations that ended before okaeri kept them"
            );
        }
        exit_for(&results)
    };
    Ok(exit.max(ExitCode::attention_if(any_unknown)))
}

/// Restores, and prints how it goes.
pub fn restore(selection: &Selection, json: bool, context: &Context) -> Result<Vec<LaunchResult>> {
    let all = restore::restore(context, selection, &mut results::progress(json))?;
    if json {
        session_list::print_json(&all.iter().map(results::row).collect::<Vec<_>>());
    } else {
        results::print_summary(&all);
    }
    if selection.names.is_empty() {
        notify::after_restore(context, &all);
    }
    Ok(all)
}

pub fn exit_for(all: &[LaunchResult]) -> ExitCode {
    ExitCode::attention_if(all.iter().any(|result| result.outcome.is_failure()))
}

fn dry_run(selection: &Selection, json: bool, context: &Context) -> Result<ExitCode> {
    let steps = restore::dry_run(context, selection)?;
    if json {
        let rows = steps.iter().map(|step| {
            let mut view = SessionView::new(&step.session, None);
            view.reason.clone_from(&step.reason);
            ViewWith { view, more: json!({"action": step.action, "command": step.command}) }
        });
        session_list::print_json(&rows.collect::<Vec<_>>());
    } else if steps.is_empty() {
        say!("nothing to restore");
    } else {
        for step in &steps {
            let mut remarks = Vec::from_iter(step.reason.clone());
            if matches!(step.action, Action::Resume | Action::Start) {
                remarks
                    .extend(step.session.differences.iter().map(|found| found.problem.to_string()));
            }
            let headline = results::with_remarks(&step.session.label(), &remarks);
            say!("would {:6}  {headline}", step.action);
            step.command.iter().for_each(|command| say!("{}", detail("$", command)));
        }
    }
    Ok(ExitCode::attention_if(steps.iter().any(|step| step.action == Action::Refuse)))
}
