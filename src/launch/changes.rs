//! Applies what a request asks to change about a session to the copy that is launched.

use jiff::Timestamp;

use crate::agents;
use crate::environment::{self, Shells};
use crate::model::{OsText, Outside, Replay, Request, Session};

/// The mode for a session whose own was only on a screen that okaeri could not read.
pub fn mode_for_unknown(session: &Session) -> Option<&'static str> {
    let Some(outside @ Outside::Terminal(_)) = session.outside() else { return None };
    let is_unknown = session.mode.is_none() || outside.has_unread_keys();
    let has_talked = !session.conversation.is_unprompted() && !session.is_agent_server();
    agents::named(&session.agent).ok()?.narrowest_mode().filter(|_| is_unknown && has_talked)
}

pub fn apply(session: &mut Session, shells: &Shells) {
    let Request { conversation, flags, fresh_env, .. } =
        session.wish.request.clone().unwrap_or_default();
    conversation.inspect(|id| session.go_back_to(id));
    if let Some(mode) = mode_for_unknown(session) {
        session.mode = Some(mode.into());
        // So that the launch still knows that this is not the session's own mode.
        if let Some(terminal) = session.terminal_mut() {
            terminal.last_key = Timestamp::MAX;
        }
    }
    let Ok(agent) = agents::named(&session.agent) else { return };
    let description = agent.description();
    if fresh_env && session.cwd.path().is_dir() && shells.answers_in(session.cwd.path()) {
        environment::refresh(&mut session.launch, description, session.cwd.path(), shells);
    }
    let Some(flags) = flags else { return };
    let (old, new) = (session.launch.args.clone(), agent.replayable(&flags));
    let only = |args: &[OsText], options: &[String]| {
        let mut arguments = description.options.parse(args);
        arguments.retain(|argument| argument.is(options));
        arguments
    };
    let differ_in = |options: &[String]| only(&old, options) != only(&new, options);
    let are_about = |options: &[String]| differ_in(options) || !only(&new, options).is_empty();
    // What was chosen inside the session stays, unless the new flags are about just that.
    if are_about(&description.mode_options) {
        session.mode = None;
    }
    if are_about(&["--model".into(), "-m".into()]) {
        (session.choices.model, session.choices.default_model) = (None, None);
    }
    if differ_in(&["--add-dir".into()]) {
        session.choices.directories.clear();
    }
    session.had_link = false;
    let launch = &mut session.launch;
    for launcher in &mut launch.launchers {
        if let Replay::IfListed { args, .. } = &mut launcher.replay {
            args.clone_from(&new);
        }
    }
    (launch.args, launch.directory) = (new, session.cwd.clone());
    (launch.at, launch.args_unknown, launch.examined) = (Timestamp::now(), false, false);
}
