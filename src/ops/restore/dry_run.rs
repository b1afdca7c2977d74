//! Says what a restore would do.

use std::cmp::Reverse;

use anyhow::Result;
use serde::Serialize;

use super::selection::{self, Selection};
use crate::context::Context;
use crate::environment::{self, Shells};
use crate::model::Session;
use crate::model::plan::{LaunchFacts, Plan};
use crate::sync::snapshot;
use crate::{launch, scan};

/// What a restore would do with one session.
pub struct Step {
    pub session: Session,
    pub action: Action,
    pub reason: Option<String>,
    pub command: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    Resume,
    Start,
    Skip,
    Refuse,
}

pub fn dry_run(context: &Context, selection: &Selection) -> Result<Vec<Step>> {
    let selection = &selection.with_whole_conversation_id(context)?;
    let mut now = snapshot::preview(context)?;
    let ids = selection::select(context, selection, &mut now.records, &now.scan, &mut Vec::new())?;
    let mut sessions: Vec<_> = ids.iter().filter_map(|id| now.records.get(id)).cloned().collect();
    sessions.sort_by_key(|session| (session.is_closed(), Reverse(session.last_used)));
    let shells = Shells::new(context);
    environment::ask_directories(sessions.iter().filter(|session| !session.is_live()), &shells);
    let mut open = scan::open_conversations(&now.records, &now.scan);

    let mut steps = Vec::new();
    for mut session in sessions {
        if let Some(id) = selection.conversation.as_ref().filter(|id| !session.conversation.is(id))
        {
            session = session.without_run();
            session.go_back_to(id);
        }
        if session.is_live() {
            let (action, reason) = match launch::runs_elsewhere(context, &session) {
                Some(problem) => (Action::Refuse, problem.to_string()),
                None => (Action::Skip, "it is running".into()),
            };
            steps.push(Step { session, action, reason: Some(reason), command: None });
            continue;
        }
        let id = session.conversation.id().cloned();
        let open_in = id.as_ref().and_then(|id| open.get(id)).cloned();
        let facts = LaunchFacts { open_in, anyway: selection.anyway, ..LaunchFacts::default() };
        let prepared = launch::prepare(context, &session, &shells, facts);
        session.differences = prepared.differences().to_vec();
        let (action, reason) = match prepared.plan {
            Plan::Skip(place) => {
                (Action::Skip, Some(format!("its conversation is open in {place}")))
            }
            Plan::Refuse(problem) => (Action::Refuse, Some(problem.to_string())),
            Plan::Resume { repair, .. } => (Action::Resume, repair),
            Plan::StartNew => (Action::Start, None),
            Plan::StartWithout(problem) => (Action::Start, Some(problem.to_string())),
        };
        let mut command = None;
        if matches!(action, Action::Resume | Action::Start) {
            open.extend(id.map(|id| (id, session.label())));
            command = launch::resume_line(&session);
        }
        steps.push(Step { session, action, reason, command });
    }
    Ok(steps)
}
