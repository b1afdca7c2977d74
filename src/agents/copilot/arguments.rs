//! Which arguments are replayed, and how.

use super::mode::{Approval, Mode};
use super::state::Choices;
use crate::agents::command_line::{Argument, last};
use crate::agents::description::{Description, OpenMode};
use crate::model::{OsText, Session};

pub fn to_open(
    description: &Description,
    session: &Session,
    mode: OpenMode,
    chosen: &Choices,
) -> Vec<OsText> {
    let mut arguments = description.options.parse(&session.launch.args);
    narrow(&mut arguments, session.mode.as_deref().and_then(Mode::parse), chosen);
    if mode.conversation().is_none() {
        return description.open(arguments, mode);
    }
    // A resume restores the model, so giving the old one again would undo a change.
    let is_overruled = |given| chosen.model.as_deref().is_some_and(|model| Some(model) != given);
    let stale = last(&arguments, &["--model"]).is_some_and(|model| is_overruled(model.value()));
    arguments.retain(|argument| !(stale && argument.is(&["--model"])));
    // Otherwise it moves to the directory that the session was in.
    if chosen.cwd.as_deref().is_some_and(|cwd| session.cwd != cwd) {
        arguments.push(Argument::new("-C", vec![session.cwd.clone()]));
    }
    description.open(arguments, mode)
}

/// A flag overrides what was chosen in the session, so where that was narrower the flag gives way.
fn narrow(arguments: &mut Vec<Argument>, recorded: Option<Mode>, chosen: &Choices) {
    let (execution, approval) = match recorded {
        Some(mode) => (Some(mode.execution), Some(mode.approval)),
        None => (chosen.execution, (chosen.allows_all == Some(false)).then_some(Approval::Manual)),
    };
    if let Some(approval) = approval {
        approval.limit(arguments);
    }
    if let Some(execution) = execution {
        execution.impose(arguments);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Conversation;
    use crate::model::samples::{self, words as line};

    fn description() -> Description {
        Description::shipped(include_str!("copilot.toml"))
    }

    fn opened(launched: &str, mode: OpenMode, chosen: &Choices) -> Vec<OsText> {
        let mut session = samples::session("a");
        session.launch.args = description().replayable(&line(launched));
        to_open(&description(), &session, mode, chosen)
    }

    fn resumed(launched: &str, chosen: Choices) -> Vec<OsText> {
        opened(launched, OpenMode::Resume(&Conversation::new("X")), &chosen)
    }

    #[test]
    fn the_prompt_the_name_and_what_picks_a_session_are_dropped() {
        for (launched, replayed) in [
            ("-i hello --deny-tool write shell -n mine", "--deny-tool write shell"),
            ("--resume --deny-url=a.example -C .. --novel 3", "--deny-url=a.example --novel 3"),
            ("--continue --yolo --session-id=Y", "--yolo"),
        ] {
            let expected = line(&format!("{replayed} --resume=X"));
            assert_eq!(resumed(launched, Choices::default()), expected);
        }
    }

    #[test]
    fn the_narrower_of_launch_and_session_wins() {
        let chosen = |allows_all, mode: &str| Choices {
            allows_all: Some(allows_all),
            execution: mode.parse().ok(),
            ..Choices::default()
        };
        for (launched, chosen, replayed) in [
            ("--yolo --autopilot", chosen(false, "plan"), "--mode=plan"),
            ("--yolo --mode autopilot", chosen(true, "interactive"), "--yolo --mode=interactive"),
            ("--plan", chosen(true, "autopilot"), "--plan"),
        ] {
            assert_eq!(resumed(launched, chosen), line(&format!("{replayed} --resume=X")));
        }
    }

    #[test]
    fn a_model_chosen_in_the_session_stays_and_a_moved_directory_is_named() {
        let chosen =
            Choices { model: Some("small".into()), cwd: Some("/old".into()), ..Choices::default() };
        assert_eq!(resumed("--model big", chosen), line("-C /work --resume=X"));
    }

    #[test]
    fn a_rehearsal_cannot_be_reached_from_elsewhere() {
        let mode = OpenMode::Rehearsal(&Conversation::new("X"));
        let expected = line("--resume=X --no-remote-export");
        assert_eq!(opened("--remote", mode, &Choices::default()), expected);
    }
}
