use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;

use super::completions;
use super::exit_code::ExitCode;
use super::output::FAINT;
use super::session_list::{self, ViewWith};
use super::table::{self, Cell};
use crate::context::Context;
use crate::format::{local_time, size};
use crate::model::{Choices, Session, names, shell};
use crate::ui::view::{self, SessionView};
use crate::{copies, environment, launch};

#[derive(clap::Args)]
pub struct Args {
    /// The session, by name or as NAME@ID
    #[arg(add = completions::sessions())]
    pub name: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (snapshot, _) = view::current(context)?;
    let named = names::find(&snapshot.records, &args.name)?;
    let views = view::list(context, &snapshot, true).into_iter();
    let rows =
        views.filter_map(|view| Some((*named.iter().find(|session| session.id == view.id)?, view)));
    if args.json {
        let detailed = |(session, view)| {
            let (bytes, command) =
                (copies::vault_size(context, session), launch::resume_line(session));
            let Choices { model, directories, .. } = &session.choices;
            let more = json!({
                "vault_bytes": bytes,
                "command": command,
                "model": model,
                "added_directories": directories,
                "variables": origins(session, context),
            });
            ViewWith { view, more }
        };
        session_list::print_json(&rows.map(detailed).collect::<Vec<_>>());
        return Ok(ExitCode::Success);
    }
    let mut lines = Vec::new();
    for (session, row) in rows {
        lines.extend((!lines.is_empty()).then(Vec::new));
        let facts = facts(session, &row, context).into_iter().filter(|(_, text)| !text.is_empty());
        lines.extend(facts.map(|(label, text)| vec![Cell::new(label, FAINT), Cell::plain(text)]));
    }
    table::print(&lines);
    Ok(ExitCode::Success)
}

fn facts(session: &Session, row: &SessionView, context: &Context) -> Vec<(&'static str, String)> {
    let Session { launch, place, .. } = session;
    let earlier = session.previous_conversations.iter().rev().map(|conversation| {
        let how = if conversation.displaced { " (displaced by a fresh start)" } else { "" };
        ("earlier", format!("{}{how}", conversation.id))
    });
    let version = session.run.as_ref().and_then(|run| run.version.as_deref()).unwrap_or_default();
    let sandbox =
        if launch.sandbox.is_some() { "it comes back inside it, or not at all" } else { "" };
    let limit = row.limited_until.map(|at| format!("until {}", local_time(at)));
    let tmux = match session.outside() {
        Some(outside) => format!("none: it was started {}", outside.words()),
        None => format!("window {}, pane {}, on {}", place.window, place.pane, place.socket),
    };
    let mode = match launch::mode_for_unknown(session) {
        Some(_) => "not known, since its screen cannot be read",
        None => session.mode.as_deref().unwrap_or_default(),
    };
    let not_recorded = "what was allowed for one run only, which the agent asks for again";
    let mut facts = vec![
        ("name", row.label.clone()),
        ("id", session.id.to_string()),
        ("state", format!("{} since {}", session.state().word(), local_time(session.since()))),
        ("reason", row.reason.clone().unwrap_or_default()),
        ("doing", row.doing()),
        ("asking", row.question.clone().unwrap_or_default()),
        ("limit", limit.unwrap_or_default()),
        ("link", row.link.clone().unwrap_or_default()),
        ("memory", row.memory_bytes.map(size).unwrap_or_default()),
        ("title", session.title.clone().unwrap_or_default()),
        ("agent", format!("{} {version}", session.agent)),
        ("directory", session.cwd.to_string()),
        ("conversation", row.conversation.as_deref().unwrap_or("none").into()),
        ("candidates", row.candidates.iter().join(", ")),
    ];
    facts.extend(earlier);
    facts.extend(row.notices.iter().map(|notice| ("notice", notice.problem.to_string())));
    facts.extend(session.differences.iter().map(|found| ("differs", found.problem.to_string())));
    facts.extend([
        ("vault", size(copies::vault_size(context, session))),
        ("last used", local_time(session.last_used)),
        ("tmux", tmux),
        ("pid", row.pid.map(|pid| pid.to_string()).unwrap_or_default()),
        ("mode", mode.into()),
        ("not recorded", not_recorded.into()),
        ("model", session.choices.model.clone().unwrap_or_default()),
        ("directories", shell::line(&session.choices.directories)),
        ("launchers", launch.launchers.iter().map(|launcher| &launcher.name).join(", ")),
        ("sandbox", sandbox.into()),
        ("credentials", launch.credentials.join(", ")),
        ("command", launch::resume_line(session).unwrap_or_default()),
    ]);
    let origins = origins(session, context);
    for (origin, meaning) in [
        ("shell", "follow your shell"),
        ("project", "follow the project's hook"),
        ("stored", "come back as they are"),
        ("private file", "come back from the private file"),
        ("unset", "stay unset"),
        ("not stored", "are not stored, and will be missing after a boot"),
    ] {
        let names =
            origins.iter().filter(|(_, own)| **own == origin).map(|(name, _)| *name).collect_vec();
        if !names.is_empty() {
            facts.push(("variables", format!("{meaning}: {}", names.join(" "))));
        }
    }
    facts
}

fn origins<'a>(session: &'a Session, context: &Context) -> BTreeMap<&'a str, &'static str> {
    let kept = context.store.kept_values().unwrap_or_default();
    environment::origins(&session.launch, |hash| kept.contains_key(hash))
}
