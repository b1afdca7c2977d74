//! A session as every front end shows it.

use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use crate::agents;
use crate::context::Context;
use crate::format::clock_time;
use crate::model::{
    Activity, AgentId, ConversationId, Difference, Link, LiveAgent, PaneId, Problem, ProblemKind,
    Session, SessionId, State, Status, UsageLimit, names, shell,
};
use crate::scan::{self, Scan};
use crate::snapshot::{self, Snapshot};

/// How much attention a session needs. Lists are in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Group {
    NeedsYou,
    Working,
    Idle,
    /// Parked, closed, or on another machine.
    Parked,
}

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
    /// When it began what it is doing now, or entered its state if it is not running.
    pub since: Timestamp,
    /// It is running, has had a link, and has none now though nobody turned that off.
    pub link_lost: bool,
    pub on_this_machine: bool,
    pub group: Group,
    /// Its Remote Control address.
    pub link: Option<String>,
    /// What it is asking.
    pub question: Option<String>,
    /// Why it needs a person, other than for a question.
    pub problem: Option<Problem>,
    /// What its agent and all below that have in RAM.
    pub memory_bytes: Option<u64>,
    /// Its last turn was refused for a usage limit.
    pub limited: bool,
    pub limited_until: Option<Timestamp>,
    /// How its latest launch left it other than it was.
    pub differences: Vec<Difference>,
}

impl SessionView {
    /// `live` is its agent, if a scan has just seen that.
    pub fn new(session: &Session, live: Option<&LiveAgent>) -> Self {
        Self::labelled(session, live, session.label())
    }

    fn labelled(session: &Session, live: Option<&LiveAgent>, label: String) -> Self {
        let (run, doubt) = (session.live_run(), session.conversation.doubt());
        let linked =
            live.map_or(run.is_some_and(|run| run.was_linked), |live| live.report.is_linked());
        let in_doubt = doubt
            .map(|doubt| format!("its conversation is not known: {}; {}", doubt.why, doubt.remedy));
        let activity = live.and_then(|live| live.report.activity);
        let limit = live.and_then(|live| live.report.limit);
        let problem = problem(session, live, &label);
        let is_running = session.state() == State::Running;
        let group = match activity {
            _ if matches!(session.state(), State::Parked | State::Closed) => Group::Parked,
            Some(Activity::Asking) => Group::NeedsYou,
            _ if problem.is_some() => Group::NeedsYou,
            Some(Activity::Busy | Activity::Background) => Group::Working,
            _ => Group::Idle,
        };
        Self {
            id: session.id.clone(),
            name: session.name.clone(),
            label,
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
            activity,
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
            since: if is_running { session.last_used } else { session.since() },
            link_lost: live.is_some_and(|live| has_lost_link(session, live)),
            on_this_machine: true,
            group,
            link: live.and_then(|live| live.report.link.address()).map(Into::into),
            question: None,
            problem,
            memory_bytes: None,
            differences: session.differences.clone(),
            limited: limit.is_some(),
            limited_until: limit.and_then(|limit| limit.until),
        }
    }

    /// What a running session is doing, or else its state.
    pub fn state_word(&self) -> &'static str {
        match self.activity.filter(|_| self.state == State::Running) {
            None => self.state.word(),
            Some(Activity::Asking) => "asking",
            Some(Activity::Busy) => "busy",
            Some(_) if self.limited => "limit",
            Some(Activity::Background) => "job",
            Some(Activity::Dialog) => "menu",
            Some(Activity::Idle) => "idle",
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

/// Whether a running session has had a link and has none now, though nobody turned it off.
pub fn has_lost_link(session: &Session, live: &LiveAgent) -> bool {
    session.state() == State::Running && session.had_link && live.report.link == Link::None
}

/// Says that a usage limit was hit, and until when.
pub fn describe_limit(limit: UsageLimit) -> String {
    match limit.until {
        Some(until) if until > Timestamp::now() => {
            format!("it is at a usage limit until {}", clock_time(until))
        }
        Some(until) => format!("it stopped at a usage limit, which reset {}", clock_time(until)),
        None => "it is at a usage limit".into(),
    }
}

/// The problem of an agent whose files or screen have changed their form.
pub fn drift_problem(session: &Session, label: &str, drift: &str) -> Problem {
    let trial = shell::line(["okaeri", "agents", &session.agent, "--try", label]);
    Problem::new(
        ProblemKind::Drift,
        format!("{} no longer looks as okaeri expects: {drift}", session.agent),
        format!("see what matches with {trial}; upgrade okaeri, or adjust the description"),
    )
}

/// Why a session needs a person, other than for a question.
fn problem(session: &Session, live: Option<&LiveAgent>, label: &str) -> Option<Problem> {
    let command = |verb| shell::okaeri(verb, label, &[]);
    match session.status() {
        Status::Running { .. } => {}
        Status::Blocked { reason, .. } => {
            return Some(Problem::new(ProblemKind::Blocked, reason, command("attach")));
        }
        Status::Waiting { reason, .. } => {
            return Some(Problem::new(ProblemKind::Launch, reason, command("restore")));
        }
        Status::Failed { problem } if problem.fix.is_empty() => {
            let fix = format!("fix the cause, then {}", command("restore"));
            return Some(Problem { fix, ..problem.clone() });
        }
        Status::Failed { problem } => return Some(problem.clone()),
        Status::Parked { .. } | Status::Closed { .. } => return None,
    }
    if let Some(doubt) = session.conversation.doubt() {
        let what = format!("its conversation is not known: {}", doubt.why);
        return Some(Problem::new(ProblemKind::Doubt, what, &doubt.remedy));
    }
    let live = live?;
    if let Some(drift) = &live.report.drift {
        Some(drift_problem(session, label, drift))
    } else if live.report.logged_out {
        let fix = &agents::named(&session.agent).ok()?.description().login_fix;
        Some(Problem::new(ProblemKind::Login, "it is not logged in", fix))
    } else if let Some(limit) = live.report.limit {
        Some(Problem::new(ProblemKind::Limit, describe_limit(limit), ""))
    } else if has_lost_link(session, live) {
        let fix = shell::okaeri("restart", label, &["--when-idle"]);
        Some(Problem::new(ProblemKind::Link, "it is not linked to Remote Control any more", fix))
    } else {
        None
    }
}

/// What a session's agent, its worker and all below them have in RAM.
pub fn memory_bytes(scan: &Scan, session: &Session) -> Option<u64> {
    let mut processes = Vec::new();
    for id in session.live_run()?.processes() {
        if let Some(process) = scan.processes.identified(&id) {
            processes.push(process);
            processes.extend(scan.processes.descendants(process));
        }
    }
    // A worker may also be a descendant.
    processes.sort_by_key(|process| process.pid);
    processes.dedup_by_key(|process| process.pid);
    processes.iter().filter_map(|process| process.resident_bytes()).reduce(u64::saturating_add)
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
        let (scan, label) = (&snapshot.scan, labels.remove(&session.id).unwrap_or_default());
        let mut view = SessionView::labelled(session, scan.live_agent(session), label);
        view.memory_bytes = memory_bytes(scan, session);
        if view.activity == Some(Activity::Asking) {
            view.question = scan.details(session).and_then(|details| details.question);
        }
        view.outdated = outdated.contains(&session.id);
        if session.machine != context.machine {
            (view.on_this_machine, view.reason) = (false, Some("it is on another machine".into()));
            (view.group, view.problem) = (Group::Parked, None);
        }
        views.push(view);
    }
    views.sort_by(|a, b| (&a.name, a.created).cmp(&(&b.name, b.created)));
    views
}
