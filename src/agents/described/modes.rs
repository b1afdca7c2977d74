//! Reads a described agent's permission mode off its screen, and asks for the same at a launch.

use super::screen::Screen;
use crate::agents::command_line::{Argument, last};
use crate::agents::description::Description;
use crate::model::{Activity, OsText, Session};

/// The mode is shown around the input line.
const MODE_LINES: usize = 5;
/// Stands for a mode that the description does not have, such as one of the user's own.
const OTHER: &str = "other";

/// The mode on the screen: the narrowest, if a conversation quotes a second one.
pub fn shown(description: &Description, screen: &Screen) -> Option<String> {
    if description.modes.is_empty() || screen.find(&description.ready).is_none() {
        return None;
    }
    let bottom = screen.last_lines(MODE_LINES);
    let texts_of = |name: &String| description.mode.get(name).map_or(&[][..], |mode| &mode.shown);
    let (unmarked, marked): (Vec<_>, Vec<_>) =
        description.modes.iter().partition(|name| texts_of(name).is_empty());
    let is_shown = |name: &&String| texts_of(name).iter().all(|text| bottom.contains(text));
    match marked.into_iter().find(is_shown) {
        Some(name) => Some(name.clone()),
        // A question may cover it.
        None if screen.activity() != Some(Activity::Idle) => None,
        None => Some(unmarked.first().map_or(OTHER, |name| name).to_owned()),
    }
}

/// The session's arguments, with those of its last mode in the place of any that set one.
pub fn arguments(description: &Description, session: &Session) -> Vec<Argument> {
    let mut arguments = description.options.parse(&session.launch.args);
    let mode = session.mode.as_ref().and_then(|name| description.mode.get(name));
    let given = last(&arguments, &description.mode_options).and_then(Argument::value);
    let mode = mode.filter(|mode| !mode.alike.iter().any(|value| Some(&**value) == given));
    if let Some(words) = mode.and_then(|mode| mode.args.as_ref()) {
        arguments.retain(|argument| !argument.is(&description.mode_options));
        let words: Vec<_> = words.iter().map(OsText::new).collect();
        arguments.extend(description.options.parse(&words));
    }
    arguments
}
