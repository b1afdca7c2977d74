//! Applies what a request asks to change about a session to the copy that is launched.

use jiff::Timestamp;

use crate::agents;
use crate::environment::{self, Shells};
use crate::model::{OsText, Replay, Request, Session};

pub fn apply(session: &mut Session, shells: &Shells) {
    let Request { conversation, flags, fresh_env, .. } =
        session.wish.request.clone().unwrap_or_default();
    conversation.inspect(|id| session.go_back_to(id));
    let Ok(agent) = agents::named(&session.agent) else { return };
    let description = agent.description();
    if fresh_env && session.cwd.path().is_dir() {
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
    // What was chosen inside the session stays, unless the new flags are about just that.
    if differ_in(&description.mode_options) {
        session.mode = None;
    }
    if differ_in(&["--model".into(), "-m".into()]) {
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
