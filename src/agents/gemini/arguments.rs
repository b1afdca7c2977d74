//! Which arguments are replayed, and how.

use crate::agents::Opening;
use crate::agents::command_line::{self, Argument, Grammar, words};
use crate::model::{Conversation, OsText};

#[rustfmt::skip]
const GRAMMAR: Grammar = Grammar {
    switches: &[
        "--accept-raw-output-risk", "--acp", "-d", "--debug", "--experimental-acp", "-h", "--help",
        "-l", "--list-extensions", "--list-models", "--list-sessions", "--no-sandbox", "--raw-output", "-s",
        "--sandbox", "--screen-reader", "--skip-trust", "-v", "--version", "-y", "--yolo",
    ],
    one_value: &[
        "--admin-policy", "--allowed-mcp-server-names", "--allowed-tools", "--approval-mode",
        "--delete-session", "-e", "--extensions", "--include-directories", "-m", "--model", "-o",
        "--output-format", "--policy", "-p", "--prompt", "-i", "--prompt-interactive",
        "--session-file", SESSION_ID,
    ],
    optional_value: &["-r", "--resume", "-w", "--worktree"],
    many_values: &[],
};

#[rustfmt::skip]
const SUBCOMMANDS: &[&str] = &[
    "extension", "extensions", "gemma", "hook", "hooks", "mcp", "models", "skill", "skills",
];
#[rustfmt::skip]
const ONE_SHOT: &[&str] = &[
    "-p", "--prompt", "--acp", "--experimental-acp", "-l", "--list-extensions", "--list-models",
    "--list-sessions", "--delete-session", "-h", "--help", "-v", "--version",
];
/// The record's directory is the worktree already; asking again could make another.
#[rustfmt::skip]
const ONLY_ONCE: &[&str] = &[
    "-r", "--resume", SESSION_ID, "--session-file", "-i", "--prompt-interactive", "-w", "--worktree",
];
const SESSION_ID: &str = "--session-id";
const RESUME: &[&str] = &["-r", "--resume"];

pub fn is_interactive(args: &[OsText]) -> bool {
    let is_subcommand = |word: &OsText| SUBCOMMANDS.iter().any(|known| word == known);
    !GRAMMAR.positionals(args).first().is_some_and(is_subcommand) && !GRAMMAR.has(args, ONE_SHOT)
}

pub fn resumes(args: &[OsText]) -> bool {
    GRAMMAR.has(args, RESUME)
}

/// Not `latest` or a place in the list.
pub fn resumed_id(args: &[OsText]) -> Option<String> {
    GRAMMAR.value(args, RESUME).filter(|id| command_line::is_uuid(id))
}

/// The chat that it starts in, whether an old or a new one.
pub fn launch_id(args: &[OsText]) -> Option<String> {
    let chosen = || GRAMMAR.value(args, &[SESSION_ID]);
    resumed_id(args).or_else(chosen).filter(|id| Conversation::is_valid_id(id))
}

pub fn skips_trust(args: &[OsText]) -> bool {
    GRAMMAR.has(args, &["--skip-trust"])
}

pub fn replayable(args: &[OsText]) -> Vec<OsText> {
    // A switch may be followed by its value, and `--yolo false` must not become `--yolo`.
    let mut joined: Vec<OsText> = Vec::new();
    for word in args {
        let is_switch = |last: &&mut OsText| GRAMMAR.switches.iter().any(|known| **last == *known);
        match joined.last_mut().filter(is_switch) {
            Some(switch) if word == "false" => *switch = OsText::new(format!("{switch}=false")),
            _ => joined.push(word.clone()),
        }
    }
    GRAMMAR.options_except(&joined, ONLY_ONCE)
}

/// A Gemini whose id is on its command line can be told from others in its directory.
pub fn with_new_id(args: Vec<OsText>) -> Vec<OsText> {
    if resumes(&args) || GRAMMAR.has(&args, &[SESSION_ID, "--session-file"]) {
        return args;
    }
    let hex = |count| -> String { (0..count).map(|_| fastrand::digit(16)).collect() };
    let id = format!("{}-{}-4{}-8{}-{}", hex(8), hex(4), hex(3), hex(3), hex(12));
    [vec![SESSION_ID.into(), OsText::new(id)], args].concat()
}

pub fn for_opening(
    args: &[OsText],
    opening: Opening,
    was_prompt: impl Fn(&OsText) -> bool,
) -> Vec<OsText> {
    let mut arguments = GRAMMAR.parse(args);
    command_line::drop_first_prompt(&mut arguments, was_prompt);
    let Some(conversation) = opening.conversation() else {
        return with_new_id(words(arguments));
    };
    arguments.push(Argument::new("--resume", vec![conversation.id.as_str().into()]));
    words(arguments)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::samples::words as line;

    #[test]
    fn the_prompt_and_what_picks_a_chat_are_dropped() {
        let conversation = &Conversation::new("X");
        for (launched, replayed) in [
            ("--approval-mode plan fix the tests -m big", "--approval-mode plan -m big"),
            ("-r -sy -e one fix", "-s -y -e one"),
            ("--session-id Y -w tree -i hello --policy=a.toml", "--policy=a.toml"),
            ("--yolo false --novel 3 --newer hello", "--yolo=false --novel 3 --newer"),
        ] {
            let opening = Opening::Resume { conversation, prompt: None };
            let resumed =
                for_opening(&replayable(&line(launched)), opening, |word| word == "hello");
            assert_eq!(resumed, line(&format!("{replayed} --resume X")));
        }
    }

    #[test]
    fn each_fresh_start_gets_an_id_of_its_own() {
        let id = || launch_id(&for_opening(&line("-m big"), Opening::Fresh, |_| false)).unwrap();
        assert!(command_line::is_uuid(&id()));
        assert_ne!(id(), id());
        assert_eq!(with_new_id(line("--resume latest")), line("--resume latest"));
    }

    #[test]
    fn a_subcommand_or_a_single_prompt_is_not_a_session() {
        for args in ["", "fix the tests", "-i hello", "-m mcp"] {
            assert!(is_interactive(&line(args)), "{args}");
        }
        for args in ["-p hello", "mcp list", "--list-sessions", "--acp"] {
            assert!(!is_interactive(&line(args)), "{args}");
        }
    }
}
