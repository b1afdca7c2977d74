//! What a person is asked before an action, judged at that moment.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::entry::Action;
use crate::context::Context;
use crate::format::key;
use crate::model::{ProblemKind, SessionId};
use crate::ops::pending::{self, Loss};
use crate::ops::trust;
use crate::remote::ssh::GREETING_LIMIT;
use crate::remote::wire::Call;
use crate::sync::snapshot;
use crate::ui::hosts;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    /// The agent's own dialog, or a draft, to be shown letter for letter.
    pub dialog: Option<String>,
    /// Stands for what is agreed to. An action with it goes ahead only while that is the same.
    pub key: String,
}

/// Nothing if the action would lose nothing.
pub fn before(action: Action, id: &SessionId) -> Result<Option<Question>> {
    if matches!(action, Action::Wake | Action::Restore | Action::Continue) {
        return Ok(None);
    }
    let context = Context::open()?;
    if let Some((host, id)) = hosts::split(&context.config, id) {
        return hosts::call(host, Call::Ask, &(action, id), GREETING_LIMIT);
    }
    let now = snapshot::preview(&context)?;
    let session = now.records.require(id)?;
    if action == Action::Dismiss {
        let drafts = session.open_notices().filter(|notice| notice.kind == ProblemKind::Draft);
        let drafts = Vec::from_iter(drafts.map(|draft| &*draft.detail)).join("\n\n");
        return Ok((!drafts.trim().is_empty()).then(|| Question {
            text: "This erases the only copy of a half-typed prompt:".into(),
            key: key(&drafts),
            dialog: Some(drafts),
        }));
    }
    if action == Action::Trust {
        let dialog = trust::dialog(session, &now.scan)?.text;
        let text = "This answers yes to:".into();
        return Ok(Some(Question { text, key: key(&dialog), dialog: Some(dialog) }));
    }
    let losses = pending::losses(session, &now.scan);
    let (list, mut sentences) = (pending::list(&losses), Vec::new());
    if !losses.is_empty() {
        sentences.push(format!("This would end {list}."));
    }
    if action == Action::Stop {
        sentences.push("It can be restored for 30 days.".into());
    } else if losses.contains(&Loss::Draft) {
        sentences.push("okaeri types the prompt back if it can read all of it.".into());
    }
    let text = sentences.join(" ");
    Ok((!text.is_empty()).then(|| Question { text, dialog: None, key: key(&list) }))
}
