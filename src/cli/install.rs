use anyhow::{Result, bail};

use super::exit_code::ExitCode;
use super::output::DOUBTFUL;
use crate::context::{Context, tmux_program};
use crate::format::{count, printable};
use crate::host::service::{self, Definition, Steps};
use crate::model::shell;
use crate::notify::heartbeat;
use crate::ops::restore::leftovers;
use crate::sync::snapshot;

#[derive(clap::Args)]
pub struct Args {
    /// Install a system unit that runs as you, instead of a user unit; needs sudo
    #[arg(long)]
    system: bool,
    /// Print the unit, and change nothing
    #[arg(long)]
    print: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (manager, definition) = (service::manager(), Definition::for_this_user(args.system)?);
    if args.print {
        say!("{}", manager.text(&definition)?.trim_end());
        return Ok(ExitCode::Success);
    }
    // Under sudo the sessions are another user's, and the service adopts them as it starts.
    if !definition.for_sudoer {
        let snapshot = snapshot::save_and_back_up(context)?;
        tmux_program(&snapshot.records)?;
        leftovers::dismiss(context)?;
        snapshot.scan.problems.iter().for_each(|problem| log::warn!("{problem}"));
        let live = snapshot.records.sessions.iter().filter(|session| session.is_live());
        say!("adopted {}", count(live.count(), "running session"));
    }
    if !manager.is_present() {
        let watch = shell::line([definition.program.as_os_str(), "watch".as_ref()]);
        bail!(
            "there is no systemd here, so no service was installed. Have your init system run `okaeri watch` as you, or add this with `crontab -e`:\n  @reboot {}\n  and start it now with:\n  nohup {watch} >/dev/null 2>&1 &",
            watch.replace('%', "\\%")
        );
    }
    Ok(report(&manager.install(&definition)?))
}

pub fn uninstall(context: &Context) -> Result<ExitCode> {
    let steps = service::manager().uninstall()?;
    if context.store.outbox(&context.machine).postponed.is_some() {
        heartbeat::send(context, heartbeat::Occasion::Uninstall).unwrap_or_else(|error| {
            log::warn!("ntfy will report this machine as silent: {error:#}")
        });
    }
    let exit = report(&steps);
    if steps.done.is_empty() && steps.remaining.is_empty() {
        say!("no service is installed");
    } else {
        say!("the sessions run on, and the records and lingering are as they were");
    }
    Ok(exit)
}

fn report(steps: &Steps) -> ExitCode {
    steps.done.iter().for_each(|step| say!("{}", printable(step)));
    for step in &steps.remaining {
        say!("{DOUBTFUL}to do:{DOUBTFUL:#} {}", printable(step));
    }
    ExitCode::attention_if(!steps.remaining.is_empty())
}
