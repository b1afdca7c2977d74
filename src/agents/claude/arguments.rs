//! Which arguments are replayed, and how.

#[cfg(test)]
mod tests;

use std::path::PathBuf;

use super::mode;
use crate::agents::command_line::{self, Argument, last};
use crate::agents::description::{Description, OpenMode};
use crate::model::{Launch, OsText, Session};

const BYPASS: &str = "--dangerously-skip-permissions";
const MODE: &str = "--permission-mode";
pub const REMOTE_CONTROL: &[&str] = &["--remote-control", "--rc"];
const EFFORTS: &[&str] = &["low", "medium", "high", "xhigh", "max"];
/// The options of a member of an agent team: another agent's child, in a pane of its own.
pub const AS_TEAMMATE: &[&str] = &["--agent-id", "--parent-session-id"];
/// With these the session is in the cloud, and the process only shows it.
pub const IN_CLOUD: &[&str] = &["--cloud", "--environment", "--remote", "--pool"];
/// The options that open a conversation.
pub const OPENS: &[&str] = &["-r", "--resume", "-c", "--continue", "--from-pr", "--teleport"];
/// The options that name a file which must exist.
pub const FILES: &[&str] = &[
    "--settings",
    "--mcp-config",
    "--plugin-dir",
    "--system-prompt-file",
    "--append-system-prompt-file",
];

/// What was last in force inside the session, which may differ from what it was launched with.
#[derive(Clone, Debug, Default)]
pub struct Chosen {
    pub mode: Option<String>,
    pub model: Option<String>,
    pub directories: Vec<OsText>,
    pub name: Option<String>,
    pub effort: Option<String>,
    pub link_is_off: bool,
}

pub fn remote_control(name: &str) -> Vec<OsText> {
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

pub fn to_open(
    description: &Description,
    session: &Session,
    mode: OpenMode,
    chosen: &Chosen,
    was_prompt: impl Fn(&OsText) -> bool,
) -> Vec<OsText> {
    let mut arguments = description.options.parse(&session.launch.args);
    // An earlier okaeri recorded some that are dropped now.
    arguments.retain(|argument| !argument.is(&description.drop));
    command_line::drop_first_prompt(&mut arguments, was_prompt);
    if session.launch.directory != session.cwd {
        anchor_paths(&mut arguments, &session.launch);
    }
    let unseen = || unseen_mode(description, &arguments, chosen.mode.as_deref()?);
    if let Some(permissions) = session.mode.clone().or_else(unseen) {
        set_mode(description, &mut arguments, &permissions);
    }
    if !matches!(mode, OpenMode::Fresh) {
        arguments.retain(|argument| !is_overruled(argument, chosen));
    }
    let effort = chosen.effort.as_deref().filter(|effort| EFFORTS.contains(effort));
    for (option, value) in [("--model", chosen.model.as_deref()), ("--effort", effort)] {
        let given = last(&arguments, &[option]).and_then(Argument::value);
        if let Some(value) = value.filter(|value| Some(*value) != given) {
            arguments.retain(|argument| !argument.is(&[option]));
            arguments.push(Argument::new(option, vec![value.into()]));
        }
    }
    let given = description.options.values(&session.launch.args, &["--add-dir"]);
    let added = chosen.directories.iter().filter(|path| !given.contains(path));
    arguments.extend(added.map(|path| Argument::new("--add-dir", vec![path.clone()])));
    // Of two `--settings` only the last counts, so the user's cannot be added to.
    if matches!(mode, OpenMode::Rehearsal(_)) && last(&arguments, &["--settings"]).is_none() {
        let settings = r#"{"remoteControlAtStartup":false,"disableRemoteControl":true}"#;
        arguments.push(Argument::new("--settings", vec![settings.into()]));
    }
    description.open(arguments, mode)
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

pub fn paths(description: &Description, launch: &Launch, options: &[&str]) -> Vec<PathBuf> {
    let values = description.options.values(&launch.args, options);
    values.iter().filter_map(|value| path_in(launch, value)).collect()
}

/// The value of `--settings`: JSON, or the path of a file.
pub fn settings(description: &Description, launch: &Launch) -> Option<PathBuf> {
    let value = OsText::new(description.options.value(&launch.args, &["--settings"])?);
    Some(path_in(launch, &value).unwrap_or_else(|| value.path().into()))
}

/// Passes the mode explicitly, since a resume would otherwise take the default in the settings.
fn set_mode(description: &Description, arguments: &mut Vec<Argument>, mode: &str) {
    if description.modes.iter().any(|known| known == mode) && mode_in(arguments) != Some(mode) {
        arguments.retain(|argument| !argument.is(&[MODE, BYPASS]));
        arguments.push(Argument::new(MODE, vec![mode.into()]));
    }
}

/// The mode that some arguments ask for.
pub fn mode_in(arguments: &[Argument]) -> Option<&str> {
    if last(arguments, &[BYPASS]).is_some() {
        return Some("bypassPermissions");
    }
    last(arguments, &[MODE])?.value().map(|mode| if mode == "manual" { "default" } else { mode })
}

/// The mode for a session that was never seen in one: its transcript's, unless that allows more
/// than its flags do.
fn unseen_mode(description: &Description, arguments: &[Argument], written: &str) -> Option<String> {
    match mode_in(arguments) {
        None if written == "bypassPermissions" => None,
        flag => mode::narrower(description, [flag, Some(written)]),
    }
}

/// Whether giving an argument again would undo a change that was made inside the session.
fn is_overruled(argument: &Argument, chosen: &Chosen) -> bool {
    let given = argument.value().unwrap_or_default();
    match argument.option.as_str() {
        "--remote-control" | "--rc" => chosen.link_is_off,
        "-n" | "--name" => chosen.name.as_ref().is_some_and(|name| name != given),
        _ => false,
    }
}
