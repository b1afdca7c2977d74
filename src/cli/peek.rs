use anyhow::{Context as _, Result};

use super::completions;
use super::exit_code::ExitCode;
use crate::context::Context;
use crate::format::printable_lines;
use crate::model::{Activity, names};
use crate::ops::peek::{self, Peek};
use crate::sync::snapshot;

#[derive(clap::Args)]
pub struct Args {
    /// The session, which may be parked or closed
    #[arg(add = completions::sessions())]
    name: String,
}

/// Only the text goes to stdout. What kind of text it is goes to stderr.
pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let now = snapshot::preview(context)?;
    let session = names::find_one(&now.records, &args.name)?;
    let label = session.label();
    let text = match peek::peek(context, session, &now.scan).with_context(|| label.clone())? {
        Peek::Question(question) => {
            log::info!("{label} is asking:");
            question
        }
        Peek::Answer(answer) => {
            if now.scan.activity(session) == Some(Activity::Busy) {
                log::info!("{label} is working, and last said:");
            }
            answer
        }
        Peek::Screen(screen) => {
            log::info!("no answer of {label} can be read; its pane shows:");
            screen
        }
        Peek::Nothing if session.conversation.is_unprompted() => {
            log::info!("{label} has had no prompt yet");
            return Ok(ExitCode::Success);
        }
        Peek::Nothing => {
            log::error!("no answer of {label} can be read");
            return Ok(ExitCode::Attention);
        }
    };
    say!("{}", printable_lines(&text));
    Ok(ExitCode::Success)
}
