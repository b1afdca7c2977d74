//! `okaeri continue`.

use anyhow::Result;

use super::exit_code::ExitCode;
use super::names::{NamesOrAll, act_on_each, look_up};
use crate::context::Context;
use crate::format::{printable, printable_lines};
use crate::model::{Notice, Session, names, shell};
use crate::ops::{carry_on, dead_panes};
use crate::scan::Scan;
use crate::sync::snapshot;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub which: NamesOrAll,
    /// First run again the commands of their other panes, such as a dev server
    #[arg(long)]
    panes: bool,
    /// Print the prompts and the commands, and type nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let now = snapshot::preview(context)?;
    let (named, any_unknown) = look_up(&args.which.names, |name| names::find(&now.records, name))?;
    let all = now
        .records
        .on(&context.machine)
        .filter(|session| args.which.all && session.is_live() && session.outside().is_none());
    let (mut workspaces, mut is_any) = (Vec::new(), false);
    let any_failed = act_on_each(named.into_iter().flatten().chain(all), |session| {
        let is_first = !workspaces.contains(&&session.place.workspace);
        workspaces.push(&session.place.workspace);
        let had_panes = is_first && offer_panes(&args, session, &now.scan, context)?;
        if prompt(&args, session, &now.scan, context)? || had_panes {
            is_any = true;
        } else if !args.which.all {
            say!("{} has no unfinished work", printable(&session.label()));
        }
        Ok(())
    });
    let has_failed = any_unknown || any_failed;
    if args.which.all && !is_any && !has_failed {
        say!("no session has unfinished work");
    }
    Ok(ExitCode::attention_if(has_failed))
}

/// Returns whether there was anything to tell it.
fn prompt(args: &Args, session: &Session, scan: &Scan, context: &Context) -> Result<bool> {
    let (name, words) =
        (printable(&session.label()), context.config.restore.continue_prompt.as_deref());
    // A session that has only been moved is prompted only by name.
    let is_meant = !args.which.all || session.open_notices().any(Notice::is_unfinished_work);
    let Some(text) = carry_on::prompt(session, scan, words)?.filter(|_| is_meant) else {
        return Ok(false);
    };
    if args.dry_run {
        say!("{name} would be sent:\n  {}", printable_lines(&text).replace('\n', "\n  "));
    } else if carry_on::send(context, &session.id, words)? {
        say!("continued {name}");
    } else {
        return Ok(false);
    }
    Ok(true)
}

/// Returns whether there were any.
fn offer_panes(args: &Args, session: &Session, scan: &Scan, context: &Context) -> Result<bool> {
    let (panes, name) = (dead_panes::list(session, scan), printable(&session.label()));
    let commands = printable(&panes.iter().map(|pane| &*pane.shown).collect::<Vec<_>>().join("; "));
    if args.panes && !args.dry_run {
        dead_panes::run(context, session, scan, &panes)?;
    }
    let is_of_pane = |notice: &Notice| notice.fix.contains("--panes");
    match (args.panes, args.dry_run) {
        (true, _) if panes.is_empty() && session.open_notices().any(is_of_pane) => {
            let why = "its other panes are busy, gone or in another directory";
            log::warn!("{name}: {why}, so nothing was started there");
        }
        _ if panes.is_empty() => return Ok(false),
        (true, false) => say!("{name}: started again in its other panes: {commands}"),
        (true, true) => say!("{name}: would start again in its other panes: {commands}"),
        (false, _) => {
            let again = printable(&shell::okaeri("continue", &session.label(), &["--panes"]));
            say!("{name}: its other panes had run {commands}; `{again}` starts that again");
        }
    }
    Ok(true)
}
