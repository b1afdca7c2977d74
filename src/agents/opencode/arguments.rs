//! Which arguments are replayed, and how.

use super::mode::{self, Mode};
use crate::agents::description::{Description, OpenMode};
use crate::model::OsText;

pub fn to_open(
    description: &Description,
    args: &[OsText],
    open: OpenMode,
    mode: Option<Mode>,
) -> Vec<OsText> {
    let mut arguments = description.options.parse(args);
    if let Some(mode) = mode {
        mode.impose(&mut arguments);
    } else if open.conversation().is_some() {
        // Without the flag, a resume restores the agent of the last prompt.
        arguments.retain(|argument| !mode::is_unrestricted(argument));
    }
    description.open(arguments, open)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Conversation;
    use crate::model::samples::words as line;

    fn description() -> Description {
        Description::shipped(include_str!("opencode.toml"))
    }

    fn opened(launched: &str, mode: OpenMode) -> Vec<OsText> {
        to_open(&description(), &description().replayable(&line(launched)), mode, None)
    }

    #[test]
    fn the_prompt_the_project_and_what_picks_a_session_are_dropped() {
        let mode = OpenMode::Resume(&Conversation::new("X"));
        for (launched, replayed) in [
            ("../app --prompt hello -m a/b --auto", "-m a/b --auto"),
            ("-s Y --fork --agent plan --port 4096", "--agent plan --port 4096"),
            ("--auto false", "--auto false"),
            ("-c --agent build --novel 3", "--novel 3"),
        ] {
            assert_eq!(opened(launched, mode), line(&format!("{replayed} --session X")));
        }
    }

    #[test]
    fn a_rehearsal_is_a_fork_that_does_not_listen() {
        let mode = OpenMode::Rehearsal(&Conversation::new("X"));
        let rehearsed = opened("--port 4096 --mdns --pure", mode);
        assert_eq!(rehearsed, line("--pure --session X --fork"));
        assert_eq!(description().conversation_in(&rehearsed), None);
    }
}
