use std::io::{IsTerminal, Read, stdin};

use anyhow::{Context as _, Result, bail, ensure};

use super::completions;
use super::exit_code::ExitCode;
use crate::context::Context;
use crate::format::{printable, printable_lines};
use crate::model::{Session, State, names, shell};
use crate::ops::reply::{self, Reply};
use crate::ops::restore::{self, Selection};
use crate::ops::send::{self, Sender};
use crate::sync::{notices, snapshot};

#[derive(clap::Args)]
pub struct Args {
    /// The session; a parked one is woken first
    #[arg(add = completions::sessions())]
    pub name: String,
    /// The prompt [default: standard input]
    text: Vec<String>,
    /// Wait for the answer, and print it
    #[arg(short, long)]
    wait: bool,
}

impl Args {
    /// The prompt, if it is to come from the standard input.
    pub fn piped_text(&self) -> Result<Option<String>> {
        match &self.text[..] {
            [] if stdin().is_terminal() => bail!("give the prompt after the name, or pipe it in"),
            [] => read_standard_input().map(Some),
            [only] if only == "-" => read_standard_input().map(Some),
            _ => Ok(None),
        }
    }
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let text = args.piped_text()?.unwrap_or_else(|| args.text.join(" "));
    // A prompt that will be refused is not worth a wake.
    send::prompt(&text)?;
    let now = snapshot::preview(context)?;
    let named = names::find(&now.records, &args.name)?;
    // Of several that share the name, the one that happens to be awake may not be the one meant.
    let labels: Vec<_> = named.iter().map(|session| session.label()).collect();
    ensure!(named.len() == 1, "{} means several sessions: {}", args.name, labels.join(", "));
    let session = named[0];
    deliver(session, &text, args.wait, context).or_else(|error| {
        log::error!("{}: {error:#}", session.label());
        Ok(ExitCode::Attention)
    })
}

fn deliver(session: &Session, text: &str, wait: bool, context: &Context) -> Result<ExitCode> {
    let label = session.label();
    let sender = Sender::new(context, &session.id)?;
    if session.state() == State::Parked && session.machine == context.machine {
        log::info!("waking {label}");
        let only = Selection { is_for_prompt: true, ..Selection::only([&session.id]) };
        for result in restore::restore(context, &only, &mut |_, _| {})? {
            ensure!(!result.outcome.is_failure(), "it did not wake: {}", result.explanation());
        }
        sender.wait_for_prompt()?;
    }
    let sent = sender.send(text)?;
    let attach = shell::okaeri("attach", &label, &[]);
    let unanswered = |why: &str| {
        log::warn!("{label} has the prompt, but {why}");
        Ok(ExitCode::Attention)
    };
    match reply::wait(&sender, &sent, wait)? {
        Reply::Menu(menu) => {
            say!("{}", printable_lines(&menu));
            log::info!("that opened a menu, which is closed again; to use it: {attach}");
        }
        _ if !wait => say!("sent to {}", printable(&label)),
        Reply::Done => {}
        Reply::Answer(answer) => say!("{}", printable_lines(&answer)),
        Reply::ApiError(error) => {
            let again = shell::okaeri("continue", &label, &[]);
            let why = format!("its turn ended in an API error ({error}); {again} tries again");
            return unanswered(&why);
        }
        Reply::Question(question) => {
            question.inspect(|question| say!("{}", printable_lines(question)));
            return unanswered(&format!("it is waiting for your answer; see {attach}"));
        }
        Reply::Limit(limit) => return unanswered(&notices::describe_limit(limit)),
        Reply::Interrupted => return unanswered("its turn was interrupted"),
        Reply::Nothing => return unanswered("it gave no answer that okaeri can read"),
    }
    Ok(ExitCode::Success)
}

fn read_standard_input() -> Result<String> {
    let mut bytes = Vec::new();
    let mut limited = stdin().take(send::MAX_PROMPT as u64 + 1);
    limited.read_to_end(&mut bytes).context("cannot read standard input")?;
    if bytes.len() > send::MAX_PROMPT {
        // It may have been cut inside a character, and is refused for its length.
        return Ok(String::from_utf8_lossy(&bytes).into());
    }
    String::from_utf8(bytes).ok().context("the prompt is not UTF-8 text; convert it with iconv")
}
