use anyhow::{Result, bail};

use super::Exit;
use crate::host::service::{self, Definition, Steps};
use crate::keeper::Keeper;
use crate::keeper::paste::shell_line;
use crate::report::{DOUBTFUL, count, printable};

#[derive(clap::Args)]
pub struct Args {
    /// Install a system unit that runs as you, instead of a user unit; needs sudo
    #[arg(long)]
    system: bool,
    /// Print the unit, and change nothing
    #[arg(long)]
    print: bool,
}

pub fn run(args: Args, keeper: &Keeper) -> Result<Exit> {
    let (manager, definition) = (service::manager(), Definition::for_this_user(args.system)?);
    if args.print {
        say!("{}", manager.text(&definition)?.trim_end());
        return Ok(Exit::Well);
    }
    // Under sudo the sessions are another user's, and the service adopts them as it starts.
    if !definition.for_sudoer {
        let survey = keeper.snapshot()?;
        keeper.tmux_program(&survey.ledger)?;
        keeper.dismiss_leftovers()?;
        survey.look.troubles.iter().for_each(|trouble| log::warn!("{trouble}"));
        say!(
            "adopted {}",
            count(
                survey.ledger.sessions.iter().filter(|record| record.state.is_live()).count(),
                "running session"
            )
        );
    }
    if !manager.is_present() {
        let watch = shell_line([definition.program.as_os_str(), "watch".as_ref()]);
        bail!(
            "there is no systemd here, so no service was installed. Have your init system run `okaeri watch` as you, or add this with `crontab -e`:\n  @reboot {}\n  and start it now with:\n  nohup {watch} >/dev/null 2>&1 &",
            watch.replace('%', "\\%")
        );
    }
    Ok(report(&manager.install(&definition)?))
}

pub fn uninstall() -> Result<Exit> {
    let steps = service::manager().uninstall()?;
    let exit = report(&steps);
    if steps.done.is_empty() && steps.remaining.is_empty() {
        say!("no service is installed");
    } else {
        say!("the sessions run on, and the records and lingering are as they were");
    }
    Ok(exit)
}

fn report(steps: &Steps) -> Exit {
    steps.done.iter().for_each(|step| say!("{}", printable(step)));
    steps
        .remaining
        .iter()
        .for_each(|step| say!("{DOUBTFUL}to do:{DOUBTFUL:#} {}", printable(step)));
    Exit::attention_if(!steps.remaining.is_empty())
}
