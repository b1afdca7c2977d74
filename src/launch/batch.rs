//! Launches many sessions, several at a time.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::mpsc;

use super::command::ResolvedCommand;
use super::facts::{Prepared, prepare};
use super::job::{Job, LaunchOptions, refuse};
use super::limiter::StartLimiter;
use super::other_starts::{others_are_starting, scan_again};
use super::panes::PaneAllocator;
use super::result_writer::{Progress, ResultWriter, SAVE_INTERVAL};
use crate::context::Context;
use crate::exec_pipe::ExecPipe;
use crate::model::plan::{LaunchFacts, Plan};
use crate::model::{LaunchResult, OsText, Outcome, Problem, ProblemKind, Session, State, shell};
use crate::snapshot::Claimed;
use crate::{environment, host, scan, wait};

struct Queued {
    session: Session,
    plan: Plan,
    command: ResolvedCommand,
    login: PathBuf,
}

/// By socket: the server, or why it cannot be used.
type Servers = HashMap<OsText, Result<PaneAllocator, Problem>>;

/// Brings back those of the claimed sessions that are not running, the most recently used first.
pub fn launch_all(
    context: &Context,
    claimed: Claimed,
    options: &LaunchOptions,
    progress: Progress,
) -> Vec<LaunchResult> {
    let Claimed { snapshot, mut sessions, claims } = claimed;
    let mut writer = ResultWriter::new(&context.store, claims, progress, sessions.len());
    sessions.sort_by_key(|session| (session.is_closed(), Reverse(session.last_used)));
    let (alive, down): (Vec<_>, Vec<_>) = sessions.into_iter().partition(Session::is_live);
    for session in alive {
        writer.add(match runs_elsewhere(context, &session) {
            Some(problem) => {
                LaunchResult::new(session, Outcome::Failed).because(problem.to_string())
            }
            None => already_running(session),
        });
    }

    let mut open = HashMap::new();
    if !down.is_empty() {
        open = scan::open_conversations(&snapshot.records, &snapshot.scan);
    }
    environment::ask_directories(&down, &options.shells);
    let mut queue = Vec::new();
    for mut session in down {
        let id = session.conversation.id().cloned();
        let open_in = id.as_ref().and_then(|id| open.get(id)).cloned();
        let facts = LaunchFacts { open_in, anyway: options.anyway, ..LaunchFacts::default() };
        match prepare(context, &session, &options.shells, facts) {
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
                queue.push(Queued { session, plan, command, login });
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

    run_jobs(context, queue, &servers, options, &mut writer);
    for server in &usable {
        server.close_placeholder();
    }
    writer.save(&usable);
    writer.results
}

fn run_jobs(
    context: &Context,
    mut queue: Vec<Queued>,
    servers: &Servers,
    options: &LaunchOptions,
    writer: &mut ResultWriter,
) {
    let (sender, results) = mpsc::channel();
    let mut limiter = StartLimiter::default();
    std::thread::scope(|scope| {
        while !(queue.is_empty() && limiter.is_idle()) {
            while let Some(next) = queue.iter().position(|queued| limiter.allows(&queued.login))
                && limiter.has_room(queue[next].command.agent.description().memory_mb)
            {
                let Queued { session, plan, command, login } = queue.remove(next);
                limiter.start(session.id.clone(), login);
                let sender = sender.clone();
                scope.spawn(move || {
                    _ = sender.send(match &servers[&session.place.socket] {
                        Ok(panes) => Job {
                            context,
                            panes,
                            options,
                            command,
                            session,
                            pane: None,
                            notes: Vec::new(),
                        }
                        .run(plan),
                        Err(problem) => refuse(session, problem.clone()),
                    });
                });
            }
            if writer.is_save_due() {
                writer.save(&servers.values().flatten().collect::<Vec<_>>());
            }
            if let Ok(result) = results.recv_timeout(SAVE_INTERVAL / 2) {
                limiter.finish(&result.session.id, result.session.state() == State::Running);
                writer.add(result);
            }
        }
    });
}

/// Waits for a default route at boot, since a link gives up for good without one. True if it waited.
fn wait_for_network(context: &Context, queue: &[Queued]) -> bool {
    let limit = context.config.restore.network_wait.0;
    let needs_network = |Queued { session, .. }: &Queued| {
        (session.had_link || session.is_server())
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

fn open_elsewhere(session: Session, place: &str) -> LaunchResult {
    LaunchResult::new(session, Outcome::Running)
        .because(format!("its conversation is open in {place}"))
}

fn already_running(session: Session) -> LaunchResult {
    if session.state() != State::Blocked {
        return LaunchResult::new(session, Outcome::Running);
    }
    LaunchResult {
        reason: session.status().reason(),
        command: Some(shell::okaeri("attach", &session.label(), &[])),
        ..LaunchResult::new(session, Outcome::Blocked)
    }
}
