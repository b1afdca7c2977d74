//! Which arguments are replayed, and how.

#[cfg(test)]
mod tests;

use super::permissions::{Permissions, overridden};
use super::rollout::Settings;
use crate::agents::command_line::{self, Argument};
use crate::agents::description::{Description, OpenMode};
use crate::model::{OsText, Session};

pub const NO_DAEMON: &str = "--no-daemon";
pub const DIRECTORY: &[&str] = &["-C", "--cd"];
const MODEL: &[&str] = &["-m", "--model"];

pub struct Situation<'a> {
    /// What was last in force in the thread.
    pub settings: Option<Settings>,
    /// The daemon keeps a thread locked for a while after its client has gone.
    pub in_daemon: bool,
    pub was_prompt: &'a dyn Fn(&OsText) -> bool,
}

pub fn requested_conversation(description: &Description, args: &[OsText]) -> Option<String> {
    let [verb, id, ..] = &description.options.positionals(args)[..] else { return None };
    id.to_str().filter(|id| verb == "resume" && command_line::is_uuid(id)).map(str::to_owned)
}

pub fn may_choose_provider(description: &Description, args: &[OsText]) -> bool {
    description.options.has(args, &["--oss", "-p", "--profile", "--remote"])
        || overridden(&description.options.parse(args), "model_provider").is_some()
}

pub fn is_remote(description: &Description, args: &[OsText]) -> bool {
    description.options.has(args, &["--remote", "--cloud"])
}

/// A Codex that runs its own thread can be tied to it.
pub fn without_daemon(description: &Description, args: Vec<OsText>) -> Vec<OsText> {
    if is_remote(description, &args) || description.options.has(&args, &[NO_DAEMON]) {
        args
    } else {
        [vec![NO_DAEMON.into()], args].concat()
    }
}

pub fn to_open(
    description: &Description,
    session: &Session,
    mode: OpenMode,
    situation: &Situation,
) -> Vec<OsText> {
    let mut arguments =
        description.options.parse(&without_daemon(description, session.launch.args.clone()));
    command_line::drop_first_prompt(&mut arguments, situation.was_prompt);
    let settings = situation.settings.as_ref();
    let chosen = settings.filter(|_| !session.wish.has_new_flags() || session.mode.is_some());
    let written = chosen.map(|settings| settings.permissions.clone());
    let recorded = session.mode.as_deref().and_then(Permissions::parse);
    match (mode, written, recorded) {
        (OpenMode::Resume(_), Some(own), _) => own.limit(&mut arguments),
        (_, _, Some(last_seen)) | (_, Some(last_seen), None) => last_seen.impose(&mut arguments),
        (_, None, None) => {}
    }
    if let Some(model) = settings.and_then(|settings| settings.model.as_deref())
        && !session.wish.has_new_flags()
    {
        for argument in arguments.iter_mut().filter(|a| a.is(MODEL) && a.value() != Some(model)) {
            *argument = Argument::attached("--model", model);
        }
    }
    if situation.in_daemon && matches!(mode, OpenMode::Resume(_)) {
        arguments.retain(|argument| !argument.is(&[NO_DAEMON]));
    }
    // Otherwise it asks which of the two directories to use.
    let has_moved = settings.is_some_and(|settings| settings.cwd != session.cwd.path());
    if has_moved && mode.conversation().is_some() {
        arguments.push(Argument::new("--cd", vec![session.cwd.clone()]));
    }
    description.open(arguments, mode)
}
