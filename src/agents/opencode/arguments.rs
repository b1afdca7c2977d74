//! Which arguments are replayed, and how.

use crate::agents::Opening;
use crate::agents::command_line::{Argument, Grammar, words};
use crate::model::{Conversation, OsText};

#[rustfmt::skip]
const GRAMMAR: Grammar = Grammar {
    switches: &[
        "--auto", "-c", "--continue", "--fork", "-h", "--help", "--mdns", "--mini", "--no-replay",
        "--print-logs", "--pure", "-v", "--version",
    ],
    one_value: &[
        "--agent", "--hostname", "--log-level", "--mdns-domain", "-m", "--model", "--port",
        "--prompt", "--replay-limit", "-s", "--session",
    ],
    optional_value: &[],
    many_values: &["--cors"],
};

#[rustfmt::skip]
const SUBCOMMANDS: &[&str] = &[
    "acp", "agent", "attach", "auth", "completion", "console", "db", "debug", "export", "generate",
    "github", "import", "mcp", "models", "plug", "plugin", "pr", "providers", "run", "serve",
    "session", "stats", "uninstall", "upgrade", "web",
];

/// The word by position is the project, which is the record's directory already.
const ONLY_ONCE: &[&str] = &["-s", "--session", "-c", "--continue", "--fork", "--prompt"];
const LISTENS: &[&str] = &["--port", "--hostname", "--mdns", "--mdns-domain"];

pub fn is_interactive(args: &[OsText]) -> bool {
    let is_subcommand = |word: &OsText| SUBCOMMANDS.iter().any(|known| word == known);
    !GRAMMAR.positionals(args).first().is_some_and(is_subcommand)
        && !GRAMMAR.has(args, &["-h", "--help", "-v", "--version"])
}

pub fn is_fork(args: &[OsText]) -> bool {
    GRAMMAR.has(args, &["--fork"])
}

pub fn continues(args: &[OsText]) -> bool {
    GRAMMAR.has(args, &["-c", "--continue"])
}

pub fn requested_conversation(args: &[OsText]) -> Option<String> {
    let id = GRAMMAR.value(args, &["-s", "--session"]);
    id.filter(|id| Conversation::is_valid_id(id) && !is_fork(args) && !continues(args))
}

pub fn replayable(args: &[OsText]) -> Vec<OsText> {
    GRAMMAR.options_except(args, ONLY_ONCE)
}

pub fn for_opening(args: &[OsText], opening: Opening) -> Vec<OsText> {
    let mut arguments = GRAMMAR.parse(args);
    let Some(conversation) = opening.conversation() else {
        return words(arguments);
    };
    // A resume restores the session's agent, and none may do more than `build`, the default.
    arguments.retain(|argument| !(argument.is(&["--agent"]) && argument.value() == Some("build")));
    arguments.push(Argument::new("--session", vec![conversation.id.as_str().into()]));
    if let Opening::Rehearsal(_) = opening {
        arguments.retain(|argument| !argument.is(LISTENS));
        arguments.push(Argument::new("--fork", Vec::new()));
    }
    words(arguments)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::samples::words as line;

    #[test]
    fn the_prompt_the_project_and_what_picks_a_session_are_dropped() {
        let conversation = &Conversation::new("X");
        for (launched, replayed) in [
            ("../app --prompt hello -m a/b --auto", "-m a/b --auto"),
            ("-s Y --fork --agent plan --port 4096", "--agent plan --port 4096"),
            ("-c --agent build --novel 3", "--novel 3"),
        ] {
            let opening = Opening::Resume { conversation, prompt: None };
            let expected = line(&format!("{replayed} --session X"));
            assert_eq!(for_opening(&replayable(&line(launched)), opening), expected);
        }
    }

    #[test]
    fn a_rehearsal_is_a_fork_that_does_not_listen() {
        let opening = Opening::Rehearsal(&Conversation::new("X"));
        let rehearsed = for_opening(&line("--port 4096 --mdns --pure"), opening);
        assert_eq!(rehearsed, line("--pure --session X --fork"));
        assert_eq!(requested_conversation(&rehearsed), None);
    }

    #[test]
    fn only_the_terminal_interface_is_a_session() {
        for args in ["", "../app", "--agent run"] {
            assert!(is_interactive(&line(args)), "{args}");
        }
        for args in ["run hello", "--pure serve", "attach http://localhost", "-v"] {
            assert!(!is_interactive(&line(args)), "{args}");
        }
    }
}
