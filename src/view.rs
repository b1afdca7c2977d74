//! A session as every front end shows it.

use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use crate::context::Context;
use crate::model::{
    Activity, AgentId, ConversationId, LiveAgent, PaneId, Session, SessionId, State, names,
};
use crate::scan;
use crate::snapshot::{self, Snapshot};

/// The names of the fields are JSON keys that scripts rely on.
#[derive(Clone, Debug, Serialize)]
pub struct SessionView {
    pub id: SessionId,
    pub name: String,
    /// What to type to mean this session and no other.
    pub label: String,
    pub cwd: String,
    pub agent: AgentId,
    pub conversation: Option<ConversationId>,
    pub previous_conversations: Vec<ConversationId>,
    pub candidates: Vec<ConversationId>,
    pub state: State,
    pub reason: Option<String>,
    pub activity: Option<Activity>,
    pub title: Option<String>,
    pub mid_turn: bool,
    pub linked: bool,
    pub pid: Option<u32>,
    pub version: Option<String>,
    pub outdated: bool,
    pub tmux_socket: String,
    pub pane: Option<PaneId>,
    pub created: Timestamp,
    pub last_used: Timestamp,
    /// When it entered its state.
    pub since: Timestamp,
    /// It is running, has had a link, and has none now.
    pub link_lost: bool,
    pub on_this_machine: bool,
}

impl SessionView {
    /// `live` is its agent, if a scan has just seen that.
    pub fn new(session: &Session, live: Option<&LiveAgent>) -> Self {
        let (run, doubt) = (session.live_run(), session.conversation.doubt());
        let linked =
            live.map_or(run.is_some_and(|run| run.was_linked), |live| live.report.is_linked());
        let in_doubt = doubt
            .map(|doubt| format!("its conversation is not known: {}; {}", doubt.why, doubt.remedy));
        Self {
            id: session.id.clone(),
            name: session.name.clone(),
            label: session.name.clone(),
            cwd: session.cwd.to_string(),
            agent: session.agent.clone(),
            conversation: session.conversation.id().cloned(),
            previous_conversations: session
                .previous_conversations
                .iter()
                .map(|c| c.id.clone())
                .collect(),
            candidates: doubt.map(|doubt| doubt.candidates.clone()).unwrap_or_default(),
            state: session.state(),
            reason: session.status().reason().or(in_doubt),
            activity: live.and_then(|live| live.report.activity),
            title: session.title.clone(),
            mid_turn: session.mid_turn,
            linked,
            pid: run.map(|run| run.process.pid),
            version: session.run().and_then(|run| run.version.clone()),
            outdated: false,
            tmux_socket: session.place.socket.to_string(),
            pane: run.map(|run| run.pane.clone()),
            created: session.created,
            last_used: session.last_used,
            since: session.since(),
            link_lost: session.state() == State::Running && session.had_link && !linked,
            on_this_machine: true,
        }
    }

    /// What the agent is doing, and what else stands out.
    pub fn doing(&self) -> String {
        let mut remarks = Vec::new();
        if self.state == State::Running {
            remarks.extend(self.activity.map(|activity| activity.to_string()));
        }
        for (applies, remark) in [
            (self.linked, "linked"),
            (self.link_lost, "not linked"),
            (self.outdated, "old version"),
        ] {
            if applies {
                remarks.push(remark.into());
            }
        }
        remarks.join(", ")
    }
}

/// Returns the recorded sessions as they are now, and how many agents have no record yet.
pub fn current(context: &Context) -> Result<(Snapshot, usize)> {
    let records = context.store.read()?;
    let recorded: HashSet<_> = records.sessions.iter().map(|session| session.id.clone()).collect();
    let mut now = snapshot::preview_from(context, records)?;
    let unrecorded = now.records.sessions.extract_if(.., |s| !recorded.contains(&s.id)).count();
    Ok((now, unrecorded))
}

/// Returns the sessions of a snapshot, by name.
pub fn list(context: &Context, snapshot: &Snapshot, closed_too: bool) -> Vec<SessionView> {
    let mut labels = names::labels(&snapshot.records);
    let outdated = scan::outdated(snapshot.records.on(&context.machine));
    let mut views = Vec::new();
    for session in snapshot.records.sessions.iter().filter(|s| closed_too || !s.is_closed()) {
        let mut view = SessionView::new(session, snapshot.scan.live_agent(session));
        view.label = labels.remove(&session.id).unwrap_or_default();
        view.outdated = outdated.contains(&session.id);
        if session.machine != context.machine {
            (view.on_this_machine, view.reason) = (false, Some("it is on another machine".into()));
        }
        views.push(view);
    }
    views.sort_by(|a, b| (&a.name, a.created).cmp(&(&b.name, b.created)));
    views
}
