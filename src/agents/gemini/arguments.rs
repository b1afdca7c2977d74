//! Which arguments are replayed, and how.

use crate::agents::command_line::{self, Argument};
use crate::agents::description::{Description, OpenMode};
use crate::model::{OsText, is_valid_id};

const SESSION_ID: &str = "--session-id";
const APPROVAL_MODE: &str = "--approval-mode";
const RESUME: &[&str] = &["-r", "--resume"];

pub fn resumes(description: &Description, args: &[OsText]) -> bool {
    description.options.has(args, RESUME)
}

/// The chat that it starts in, whether an old or a new one.
pub fn launch_id(description: &Description, args: &[OsText]) -> Option<String> {
    let chosen = || description.options.value(args, &[SESSION_ID]);
    description.conversation_in(args).or_else(chosen).filter(|id| is_valid_id(id))
}

/// A Gemini whose id is on its command line can be told from others in its directory.
pub fn with_new_id(description: &Description, args: Vec<OsText>) -> Vec<OsText> {
    if resumes(description, &args)
        || description.options.has(&args, &[SESSION_ID, "--session-file"])
    {
        return args;
    }
    let id = uuid::Uuid::new_v4().to_string();
    [vec![SESSION_ID.into(), OsText::new(id)], args].concat()
}

pub fn to_open(
    description: &Description,
    args: &[OsText],
    mode: OpenMode,
    approval_mode: Option<&str>,
    was_prompt: impl Fn(&OsText) -> bool,
) -> Vec<OsText> {
    let mut arguments = description.options.parse(args);
    command_line::drop_first_prompt(&mut arguments, was_prompt);
    if let Some(approval_mode) = approval_mode {
        arguments.retain(|argument| !argument.is(&["-y", "--yolo", APPROVAL_MODE]));
        arguments.push(Argument::new(APPROVAL_MODE, vec![approval_mode.into()]));
    }
    let words = description.open(arguments, mode);
    if mode.conversation().is_some() { words } else { with_new_id(description, words) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Conversation;
    use crate::model::samples::words as line;

    fn description() -> Description {
        Description::shipped(include_str!("gemini.toml"))
    }

    fn opened(launched: &str, mode: OpenMode) -> Vec<OsText> {
        let recorded = description().replayable(&line(launched));
        to_open(&description(), &recorded, mode, None, |word| word == "hello")
    }

    #[test]
    fn the_prompt_and_what_picks_a_chat_are_dropped() {
        let mode = OpenMode::Resume(&Conversation::new("X"));
        for (launched, replayed) in [
            ("--approval-mode plan fix the tests -m big", "--approval-mode plan -m big"),
            ("-r -sy -e one fix", "-s -y -e one"),
            ("--session-id Y -w tree -i hello --policy=a.toml", "--policy=a.toml"),
            ("--yolo false --novel 3 --newer hello", "--yolo false --novel 3 --newer"),
        ] {
            assert_eq!(opened(launched, mode), line(&format!("{replayed} --resume X")));
        }
    }

    #[test]
    fn each_fresh_start_gets_an_id_of_its_own() {
        let id = || launch_id(&description(), &opened("-m big", OpenMode::Fresh)).unwrap();
        assert!(command_line::is_uuid(&id()));
        assert_ne!(id(), id());
        assert_eq!(with_new_id(&description(), line("--resume latest")), line("--resume latest"));
    }
}
