//! Launches many sessions, several at a time.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::mpsc;

use super::command::ResolvedCommand;
use super::facts::{Prepared, prepare};
use super::job::{Job, LaunchOptions, refuse};
use super::limiter::StartLimiter;
use super::other_starts::{others_are_starting, scan_again};
use super::panes::{OpenedPane, PaneAllocator};
use super::result_writer::{Progress, ResultWriter, SAVE_INTERVAL};
use super::{changes, unfinished};
use crate::context::Context;
use crate::host::{parallel, wait};
use crate::model::plan::{LaunchFacts, Plan};
use crate::model::{
    Failure, LaunchResult, Notice, OsText, Outcome, Problem, ProblemKind, Request, Session,
    SessionId, State, shell,
};
use crate::sync::claims::Claimed;
use crate::workspace::exec_pipe::ExecPipe;
use crate::{environment, host, scan};

struct Queued {
    session: Session,
    plan: Plan,
    command: ResolvedCommand,
    login: PathBuf,
    /// Whether its pane has been tried for along with others, and the pane if that was opened.
    opened: Option<Option<OpenedPane>>,
}

enum Message {
    Up(SessionId),
    Done(Box<LaunchResult>),
}

/// How many panes one run of tmux opens. It answers no starting agent meanwhile.
const OPENED_TOGETHER: usize = 32;

/// By socket: the server, or why it cannot be used.
type Servers<'a> = HashMap<OsText, Result<PaneAllocator<'a>, Problem>>;

/// What the jobs that are run together share.
struct Batch<'a> {
    context: &'a Context,
    options: &'a LaunchOptions,
    servers: &'a Servers<'a>,
}

/// Brings back those of the claimed sessions that are not running, the most recently used first.
pub fn launch_all(
    context: &Context,
    claimed: Claimed,
    options: &LaunchOptions,
    progress: Progress,
) -> Vec<LaunchResult> {
    let Claimed { snapshot, mut sessions, claims } = claimed;
    let mut writer = ResultWriter::new(context, claims, progress, sessions.len());
    sessions.sort_by_key(|session| (session.is_closed(), Reverse(session.last_used)));
    let (alive, mut down): (Vec<_>, Vec<_>) = sessions.into_iter().partition(Session::is_live);
    for session in alive {
        writer.add(already_running(context, session));
    }

    let mut open = HashMap::new();
    if !down.is_empty() {
        open = scan::open_conversations(&snapshot.records, &snapshot.scan);
    }
    environment::ask_directories(&down, &options.shells);
    for session in &mut down {
        if session.wish.request.as_ref().is_some_and(Request::changes_launch) {
            writer.put_back_on_failure(session.clone());
        }
        changes::apply(session, &options.shells);
    }
    let all_prepared = parallel::map_in_shares(&down, |session| {
        let anyway = session.wish.request.as_ref().is_some_and(|request| request.anyway);
        let open_in = session.conversation.id().and_then(|id| open.get(id)).cloned();
        let facts = LaunchFacts { open_in, anyway, ..LaunchFacts::default() };
        prepare(context, session, &options.shells, facts)
    });
    let mut queue = Vec::new();
    for (mut session, mut prepared) in down.into_iter().zip(all_prepared) {
        let id = session.conversation.id().cloned();
        // A session that is queued before this one may have the same conversation.
        if let Some(place) = id.as_ref().and_then(|id| open.get(id)) {
            prepared.plan = Plan::Skip(place.clone());
        }
        match prepared {
            Prepared { plan: Plan::Skip(place), .. } => writer.add(open_elsewhere(session, &place)),
            Prepared { plan: Plan::Refuse(problem), command } => {
                session.differences =
                    command.map(|command| command.differences).unwrap_or_default();
                writer.add(refuse(session, problem));
            }
            Prepared { plan, command } => {
                let command = command.expect("a plan to launch has a command");
                open.extend(id.map(|id| (id, session.label())));
                let login = command.agent.description().home(&command.env);
                queue.push(Queued { session, plan, command, login, opened: None });
            }
        }
    }
    writer.save(&[]);

    let has_waited = wait_for_network(context, &queue);
    ExecPipe::remove_stale(&context.store);
    let mut servers = Servers::new();
    for Queued { session, .. } in &queue {
        servers.entry(session.place.socket.clone()).or_insert_with_key(|socket| {
            PaneAllocator::prepare(context, &snapshot, socket.path(), &options.shells.pane().env)
                .map_err(|error| Problem::new(ProblemKind::Tmux, format!("{error:#}"), ""))
        });
    }
    let usable: Vec<_> = servers.values().flatten().collect();
    if usable.iter().any(|server| server.is_new()) {
        options.shells.keep_alive_for(&options.shells.pane().env);
    }
    let may_be_opening = !queue.is_empty() && others_are_starting(&snapshot.scan, &usable);
    // tmux-resurrect, tmux.conf or a person may have opened some of them since the scan.
    if (has_waited || may_be_opening || usable.iter().any(|server| server.beside_resurrect))
        && let Some(now) = scan_again(context, &snapshot.records, may_be_opening)
    {
        let open = scan::open_conversations(&now.records, &now.scan);
        queue.retain(|Queued { session, .. }| {
            let place = session.conversation.id().and_then(|id| open.get(id));
            if let Some(place) = place {
                writer.add(open_elsewhere(session.clone(), place));
            }
            place.is_none()
        });
    }

    Batch { context, options, servers: &servers }.run_jobs(queue, &mut writer);
    parallel::map_while(&usable, |server| server.close_placeholder(), || writer.save(&usable));
    writer.results
}

impl Batch<'_> {
    fn run_jobs(&self, mut queue: Vec<Queued>, writer: &mut ResultWriter) {
        let (sender, messages) = mpsc::channel();
        let mut limiter = StartLimiter::default();
        // The first session of a workspace gets the notices about its other panes.
        let mut told_of = HashSet::new();
        std::thread::scope(|scope| {
            while !(queue.is_empty() && limiter.is_idle()) {
                while let Some(next) = queue.iter().position(|queued| limiter.allows(&queued.login))
                    && limiter.has_room(queue[next].command.agent.description().memory_mb)
                {
                    let mut queued = queue.remove(next);
                    let (id, sender) = (queued.session.id.clone(), sender.clone());
                    limiter.start(id.clone(), std::mem::take(&mut queued.login));
                    let server = self.servers[&queued.session.place.socket].as_ref().ok();
                    let workspace =
                        server.and_then(|server| server.workspace_to_rebuild(&queued.session));
                    let first = workspace.filter(|workspace| told_of.insert(&workspace.id));
                    let lost = first.map(unfinished::of_panes).unwrap_or_default();
                    parallel::spawn(scope, move || {
                        let on_up = &|| _ = sender.send(Message::Up(id.clone()));
                        let result = self.run_job(queued, lost, on_up);
                        _ = sender.send(Message::Done(Box::new(result)));
                    });
                }
                self.open_next_panes(&mut queue);
                if writer.is_save_due() {
                    writer.save(&Vec::from_iter(self.servers.values().flatten()));
                }
                match messages.recv_timeout(SAVE_INTERVAL / 2) {
                    Ok(Message::Up(id)) => limiter.note_up(id),
                    Ok(Message::Done(result)) => {
                        let came_up = result.session.state() == State::Running;
                        limiter.finish(&result.session.id, came_up);
                        writer.add(*result);
                    }
                    Err(_) => {}
                }
            }
        });
    }

    fn run_job(&self, queued: Queued, lost: Vec<Notice>, on_up: &dyn Fn()) -> LaunchResult {
        let Self { context, options, servers } = *self;
        let Queued { session, plan, command, opened, .. } = queued;
        let panes = match &servers[&session.place.socket] {
            Ok(panes) => panes,
            Err(problem) => return refuse(session, problem.clone()),
        };
        let (pane, pipe, notes) = match opened.flatten() {
            Some(OpenedPane { pane, pipe, notes }) => (Some(pane), Some(pipe), notes),
            None => (None, None, Vec::new()),
        };
        Job { context, panes, options, command, session, pane, pipe, notes, lost, on_up }.run(plan)
    }

    /// Opens the panes of the sessions that are next, while those before them start.
    fn open_next_panes(&self, queue: &mut [Queued]) {
        if queue.len() < 2 || queue[0].opened.is_some() {
            return;
        }
        let count = queue.len().min(OPENED_TOGETHER);
        let mut opened = HashMap::new();
        for (socket, server) in self.servers {
            let Ok(server) = server else { continue };
            let untried = queue[..count].iter().filter(|queued| queued.opened.is_none());
            let mut sessions: Vec<_> = untried.map(|queued| &queued.session).collect();
            sessions.retain(|session| session.place.socket == *socket);
            opened.extend(server.open_together(&sessions));
        }
        for queued in &mut queue[..count] {
            queued.opened.get_or_insert_with(|| opened.remove(&queued.session.id));
        }
    }
}

/// Waits for a default route at boot, since a link gives up for good without one. True if it waited.
fn wait_for_network(context: &Context, queue: &[Queued]) -> bool {
    let limit = context.config.restore.network_wait.0;
    let needs_network = |Queued { session, .. }: &Queued| {
        (session.had_link || session.is_agent_server())
            && session.process().is_none_or(|process| process.boot != host::boot_id())
    };
    if limit.is_zero() || !queue.iter().any(needs_network) || host::has_default_route() {
        return false;
    }
    log::info!("waiting up to {limit:?} for the network");
    if !wait::until(limit, host::has_default_route) {
        log::warn!("there is no default route; going on without the network");
    }
    true
}

/// Why a live session is not brought here, if it is another machine's.
pub fn runs_elsewhere(context: &Context, session: &Session) -> Option<Problem> {
    let anyway = shell::okaeri("restore", &session.label(), &["--anyway"]);
    let fix = format!("park it there, or if that machine is down: {anyway}");
    let what = "it may be running on another machine";
    (session.machine != context.machine).then(|| Problem::new(ProblemKind::Launch, what, fix))
}

fn open_elsewhere(mut session: Session, place: &str) -> LaunchResult {
    let reason = format!("its conversation is open in {place}");
    session.fail(Failure::new(Problem::new(ProblemKind::Stray, &reason, ""), host::clock()));
    LaunchResult::new(session, Outcome::Running).because(reason)
}

fn already_running(context: &Context, session: Session) -> LaunchResult {
    if let Some(problem) = runs_elsewhere(context, &session) {
        return LaunchResult::new(session, Outcome::Failed).because(problem.to_string());
    }
    if session.state() != State::Blocked {
        return LaunchResult::new(session, Outcome::Running);
    }
    LaunchResult {
        reason: session.reason(),
        command: Some(shell::okaeri("attach", &session.label(), &[])),
        ..LaunchResult::new(session, Outcome::Blocked)
    }
}
