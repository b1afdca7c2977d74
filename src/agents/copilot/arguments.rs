//! Which arguments are replayed, and how.

use std::path::PathBuf;

use super::session::Choices;
use crate::agents::Opening;
use crate::agents::command_line::{self, Argument, Grammar, last, words};
use crate::model::{OsText, Record};

/// It takes no prompt by position, so a switch needs listing only if a subcommand may follow it.
#[rustfmt::skip]
const GRAMMAR: Grammar = Grammar {
    switches: &["--no-auto-update", "--no-color"],
    one_value: &[
        "--add-dir", "--add-github-mcp-tool", "--add-github-mcp-toolset", "--additional-mcp-config",
        "--agent", "--attachment", "--auto-tier", "-C", "--context", "--disable-mcp-server",
        "--dynamic-retrieval", "--enable-mcp-server", "--environment-compute-id",
        "--environment-host", "--extension-sdk-path", "-i", "--interactive", "--log-dir",
        "--log-level", "--max-ai-credits", "--max-autopilot-continues", "--mcp-github-auth",
        "--mode", "--model", "-n", "--name", "--output-format", "--plugin-dir", "-p", "--prompt",
        "--reasoning-effort", "--session-id", "--stream", "--usage-output-file",
    ],
    optional_value: &[
        "--bash-env", "--connect", "--mouse", "-r", "--resume", "--share", "-w", "--worktree",
    ],
    many_values: &[],
};

/// A name cannot be given to a resume, and the record's directory is where `-C` or a worktree led.
#[rustfmt::skip]
const ONLY_ONCE: &[&str] = &[
    "-r", "--resume", "--continue", "--connect", "--session-id", "-n", "--name", "-i",
    "--interactive", "--fleet", "--attachment", "-C", "-w", "--worktree",
];
const ONE_SHOT: &[&str] = &[
    "-p",
    "--prompt",
    "--acp",
    "--server",
    "--headless",
    "--environment-host",
    "-h",
    "--help",
    "-v",
    "--version",
];
const ALLOW_ALL: &[&str] =
    &["--allow-all", "--yolo", "--allow-all-tools", "--allow-all-paths", "--allow-all-urls"];
const MODE: &[&str] = &["--mode", "--autopilot", "--plan"];
const REMOTE: &[&str] = &["--remote", "--remote-export", "--no-remote", "--no-remote-export"];

/// Narrowest first.
const MODES: [&str; 3] = ["plan", "interactive", "autopilot"];

pub fn is_interactive(args: &[OsText]) -> bool {
    GRAMMAR.positionals(args).is_empty() && !GRAMMAR.has(args, ONE_SHOT)
}

pub fn requested_conversation(args: &[OsText]) -> Option<String> {
    let id = GRAMMAR.value(args, &["-r", "--resume", "--session-id"]);
    id.filter(|id| command_line::is_uuid(id))
}

pub fn replayable(args: &[OsText]) -> Vec<OsText> {
    GRAMMAR.options_except(args, ONLY_ONCE)
}

pub fn log_directory(record: &Record) -> Option<PathBuf> {
    let given = GRAMMAR.value(&record.launch.args, &["--log-dir"])?;
    Some(record.cwd.path().join(given))
}

pub fn required_files(record: &Record) -> Vec<PathBuf> {
    let file = |argument: &Argument| match argument.option.as_str() {
        "--plugin-dir" => argument.value().map(str::to_owned),
        "--additional-mcp-config" => argument.value()?.strip_prefix('@').map(str::to_owned),
        _ => None,
    };
    let arguments = GRAMMAR.parse(&record.launch.args);
    let named = arguments.iter().filter_map(file).filter(|path| !path.starts_with('~'));
    named.map(|path| record.cwd.path().join(path)).collect()
}

pub fn for_opening(record: &Record, opening: Opening, chosen: &Choices) -> Vec<OsText> {
    let mut arguments = GRAMMAR.parse(&record.launch.args);
    narrow(&mut arguments, chosen);
    let Some(conversation) = opening.conversation() else {
        return words(arguments);
    };
    // A resume restores the model, so giving the old one again would undo a change.
    let is_overruled = |given| chosen.model.as_deref().is_some_and(|model| Some(model) != given);
    let stale = last(&arguments, &["--model"]).is_some_and(|model| is_overruled(model.value()));
    arguments.retain(|argument| !(stale && argument.is(&["--model"])));
    // Otherwise it moves to the directory that the session was in.
    if chosen.cwd.as_deref().is_some_and(|cwd| record.cwd != cwd) {
        arguments.push(Argument::new("-C", vec![record.cwd.clone()]));
    }
    arguments.push(Argument::attached("--resume", &conversation.id));
    if let Opening::Resume { prompt, .. } = opening {
        arguments.extend(prompt.map(|prompt| Argument::attached("--interactive", prompt)));
    } else {
        arguments.retain(|argument| !argument.is(REMOTE));
        arguments.push(Argument::new("--no-remote-export", Vec::new()));
    }
    words(arguments)
}

/// A flag overrides what was chosen in the session, so where that was narrower the flag gives way.
fn narrow(arguments: &mut Vec<Argument>, chosen: &Choices) {
    if chosen.allows_all == Some(false) {
        arguments.retain(|argument| !argument.is(ALLOW_ALL));
    }
    let width = |mode: &str| MODES.iter().position(|known| *known == mode);
    let given = arguments.iter().filter(|argument| argument.is(MODE));
    let launch = given.filter_map(|mode| width(mode.value().unwrap_or(&mode.option[2..]))).max();
    if let Some(session) = chosen.mode.as_deref().and_then(width)
        && launch.is_some_and(|launch| session < launch)
    {
        arguments.retain(|argument| !argument.is(MODE));
        arguments.push(Argument::attached("--mode", MODES[session]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Conversation;
    use crate::model::samples::{self, words as line};

    fn opened(launched: &str, opening: Opening, chosen: &Choices) -> Vec<OsText> {
        let mut record = samples::record("a");
        record.launch.args = replayable(&line(launched));
        for_opening(&record, opening, chosen)
    }

    fn resumed(launched: &str, chosen: Choices) -> Vec<OsText> {
        let conversation = &Conversation::new("X");
        opened(launched, Opening::Resume { conversation, prompt: None }, &chosen)
    }

    #[test]
    fn the_prompt_the_name_and_what_picks_a_session_are_dropped() {
        for (launched, replayed) in [
            ("-i hello --deny-tool write shell -n mine", "--deny-tool write shell"),
            ("--resume --deny-url=a.example -C .. --novel 3", "--deny-url=a.example --novel 3"),
            ("--continue --yolo --session-id=Y", "--yolo"),
        ] {
            assert_eq!(
                resumed(launched, Choices::default()),
                line(&format!("{replayed} --resume=X"))
            );
        }
    }

    #[test]
    fn the_narrower_of_launch_and_session_wins() {
        let chosen = |allows_all, mode: &str| Choices {
            allows_all: Some(allows_all),
            mode: Some(mode.into()),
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
        let opening = Opening::Rehearsal(&Conversation::new("X"));
        let expected = line("--resume=X --no-remote-export");
        assert_eq!(opened("--remote", opening, &Choices::default()), expected);
    }

    #[test]
    fn a_subcommand_or_a_single_prompt_is_not_a_session() {
        for args in ["", "--resume name", "--allow-tool write", "-i hello"] {
            assert!(is_interactive(&line(args)), "{args}");
        }
        for args in ["-p hello", "login", "--no-color mcp list", "--acp", "svc deploy"] {
            assert!(!is_interactive(&line(args)), "{args}");
        }
    }
}
