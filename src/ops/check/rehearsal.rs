//! Proves that conversations open: each as a fork, in a tmux server that nobody else sees.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use anyhow::{Context as _, Result, bail};
use parking_lot::Mutex;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tempfile::TempDir;

use super::report::{CheckReport, Finding, Outlook, SessionCheck, Severity};
use crate::agents::{OpenMode, fill};
use crate::config::MenuChoice;
use crate::context::{Context, tmux_program};
use crate::environment::Shells;
use crate::host::{Process, Processes, child, wait};
use crate::launch::readiness::{self, Readiness, Starting};
use crate::launch::{self, ResolvedCommand};
use crate::model::{
    Conversation, ConversationState, ProblemKind, ProcessId, Records, Session, SessionId, State,
    is_valid_id, shell,
};
use crate::scan::tmux_servers::{self, PRIVATE_SESSION_PREFIX};
use crate::tmux::{PaneCommand, Target, Tmux};
use crate::workspace::exec_pipe::{AfterExit, ExecPipe, ExecRequest};

/// After Ctrl-C, how long a start may take to name its fork, which could not be deleted otherwise.
const TIME_TO_NAME_FORK: Duration = Duration::from_secs(3);

/// How each rehearsal went, by record id.
pub type Rehearsed = Vec<(SessionId, Result<(), Finding>)>;

/// The private server. Dropping it ends all that is in it.
struct PrivateServer<'a> {
    context: &'a Context,
    records: &'a Records,
    shells: &'a Shells,
    tmux: Tmux,
    server: ProcessId,
    _placeholder: ExecPipe,
    directory: TempDir,
}

impl CheckReport {
    pub fn add_rehearsals(&mut self, rehearsed: &Rehearsed) {
        for check in &mut self.sessions {
            match rehearsed.iter().find(|(id, _)| *id == check.session.id) {
                Some((_, Ok(()))) => check.rehearsed = true,
                Some((_, Err(finding))) => check.findings.push(finding.clone()),
                None => {}
            }
        }
    }
}

pub fn rehearse(context: &Context, report: &CheckReport) -> Result<Rehearsed> {
    let checks: Vec<_> = (report.sessions.iter())
        .filter(|check| check.outlook == Outlook::Resume && check.session.state() != State::Blocked)
        .collect();
    if checks.is_empty() {
        return Ok(Vec::new());
    }
    let [interrupted, over] = [(); 2].map(|()| Arc::new(AtomicBool::new(false)));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register_conditional_default(signal, over.clone())?;
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    let rehearsed =
        PrivateServer::new(context, report).map(|server| server.run(&checks, &interrupted));
    over.store(true, Ordering::SeqCst);
    if interrupted.load(Ordering::SeqCst) {
        bail!("the rehearsal was interrupted, and has been cleaned up");
    }
    rehearsed
}

impl<'a> PrivateServer<'a> {
    fn new(context: &'a Context, report: &'a CheckReport) -> Result<Self> {
        // Not under TMPDIR, which may be too long for the path of a socket.
        let directory = tempfile::Builder::new()
            .prefix("okaeri-")
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir_in("/tmp")
            .context("cannot create a directory in /tmp")?;
        let (records, shells) = (&report.snapshot.records, &report.shells);
        let tmux = Tmux::new(&tmux_program(records)?, &directory.path().join("tmux"));
        let placeholder = ExecPipe::new(&context.store)?;
        let mut env = shells.pane().env.clone();
        env.insert(tmux_servers::PRIVATE_MARK.into(), "1".into());
        let how = PaneCommand { words: &placeholder.command()?, cwd: Path::new("/"), env: &env };
        let pid = tmux.start(&[], &how, &["/dev/null".into()])?.server_pid;
        let server = Process::find(pid).context("the rehearsal's tmux server has gone")?.id();
        Ok(Self { context, records, shells, tmux, server, _placeholder: placeholder, directory })
    }

    fn run(&self, checks: &[&SessionCheck], interrupted: &AtomicBool) -> Rehearsed {
        let is_interrupted = || interrupted.load(Ordering::SeqCst);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // The live sessions go on meanwhile, so they are left more room than a restore leaves.
        let workers_at_once = launch::max_parallel_starts(400).min(cores);
        // One goes alone, since a login refreshes a token that works once.
        let (first, rest) = checks.split_at(1);
        let mut rehearsed = Vec::new();
        for group in [first, rest] {
            let queue = Mutex::new(group.iter());
            let next = || queue.lock().next().filter(|_| !is_interrupted());
            let try_one = |check: &&SessionCheck| (check.session.id.clone(), self.try_one(check));
            let work = || Rehearsed::from_iter(std::iter::from_fn(next).map(try_one));
            std::thread::scope(|scope| {
                let workers: Vec<_> = (0..workers_at_once).map(|_| scope.spawn(work)).collect();
                let done = || workers.iter().all(|worker| worker.is_finished());
                wait::until(Duration::MAX, || done() || is_interrupted());
                if !wait::until(TIME_TO_NAME_FORK, done) {
                    self.end_all();
                }
                rehearsed.extend(workers.into_iter().flat_map(|w| w.join().unwrap_or_default()));
            });
        }
        rehearsed
    }

    fn try_one(&self, check: &SessionCheck) -> Result<(), Finding> {
        // Its transcript is in use, so it cannot be repaired before the agent has ended.
        if check.findings.iter().any(|found| found.problem.kind == ProblemKind::Repair) {
            let what = "it cannot be rehearsed until its transcript has been repaired";
            let fix = shell::okaeri("restart", &check.label, &[]);
            return Err(Severity::Note.finding(ProblemKind::Rehearsal, what, fix));
        }
        log::info!("rehearsing {}", check.label);
        self.open_fork(&check.session).map_err(|error| {
            let what = format!("in rehearsal, {error:#}");
            let line = launch::resume_line(&check.session).unwrap_or_default();
            let fix = format!("fix that, and rehearse again; a boot will run: {line}");
            Severity::Problem.finding(ProblemKind::Rehearsal, what, fix)
        })
    }

    fn open_fork(&self, session: &Session) -> Result<()> {
        let mut command = ResolvedCommand::new(session, self.shells)?;
        let agent = command.agent;
        let conversation = session.conversation.get().context("it has no conversation")?;
        let args = command.arguments(session, OpenMode::Rehearsal(conversation));
        let scratch = self.directory.path().join(&*session.id);
        fs::create_dir(&scratch)?;
        let own = agent.prepare_rehearsal(session, &scratch)?;
        command.env.extend(own.clone());
        let mut fork_session = session.without_run();
        fork_session.conversation = ConversationState::Known(Conversation::new(&conversation.id));
        fork_session.launch.env.extend(own);

        let began = SystemTime::now() - Duration::from_secs(1);
        let pipe = ExecPipe::new(&self.context.store)?;
        let env = &self.shells.pane().env;
        let how = PaneCommand { words: &pipe.command()?, cwd: session.cwd.path(), env };
        // tmux would start another server, which would not be marked as private.
        Process::identified(&self.server).context("its tmux server has gone")?;
        let name = format!("{PRIVATE_SESSION_PREFIX}{}", session.id);
        let pane = self.tmux.open(&Target::NewSession { name }, &how, &session.id)?;
        let root = Process::find(pane.pid).context("its pane closed at once")?.id();
        pipe.send(&ExecRequest { then: AfterExit::Exit, ..command.exec_request(session, args) })?;
        let starting = Starting {
            agent,
            session: &fork_session,
            tmux: &self.tmux,
            server: &self.server,
            pane: &pane,
            screens: &Default::default(),
            on_up: &|| {},
        };
        let mut config = self.context.config.restore.clone();
        // Never "summary", which would spend tokens on a fork.
        if config.resume_menu == MenuChoice::Summary {
            config.resume_menu = MenuChoice::Full;
        }
        let (live, problem) = match readiness::wait(&starting, &config, &mut Vec::new()) {
            Readiness::Ready(live) => (Some(live), None),
            Readiness::Blocked(live, why) => (live, Some(why)),
            Readiness::Dead(exit) if exit.last_words.is_empty() => (None, Some("it died".into())),
            Readiness::Dead(exit) => {
                (None, Some(format!("it died: {}", exit.last_words.join(" "))))
            }
        };
        Process::end(&with_descendants(&root))?;
        if let Some(fork) = live.as_ref().and_then(|s| s.report.conversation.id()) {
            self.discard(&command, &fork_session, fork, began);
        }
        problem.map_or(Ok(()), |problem| bail!(problem))
    }

    /// Some agents open a copy under the same id in a scratch home, which goes with the server.
    fn discard(&self, command: &ResolvedCommand, session: &Session, id: &str, began: SystemTime) {
        // No conversation on record is a fork.
        let mut real = self.records.sessions.iter().flat_map(Session::conversations);
        if real.any(|known| known.id == id) || !is_valid_id(id) {
            return;
        }
        let files = command.agent.files(session, &Conversation::new(id));
        let born = |path: &Path| fs::metadata(path).and_then(|file| file.created());
        if files.iter().any(|files| born(&files.transcript).is_ok_and(|at| at < began)) {
            return;
        }
        if let Some(template) = &command.agent.description().commands.delete {
            let mut delete = command.subcommand(session, &fill(template, "{id}", id));
            let done = child::output(&mut delete, Duration::from_secs(60));
            if !done.is_ok_and(|output| output.status.success()) {
                log::warn!("cannot delete {id}, the rehearsal's fork of {}", session.label());
            }
        } else if let Some(files) = files {
            _ = fs::remove_file(&files.transcript);
            for side in &files.side {
                _ = fs::remove_dir_all(&side.directory);
            }
        }
    }

    fn end_all(&self) {
        // The agents go first, to tidy up while they still have a terminal.
        let all = with_descendants(&self.server);
        let (server, agents) = all.split_at(all.len().min(1));
        for processes in [agents, server] {
            Process::end(processes).unwrap_or_else(|error| log::warn!("{error:#}"));
        }
    }
}

impl Drop for PrivateServer<'_> {
    fn drop(&mut self) {
        self.end_all();
    }
}

/// A process, and then all that descends from it.
fn with_descendants(root: &ProcessId) -> Vec<ProcessId> {
    let processes = Processes::below(root.pid).unwrap_or_default();
    let members = |root| std::iter::once(root).chain(processes.descendants(root));
    let root = processes.identified(root).into_iter();
    root.flat_map(members).map(Process::id).collect()
}
