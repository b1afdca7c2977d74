//! The model and the added directories: by flag, by command, and by default.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::line::between;
use super::{arguments, history, settings, transcript};
use crate::agents::adapter::Agent;
use crate::agents::jsonl;
use crate::agents::probe::Probe;
use crate::model::{Choices, OsText, Session};

const OUTPUT: &str = "<local-command-stdout>";
/// How far back a command is looked for between two readings, and when none can be relied on.
const RECENT: u64 = 64 << 10;
const FAR: u64 = 8 << 20;

/// Reads the choices of a live process that has this transcript open.
pub fn read(probe: &Probe, transcript: &Path, started: Timestamp) -> Choices {
    let (description, home, args) = (probe.description, probe.home(), probe.args());
    let recorded = probe.session.map(|session| session.choices.clone()).unwrap_or_default();
    let (mut choices, limit) = match probe.ready_session() {
        Some(_) => (recorded, RECENT),
        None => {
            let added = description.options.values(args, &["--add-dir"]);
            // A launch also passes those that were added just before the end, and never recorded.
            let before = probe.session.filter(|_| !added.is_empty());
            let mut directories =
                before.map(|session| last(&home, session).directories).unwrap_or_default();
            directories.retain(|path| added.contains(path));
            let model = description.options.value(args, &["--model"]);
            (Choices { model, model_chosen_at: None, directories, ..recorded }, FAR)
        }
    };
    // A `/clear` keeps the choices, and may have come before the conversation that it left was read.
    let on_record = probe.ready_session().and_then(|session| session.conversation.id());
    if on_record.is_none_or(|id| transcript.file_stem().is_some_and(|stem| stem != &**id)) {
        for path in &cleared_before(&home, transcript, started) {
            apply_commands(&mut choices, &home, path, started..=Timestamp::MAX, FAR);
        }
    }
    apply_commands(&mut choices, &home, transcript, started..=Timestamp::MAX, limit);
    if choices.model.is_none() && choices.default_model.is_none() {
        let (default, changed) = settings::model(&home, &probe.cwd());
        // A resume takes the model of the last answer, and `/model` anywhere changes the default.
        let is_default = changed < started && !probe.has_option(arguments::OPENS);
        choices.default_model =
            is_default.then_some(default).or_else(|| transcript::last_model(transcript));
    }
    choices
}

/// The choices on record, with those that its last moments added in any of its conversations.
pub fn last(home: &Path, session: &Session) -> Choices {
    let mut choices = session.choices.clone();
    let since =
        session.run.as_ref().map_or(session.launch.at, |run| run.started.max(session.launch.at));
    let known = transcript::written_since(home, session, since);
    let unseen = known.first().map(|(first, _)| cleared_before(home, first, since));
    let unseen = unseen.into_iter().flatten().map(|path| (path, since..=Timestamp::MAX));
    for (path, times) in unseen.chain(known) {
        apply_commands(&mut choices, home, &path, times, FAR);
    }
    choices
}

/// The transcripts from which one `/clear` after another has led to this one, oldest first.
fn cleared_before(home: &Path, transcript: &Path, since: Timestamp) -> Vec<PathBuf> {
    let before = |path: &PathBuf| history::cleared_from(home, path, since);
    let all = std::iter::successors(before(&transcript.into()), before);
    let mut all: Vec<_> = all.take(history::MOST_CLEARS).collect();
    all.reverse();
    all
}

/// The model that a launch has to ask for, if it would not take the session's by itself.
pub fn model_to_pass(claude: &dyn Agent, session: &Session, choices: &Choices) -> Option<String> {
    let (launch, Choices { model, default_model, .. }) = (&session.launch, choices);
    if model.is_some()
        || launch.env.contains_key("ANTHROPIC_MODEL")
        || claude.description().options.has(&launch.args, &["--model"])
    {
        return model.clone();
    }
    let home = claude.home_of(session);
    let resumes_by_itself = |model: &String| {
        let path =
            session.conversation.get().map(|known| transcript::locate(&home, &session.cwd, known));
        model.starts_with("claude-")
            && path.and_then(|path| transcript::last_model(&path)).as_ref() == Some(model)
    };
    let default = settings::model(&home, session.cwd.path()).0;
    default_model.clone().filter(|model| *model != default && !resumes_by_itself(model))
}

/// Applies what `/model`, `/add-dir` and `/permissions` have done in those times.
fn apply_commands(
    choices: &mut Choices,
    home: &Path,
    transcript: &Path,
    times: RangeInclusive<Timestamp>,
    limit: u64,
) {
    let is_command = |bytes: &Vec<u8>| {
        jsonl::mentions(bytes, OUTPUT) || jsonl::mentions(bytes, "<command-args>")
    };
    let lines: Vec<_> = jsonl::lines_backwards(transcript, limit).filter(is_command).collect();
    let mut argument = String::new();
    for line in lines.iter().rev().filter_map(|bytes| jsonl::parse::<Value>(bytes)) {
        let at = jsonl::time(&line).filter(|at| times.contains(at) && line["isSidechain"] != true);
        let Some(at) = at else { continue };
        let text =
            line["message"]["content"].as_str().or(line["content"].as_str()).unwrap_or_default();
        if text.starts_with("<command-") {
            let given = between(text, "<command-args>", "</command-args>");
            argument = given.unwrap_or_default().trim().into();
        }
        let Some(output) = text.strip_prefix(OUTPUT) else { continue };
        let output = output.replace('`', "").replace("\x1b[1m", "").replace("\x1b[22m", "");
        for row in output.trim_end_matches("</local-command-stdout>").lines() {
            if let Some(shown) = row.strip_prefix("Set model to ")
                && (choices.model.is_none() || choices.model_chosen_at < Some(at))
            {
                choices.model_chosen_at = Some(at);
                choices.model = Some(picked(&argument, shown, home, at));
            }
            let added = between(row, "Added ", " as a working directory")
                .or_else(|| between(row, "Added directory ", " to workspace"));
            let added = added.map(OsText::from).filter(|path| !choices.directories.contains(path));
            choices.directories.extend(added);
            let is_removed = |path: &OsText| row.starts_with(&format!("Removed directory {path} "));
            choices.directories.retain(|path| !is_removed(path));
        }
    }
}

/// The value for `--model` that a `/model` has chosen. Its menu leaves only the name that it shows.
fn picked(argument: &str, shown: &str, home: &Path, at: Timestamp) -> String {
    let (saved, changed) = settings::model(home, Path::new("/"));
    let family = shown.split(' ').next().unwrap_or_default().to_lowercase();
    let changed_then = changed.duration_since(at).abs() < SignedDuration::from_secs(5);
    match argument {
        "" if shown.contains("(default)") => "default".into(),
        "" if shown.contains("saved") && changed_then => saved,
        "" if shown.contains("plan mode") => "opusplan".into(),
        "" if shown.contains("1M") => format!("{family}[1m]"),
        "" => family,
        typed => typed.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_from_the_menu_keeps_its_full_name_when_the_default_changes() {
        let home = tempfile::tempdir().unwrap();
        let (transcript, mut choices) = (home.path().join("a.jsonl"), Choices::default());
        let content = format!("{OUTPUT}Set model to Opus 4.1 and saved as your default");
        let line = serde_json::json!({"timestamp": Timestamp::now(), "content": content});
        std::fs::write(&transcript, format!("{line}\n")).unwrap();
        for default in ["claude-opus-4-1", "haiku"] {
            let settings = serde_json::json!({"model": default}).to_string();
            std::fs::write(home.path().join("settings.json"), settings).unwrap();
            let always = Timestamp::MIN..=Timestamp::MAX;
            apply_commands(&mut choices, home.path(), &transcript, always, FAR);
            assert_eq!(choices.model.as_deref(), Some("claude-opus-4-1"));
        }
    }
}
