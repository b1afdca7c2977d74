//! Which arguments are replayed, and how.

#[cfg(test)]
mod tests;

use std::path::PathBuf;

use super::transcript::{Choices, Model};
use crate::agents::Opening;
use crate::agents::command_line::{self, Argument, Grammar, last, words};
use crate::model::{Launch, OsText, Record};

#[rustfmt::skip]
const GRAMMAR: Grammar = Grammar {
    switches: &[
        "--allow-account-switch", "--allow-dangerously-skip-permissions", "--ax-screen-reader",
        "--background", "--bare", "--bg", "--brief", "--chrome", "-c", "--continue", BYPASS,
        "--desktop", "--disable-slash-commands", "--exclude-dynamic-system-prompt-sections",
        "--fork-session", "-h", "--help", "--ide", "--mcp-debug", "--no-chrome",
        "--no-session-persistence", "-p", "--print", "--restricted", "--safe-mode",
        "--strict-mcp-config", "--tmux", "--verbose", "-v", "--version",
    ],
    one_value: &[
        "--agent", "--agents", "--append-system-prompt", "--append-system-prompt-file",
        "--autocompact", "--debug-file", "--effort", "--environment", "--fallback-model",
        "--input-format", "--json-schema", "--max-budget-usd", "--max-turns", "--model", "-n",
        "--name", "--output-format", MODE, "--permission-prompts", "--plugin-dir", "--plugin-url",
        "--remote-control-session-name-prefix", "--session-id", "--setting-sources", "--settings",
        "--system-prompt", "--system-prompt-file", "--system-prompt-snapshot", "--teammate-mode",
    ],
    optional_value: &[
        "--cloud", "-d", "--debug", "--from-pr", "--prompt-suggestions", "--rc",
        "--remote-control", "-r", "--resume", "--teleport", "-w", "--worktree",
    ],
    many_values: &[
        "--add-dir", "--allowedTools", "--allowed-tools", "--betas", "--disallowedTools",
        "--disallowed-tools", "--file", "--mcp-config", "--tools",
    ],
};

#[rustfmt::skip]
const SUBCOMMANDS: &[&str] = &[
    "accept-program", "agents", "attach", "auth", "auto-mode", "config", "daemon", "doctor",
    "gateway", "import", "install", "kill", "logs", "mcp", "plugin", "plugins", "purge", "rc",
    "remote-control", "respawn", "rm", "setup-token", "stop", "ultrareview", "update", "upgrade",
];

const BYPASS: &str = "--dangerously-skip-permissions";
const MODE: &str = "--permission-mode";
const REMOTE_CONTROL: &[&str] = &["--remote-control", "--rc"];
const RESUME: &[&str] = &["-r", "--resume"];
const OPENS: &[&str] = &["-r", "--resume", "-c", "--continue", "--from-pr", "--teleport"];
/// The record's directory is the worktree already; asking again could make another.
const ONLY_ONCE: &[&str] = &["--session-id", "--fork-session", "-w", "--worktree", "--tmux"];
const FILES: &[&str] = &[
    "--settings",
    "--mcp-config",
    "--plugin-dir",
    "--system-prompt-file",
    "--append-system-prompt-file",
];

pub fn is_interactive(args: &[OsText]) -> bool {
    const ONE_SHOT: &[&str] =
        &["-p", "--print", "-h", "--help", "-v", "--version", "--bg", "--background", "--desktop"];
    let first_word = GRAMMAR.parse(args).into_iter().find(Argument::is_positional);
    let subcommand =
        first_word.is_some_and(|word| SUBCOMMANDS.contains(&word.value().unwrap_or_default()));
    !subcommand && !GRAMMAR.has(args, ONE_SHOT) && !is_teammate(args)
}

/// A member of an agent team: another agent's child, in a pane of its own.
pub fn is_teammate(args: &[OsText]) -> bool {
    GRAMMAR.has(args, &["--agent-id", "--parent-session-id"])
}

pub fn opens_a_conversation(args: &[OsText]) -> bool {
    GRAMMAR.has(args, OPENS)
}

pub fn requested_conversation(args: &[OsText]) -> Option<String> {
    // `--continue` wins over `--resume`, and a fork is another conversation.
    if GRAMMAR.has(args, &["-c", "--continue", "--fork-session"]) {
        return None;
    }
    GRAMMAR.value(args, RESUME).filter(|id| command_line::is_uuid(id))
}

pub fn replayable(args: &[OsText]) -> Vec<OsText> {
    GRAMMAR.options_except(args, &[OPENS, ONLY_ONCE].concat())
}

pub fn for_start(name: &str, args: Vec<OsText>) -> Vec<OsText> {
    if GRAMMAR.has(&args, REMOTE_CONTROL) { args } else { [remote_control(name), args].concat() }
}

fn remote_control(name: &str) -> Vec<OsText> {
    // The value is optional, so one that looks like an option has to be attached.
    if name.starts_with('-') {
        vec![OsText::new(format!("--remote-control={name}"))]
    } else {
        vec!["--remote-control".into(), name.into()]
    }
}

/// The mode that asks before it acts.
pub fn cautious(remote_name: Option<&str>) -> Vec<OsText> {
    [remote_name.map(remote_control).unwrap_or_default(), vec![MODE.into(), "default".into()]]
        .concat()
}

pub fn for_opening(
    record: &Record,
    opening: Opening,
    chosen: impl FnOnce() -> Choices,
    was_prompt: impl Fn(&OsText) -> bool,
) -> Vec<OsText> {
    let mut arguments = GRAMMAR.parse(&record.launch.args);
    command_line::drop_first_prompt(&mut arguments, was_prompt);
    if record.launch.directory != record.cwd {
        anchor_paths(&mut arguments, &record.launch);
    }
    if arguments.iter().any(|argument| argument.is(&[MODE, BYPASS, "--model", "-n", "--name"])) {
        let chosen = chosen();
        narrow_mode(&mut arguments, chosen.mode.as_deref());
        if !matches!(opening, Opening::Fresh) {
            arguments.retain(|argument| !is_overruled(argument, &chosen));
        }
    }
    let resume = |id: &str| Argument::new("--resume", vec![id.into()]);
    match opening {
        Opening::Fresh => {}
        Opening::Resume { conversation, prompt } => {
            arguments.push(resume(&conversation.id));
            arguments.extend(prompt.map(|prompt| Argument::new("--", vec![prompt.into()])));
        }
        Opening::Rehearsal(conversation) => {
            arguments.retain(|argument| !argument.is(REMOTE_CONTROL));
            // Of two `--settings` only the last counts, so the user's cannot be added to.
            if !arguments.iter().any(|argument| argument.is(&["--settings"])) {
                arguments.push(Argument::new(
                    "--settings",
                    vec![r#"{"remoteControlAtStartup":false,"disableRemoteControl":true}"#.into()],
                ));
            }
            arguments
                .extend([resume(&conversation.id), Argument::new("--fork-session", Vec::new())]);
        }
    }
    words(arguments)
}

/// After `/cd`, or in a worktree, a relative path would name another file.
fn anchor_paths(arguments: &mut [Argument], launch: &Launch) {
    for argument in arguments.iter_mut().filter(|a| a.is(FILES) || a.is(&["--add-dir"])) {
        let anchored = |value: &OsText| path_in(launch, value).map_or(value.clone(), OsText::new);
        let values: Vec<_> = argument.values.iter().map(anchored).collect();
        if values != argument.values {
            *argument = Argument::new(&argument.option, values);
        }
    }
}

/// The file that a value names, unless it is JSON.
fn path_in(launch: &Launch, value: &OsText) -> Option<PathBuf> {
    let is_json = value.bytes().trim_ascii_start().starts_with(b"{");
    (!is_json).then(|| launch.directory.path().join(value.path()))
}

fn paths(launch: &Launch, options: &[&str]) -> Vec<PathBuf> {
    let arguments = GRAMMAR.parse(&launch.args).into_iter().filter(|argument| argument.is(options));
    arguments
        .flat_map(|argument| argument.values)
        .filter_map(|value| path_in(launch, &value))
        .collect()
}

pub fn required_files(launch: &Launch) -> Vec<PathBuf> {
    paths(launch, FILES)
}

pub fn added_directories(launch: &Launch) -> Vec<PathBuf> {
    paths(launch, &["--add-dir"]).into_iter().filter(|path| path.exists()).collect()
}

/// How much a mode allows without asking.
fn width(mode: &str) -> Option<usize> {
    let mode = if mode == "manual" { "default" } else { mode };
    ["plan", "dontAsk", "default", "acceptEdits", "auto", "bypassPermissions"]
        .iter()
        .position(|known| *known == mode)
}

/// Where launch and session disagree, the narrower mode wins.
fn narrow_mode(arguments: &mut Vec<Argument>, session: Option<&str>) {
    let bypass = last(arguments, &[BYPASS]).is_some();
    let flag = last(arguments, &[MODE]).and_then(Argument::value);
    let launch = if bypass { Some("bypassPermissions") } else { flag };
    let (Some(session), Some(launch)) = (session, launch) else {
        return;
    };
    if matches!((width(session), width(launch)), (Some(session), Some(launch)) if session < launch)
    {
        arguments.retain(|argument| !argument.is(&[MODE, BYPASS]));
        arguments.push(Argument::new(MODE, vec![session.into()]));
    }
}

/// A model and a name survive a resume, so giving the old one again would undo a change.
fn is_overruled(argument: &Argument, chosen: &Choices) -> bool {
    let given = argument.value().unwrap_or_default();
    match (argument.option.as_str(), &chosen.model) {
        ("--model", Model::Changed) => true,
        ("--model", Model::Answered(model)) => !model.contains(given.trim_end_matches("[1m]")),
        ("-n" | "--name", _) => chosen.name.as_ref().is_some_and(|name| name != given),
        _ => false,
    }
}
