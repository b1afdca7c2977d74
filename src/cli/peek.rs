use std::num::NonZeroUsize;

use anyhow::{Context as _, Result};

use super::completions;
use super::exit_code::ExitCode;
use crate::agents::Speaker;
use crate::context::Context;
use crate::format::printable_lines;
use crate::model::{Activity, names};
use crate::ops::peek::{self, Peek, Turn};
use crate::sync::snapshot;

#[derive(clap::Args)]
pub struct Args {
    /// The session, which may be parked or closed
    #[arg(required_unless_present = "conversation", add = completions::sessions())]
    pub name: Option<String>,
    /// Print the last N turns, with their prompts
    #[arg(short = 'n', long, value_name = "N")]
    turns: Option<NonZeroUsize>,
    /// Read this conversation, such as one that `search` has found, without opening it
    #[arg(long, value_name = "ID")]
    conversation: Option<String>,
}

/// Only the text goes to stdout. What kind of text it is goes to stderr.
pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let now = snapshot::preview(context)?;
    let count = args.turns.map_or(1, NonZeroUsize::get);
    if let Some(id) = &args.conversation {
        return Ok(print_turns(&peek::turns_of_conversation(context, &now.records, id, count)?));
    }
    let session = names::find_one(&now.records, &args.name.unwrap_or_default())?;
    let label = session.label();
    if now.scan.details(session).is_some_and(|details| details.has_unsaved_rewind) {
        log::warn!(
            "{label} has been rewound, which it saves only with its next prompt; what follows may have been withdrawn"
        );
    }
    if args.turns.is_some() {
        return Ok(print_turns(&peek::last_turns(context, session, count).context(label)?));
    }
    let text = match peek::peek(context, session, &now.scan).with_context(|| label.clone())? {
        Peek::Question(question) => {
            log::info!("{label} is asking:");
            question
        }
        Peek::Said(said) if said.speaker == Speaker::Agent => {
            if now.scan.activity(session) == Some(Activity::Busy) {
                log::info!("{label} is working, and last said:");
            } else if peek::was_interrupted(context, session)? {
                log::warn!("{label} was interrupted before its answer, and last said:");
            }
            said.text
        }
        Peek::Said(prompt) => peek::as_answer(prompt),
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

fn print_turns(turns: &[Turn]) -> ExitCode {
    let shown = turns.iter().map(|Turn { prompt, answer }| {
        let quoted =
            prompt.iter().flat_map(|prompt| prompt.lines()).map(|line| format!("> {line}\n"));
        format!("{}\n{}", quoted.collect::<String>(), answer.as_deref().unwrap_or("(no answer)"))
    });
    match turns {
        [] => log::info!("it has no turn that can be read"),
        _ => say!("{}", printable_lines(&Vec::from_iter(shown).join("\n\n"))),
    }
    ExitCode::Success
}
