//! A session as every front end shows it.

use std::collections::HashSet;

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::model::lifecycle::windows::FOLD_AFTER;
use crate::model::lifecycle::{Step, next_step};
use crate::model::{
    Activity, AgentId, ConversationId, Difference, LiveAgent, Notice, Outside, PaneId, Problem,
    ProblemKind, Session, SessionId, State, names,
};
use crate::scan;
use crate::sync::snapshot::{self, Snapshot};

/// How much attention a session needs. Lists are in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Group {
    NeedsYou,
    Working,
    Idle,
    /// Parked, closed, on another machine, or down with its notice dismissed.
    Parked,
}

/// The names of the fields are JSON keys that scripts rely on.
#[derive(Clone, Debug, Serialize, Deserialize)]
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
    /// What its owner has not dealt with yet.
    pub notices: Vec<NoticeView>,
    /// It is not running, and is being started.
    pub restoring: bool,
    /// `okaeri continue` would prompt it.
    pub unfinished: bool,
    /// Its agent runs, or last ran, on another terminal or in the background.
    pub outside_tmux: bool,
    pub background: bool,
    /// It was parked when its terminal went, and is not among the latest of those.
    pub folded: bool,
    /// The host that it is on, if that is not this machine.
    pub host: Option<String>,
    /// Its host does not answer, and this is how it was last seen.
    pub stale: bool,
    /// It is no session, but stands in a list for a host that does not answer.
    #[serde(skip)]
    pub is_host: bool,
    pub waits_for_trust: bool,
    /// The conversation that it came back without, if that can be tried again.
    pub lost_conversation: Option<ConversationId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NoticeView {
    #[serde(flatten)]
    pub problem: Problem,
    pub since: Timestamp,
}

impl SessionView {
    /// `live` is its agent, if a scan has just seen that.
    pub fn new(session: &Session, live: Option<&LiveAgent>) -> Self {
        Self::labelled(session, live, session.label())
    }

    pub fn labelled(session: &Session, live: Option<&LiveAgent>, label: String) -> Self {
        let (run, doubt) = (session.live_run(), session.conversation.doubt());
        let linked =
            live.map_or(run.is_some_and(|run| run.was_linked), |live| live.report.is_linked());

        let activity = live.and_then(|live| live.report.activity);
        let limit = live.and_then(|live| live.report.limit);
        let shown = |notice: &Notice| NoticeView {
            problem: Problem::new(notice.kind, notice.text(), notice.remedy(&label)),
            since: notice.since,
        };
        let notices: Vec<_> = session.open_notices().map(shown).collect();
        let mut problems = notices.iter().map(|notice| &notice.problem);
        let problem = problems.find(|problem| problem.kind != ProblemKind::Asking).cloned();
        let previous = session.previous_conversations.iter();
        let is_running = session.state() == State::Running;
        let group = match activity {
            _ if problem.as_ref().is_some_and(|problem| problem.kind == ProblemKind::Move) => {
                Group::NeedsYou
            }
            _ if matches!(session.state(), State::Parked | State::Closed) => Group::Parked,
            Some(Activity::Asking) => Group::NeedsYou,
            _ if !notices.is_empty() => Group::NeedsYou,
            _ if session.is_down() => Group::Parked,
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
            previous_conversations: previous.map(|earlier| earlier.id.clone()).collect(),
            candidates: doubt.map(|doubt| doubt.candidates.clone()).unwrap_or_default(),
            state: session.state(),
            reason: session.reason().or(doubt.map(ToString::to_string)),
            activity,
            title: session.title.clone(),
            mid_turn: session.mid_turn,
            linked,
            pid: run.map(|run| run.process.pid),
            version: session.run.as_ref().and_then(|run| run.version.clone()),
            outdated: false,
            tmux_socket: session.place.socket.to_string(),
            pane: run.filter(|run| run.outside.is_none()).map(|run| run.pane.clone()),
            outside_tmux: session.outside().is_some(),
            background: session.outside() == Some(&Outside::Background),
            folded: false,
            host: None,
            stale: false,
            is_host: false,
            created: session.created,
            last_used: session.last_used,
            since: if is_running { session.last_used } else { session.since() },
            link_lost: session.notices.iter().any(|notice| notice.kind == ProblemKind::Link),
            on_this_machine: true,
            group,
            link: live.and_then(|live| live.report.link.address()).map(Into::into),
            question: None,
            problem,
            notices,
            restoring: false,
            waits_for_trust: session.waits_for_trust(),
            lost_conversation: session.open_notices().find_map(Notice::conversation_to_restore),
            unfinished: session.open_notices().any(Notice::is_unfinished_work),
            memory_bytes: None,
            differences: session.differences.clone(),
            limited: limit.is_some(),
            limited_until: limit.and_then(|limit| limit.until),
        }
    }

    /// Whether what it says is from the machine that the session is on, and is up to date.
    pub fn is_current(&self) -> bool {
        self.on_this_machine || self.host.is_some() && !self.stale && !self.is_host
    }

    pub fn has_notice(&self, kind: ProblemKind) -> bool {
        self.notices.iter().any(|notice| notice.problem.kind == kind)
    }

    /// What a running session is doing, or else its state.
    pub fn state_word(&self) -> &'static str {
        match self.activity.filter(|_| self.state == State::Running) {
            _ if self.is_host && self.problem.is_none() => "connecting",
            _ if self.is_host => "no answer",
            _ if self.stale => "stale",
            None if self.restoring => "restoring",
            Some(_) if self.has_notice(ProblemKind::Suspended) => "suspended",
            Some(Activity::Idle) if self.has_notice(ProblemKind::ApiError) => "error",
            Some(Activity::Idle) if !self.limited && self.unfinished => "cut off",
            None => self.state.word(),
            Some(Activity::Asking) => "asking",
            Some(Activity::Busy) => "busy",
            Some(_) if self.limited => "limit",
            Some(Activity::Background) => "job",
            Some(Activity::Dialog) => "menu",
            Some(Activity::Idle) => "idle",
        }
    }

    /// Where its agent runs now, if not in tmux.
    pub fn place(&self) -> Option<&'static str> {
        let words = if self.background { "in the background" } else { "outside tmux" };
        (self.outside_tmux && self.pid.is_some()).then_some(words)
    }

    /// What the agent is doing, and what else stands out.
    pub fn doing(&self) -> String {
        let activity = self.activity.filter(|_| self.state == State::Running);
        let activity = activity.map(|activity| activity.to_string());
        let remarks = [
            activity.as_deref(),
            self.place(),
            self.linked.then_some("linked"),
            self.link_lost.then_some("not linked"),
            self.outdated.then_some("old version"),
        ];
        remarks.into_iter().flatten().join(", ")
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

/// What to say of the agents that have no record, unless a watcher is about to make them one.
pub fn not_kept(context: &Context, unrecorded: usize) -> Option<String> {
    let fix = "`okaeri install` or `okaeri snapshot` adopts them";
    (unrecorded > 0 && !context.has_watcher())
        .then(|| format!("not kept yet: {}; {fix}", crate::format::count(unrecorded, "agent")))
}

/// The sessions that were parked when their terminals went, except the latest few.
pub fn folded(snapshot: &Snapshot) -> HashSet<&SessionId> {
    const SHOWN: usize = 10;
    let parked = snapshot.records.sessions.iter().filter(|s| s.is_parked_from_outside());
    let ranked = parked.sorted_by_key(|s| std::cmp::Reverse((s.since(), s.last_used))).enumerate();
    let is_recent =
        |session: &Session| snapshot.scan.observation.clock.age_of(session.since()) < FOLD_AFTER;
    let older = ranked.filter(|(rank, session)| *rank >= SHOWN || !is_recent(session));
    older.map(|(_, session)| &session.id).collect()
}

/// Returns the sessions of a snapshot, by name. Those that are closed or folded only with `all`.
pub fn list(context: &Context, snapshot: &Snapshot, all: bool) -> Vec<SessionView> {
    let mut labels = names::labels(&snapshot.records);
    let outdated = scan::outdated(snapshot.records.on(&context.machine));
    let (mut views, policy) = (Vec::new(), context.config.policy());
    let folded = folded(snapshot);
    let is_listed =
        |session: &&Session| all || !session.is_closed() && !folded.contains(&session.id);
    for session in snapshot.records.sessions.iter().filter(is_listed) {
        let (scan, label) = (&snapshot.scan, labels.remove(&session.id).unwrap_or_default());
        let mut view = SessionView::labelled(session, scan.live_agent(session), label);
        view.memory_bytes = scan.memory_bytes(session);
        if session.is_down()
            && matches!(next_step(session, &scan.observation, &policy), Step::Start { .. })
        {
            (view.restoring, view.group) = (true, Group::Working);
        }
        if view.activity == Some(Activity::Asking) {
            view.question = scan.details(session).and_then(|details| details.question);
        }
        view.outdated = outdated.contains(&session.id) && !view.outside_tmux;
        view.folded = folded.contains(&session.id);
        if session.machine != context.machine {
            (view.on_this_machine, view.reason) = (false, Some("it is on another machine".into()));
            (view.group, view.problem, view.notices) = (Group::Parked, None, Vec::new());
        }
        views.push(view);
    }
    views.sort_by(|a, b| (&a.name, a.created).cmp(&(&b.name, b.created)));
    views
}
