//! Finds the new sessions that could not come back by themselves.

use anyhow::Result;

use crate::context::Context;
use crate::environment::{self, Shells};
use crate::launch;
use crate::model::plan::Plan;
use crate::model::{EventKind, Notice, ProblemKind, Session};
use crate::sync::examine;

/// Examines the sessions that are due, and gives a notice to each that a boot would refuse.
pub fn examine(context: &Context) -> Result<()> {
    let (shells, mut records) = (Shells::at_boot(context), context.store.read()?);
    examine::trace_new_sessions(context, &mut records, &shells)?;
    let is_new = |session: &Session| examine::is_due(context, session) && !session.launch.examined;
    records.sessions.retain(is_new);
    environment::ask_directories(&records.sessions, &shells);
    let foresee = |session| launch::foresee(context, session, &shells).plan;
    let plans: Vec<_> = records.sessions.iter().map(foresee).collect();

    let mut edit = context.store.edit()?;
    let mut events = Vec::new();
    for (session, plan) in records.sessions.into_iter().zip(plans) {
        let stored = edit.records.get_mut(&session.id);
        let Some(stored) = stored.filter(|stored| stored.launch == session.launch) else {
            continue;
        };
        stored.launch.examined = true;
        let is_warning = |notice: &Notice| notice.kind == ProblemKind::AtRisk;
        let Plan::Refuse(problem) = plan else {
            stored.notices.retain(|notice| !is_warning(notice));
            continue;
        };
        if !context.config.parks(&session) && !stored.notices.iter().any(is_warning) {
            let now = jiff::Timestamp::now();
            events.push(session.event(EventKind::AtRisk, problem.to_string(), now));
            let what = format!("it would not come back after a reboot: {problem}");
            log::warn!("{}: {what}", session.label());
            let notice = Notice::new(ProblemKind::AtRisk, what, Notice::DISMISS);
            stored.notices.push(notice.happened(now));
        }
    }
    edit.commit(&events)
}
