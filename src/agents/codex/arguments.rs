//! Which arguments are replayed, and how.

#[cfg(test)]
mod tests;

use super::rollout::{SANDBOXES, Settings};
use crate::agents::command_line::{self, Argument, last};
use crate::agents::description::{Description, OpenMode};
use crate::model::{OsText, Session};

pub const NO_DAEMON: &str = "--no-daemon";
pub const DIRECTORY: &[&str] = &["-C", "--cd"];
const AUTO_REVIEW: &str = "--approve-for-me";
const BYPASS: &[&str] = &["--dangerously-bypass-approvals-and-sandbox", "--yolo"];
const WRITES_UNASKED: &[&str] = &[AUTO_REVIEW, "--full-auto"];
const SANDBOX: &[&str] = &["-s", "--sandbox"];
const APPROVAL: &[&str] = &["-a", "--ask-for-approval"];
const MODEL: &[&str] = &["-m", "--model"];
const CONFIG: &[&str] = &["-c", "--config"];

pub struct Situation<'a> {
    /// What was last in force in the thread.
    pub settings: Option<Settings>,
    /// The daemon keeps a thread locked for a while after its client has gone.
    pub in_daemon: bool,
    pub was_prompt: &'a dyn Fn(&OsText) -> bool,
}

pub fn requested_conversation(description: &Description, args: &[OsText]) -> Option<String> {
    match description.options.positionals(args).as_slice() {
        [verb, id, ..] if verb == "resume" => {
            id.to_str().filter(|id| command_line::is_uuid(id)).map(str::to_owned)
        }
        _ => None,
    }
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
    if let Some(settings) = settings {
        narrow(&mut arguments, settings);
        keep_chosen_model(&mut arguments, settings);
    }
    if situation.in_daemon && matches!(mode, OpenMode::Resume { .. }) {
        arguments.retain(|argument| !argument.is(&[NO_DAEMON]));
    }
    // Otherwise it asks which of the two directories to use.
    let has_moved = settings.is_some_and(|settings| settings.cwd != session.cwd.path());
    if has_moved && mode.conversation().is_some() {
        arguments.push(Argument::new("--cd", vec![session.cwd.clone()]));
    }
    description.open(arguments, mode)
}

/// The value that `-c key=value` gives.
fn overridden<'a>(arguments: &'a [Argument], key: &str) -> Option<&'a str> {
    let mut given = arguments.iter().rev().filter(|argument| argument.is(CONFIG));
    given.find_map(|argument| {
        let (name, value) = argument.value()?.split_once('=')?;
        (name.trim() == key).then(|| value.trim_matches([' ', '"', '\'']))
    })
}

/// A flag overrides what `/permissions` chose, so where that was narrower the flag gives way.
fn narrow(arguments: &mut Vec<Argument>, session: &Settings) {
    let has = |options| last(arguments, options).is_some();
    let given = |options, key| {
        last(arguments, options).and_then(Argument::value).or(overridden(arguments, key))
    };
    let (sandbox, approval) = if has(BYPASS) {
        (Some("danger-full-access"), Some("never"))
    } else if has(WRITES_UNASKED) {
        (Some("workspace-write"), Some("on-request"))
    } else {
        (given(SANDBOX, "sandbox_mode"), given(APPROVAL, "approval_policy"))
    };
    let width = sandbox.and_then(|mode| SANDBOXES.iter().position(|known| *known == mode));
    let asks_again = approval == Some("never") && session.asks;
    let reviews_again = has(&[AUTO_REVIEW]) && !session.auto_review;
    if !asks_again && !reviews_again && width.is_none_or(|width| width <= session.sandbox) {
        return;
    }
    let option = |name, value: &str| Argument::new(name, vec![value.into()]);
    let sandbox = width.map(|width| option("--sandbox", SANDBOXES[width.min(session.sandbox)]));
    let approval = approval
        .map(|given| option("--ask-for-approval", if asks_again { "on-request" } else { given }));
    let replaced = [BYPASS, WRITES_UNASKED, SANDBOX, APPROVAL].concat();
    arguments.retain(|argument| !argument.is(&replaced));
    arguments.extend(sandbox.into_iter().chain(approval));
}

fn keep_chosen_model(arguments: &mut [Argument], session: &Settings) {
    let Some(model) = &session.model else { return };
    for argument in arguments.iter_mut().filter(|a| a.is(MODEL) && a.value() != Some(model)) {
        *argument = Argument::attached("--model", model);
    }
}
