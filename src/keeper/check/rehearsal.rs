//! Proving that conversations open: each as a fork, in a tmux server that nobody else sees.

use std::collections::HashSet;
use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tempfile::TempDir;

use super::{Checkup, Finding, Plan, Prospect, Severity};
use crate::agents::{Errand, Opening};
use crate::config::{Config, MenuChoice};
use crate::host::{self, Process, Processes};
use crate::keeper::Keeper;
use crate::keeper::launch::handoff::{Handoff, Order, Then};
use crate::keeper::launch::recipe::Recipe;
use crate::keeper::launch::verdict::{Launched, Starting};
use crate::keeper::observe::servers;
use crate::keeper::paste::okaeri;
use crate::model::{Conversation, Environment, ProcessId, Record, State, plan};
use crate::tmux::{Opened, Target, Tmux};
use crate::{child, wait};

/// Starts the name of each tmux session of a rehearsal.
pub const SESSION_PREFIX: &str = "okaeri-rehearsal-";
/// After Ctrl-C, how long a start may take to name its fork, which could not be deleted otherwise.
const LAST_CALL: Duration = Duration::from_secs(3);

/// How each rehearsal went, by record id.
pub type Rehearsed = Vec<(String, Result<(), Finding>)>;

/// The private server. Dropping it ends all that is in it.
struct Stage<'a> {
    keeper: Keeper,
    env: &'a Environment,
    /// Every conversation on record: none of these is a fork.
    real: HashSet<&'a str>,
    tmux: Tmux,
    server: ProcessId,
    _holder: Handoff,
    directory: TempDir,
}

impl Checkup {
    pub fn absorb(&mut self, rehearsed: &Rehearsed) {
        for session in &mut self.sessions {
            match rehearsed.iter().find(|(id, _)| *id == session.record.id) {
                Some((_, Ok(()))) => session.rehearsed = true,
                Some((_, Err(finding))) => session.findings.push(finding.clone()),
                None => {}
            }
        }
    }
}

impl Keeper {
    pub fn rehearse(&self, checkup: &Checkup) -> Result<Rehearsed> {
        let cast: Vec<_> = (checkup.sessions.iter())
            .filter(|session| {
                session.plan == Plan::Resume && session.record.state != State::Blocked
            })
            .collect();
        if cast.is_empty() {
            return Ok(Vec::new());
        }
        let [interrupted, over] = [(); 2].map(|()| Arc::new(AtomicBool::new(false)));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register_conditional_default(signal, over.clone())?;
            signal_hook::flag::register(signal, interrupted.clone())?;
        }
        let rehearsed = Stage::new(self, checkup).map(|stage| stage.run(&cast, &interrupted));
        over.store(true, Ordering::SeqCst);
        if interrupted.load(Ordering::SeqCst) {
            bail!("the rehearsal was interrupted, and has been cleaned up");
        }
        rehearsed
    }
}

impl<'a> Stage<'a> {
    fn new(keeper: &Keeper, checkup: &'a Checkup) -> Result<Self> {
        // Not under TMPDIR, which may be too long for the path of a socket.
        let directory = tempfile::Builder::new()
            .prefix("okaeri-")
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir_in("/tmp")
            .context("cannot create a directory in /tmp")?;
        let ledger = &checkup.survey.ledger;
        let tmux = Tmux::new(&keeper.tmux_program(ledger)?, &directory.path().join("tmux"));
        let holder = Handoff::new(&keeper.store)?;
        let mut env = checkup.env.clone();
        env.insert(servers::PRIVATE_MARK.into(), "1".into());
        let how = Opened { command: &holder.command()?, cwd: Path::new("/"), env: &env };
        let pid = tmux.start(&[], &how, false)?.holder.server_pid;
        let server = Process::find(pid).context("the rehearsal's tmux server has gone")?;
        let mut config = Config::default();
        config.restore.timeout = keeper.config.restore.timeout;
        // Never "summary", which would spend tokens on a fork.
        if keeper.config.restore.resume_menu == MenuChoice::Ask {
            config.restore.resume_menu = MenuChoice::Ask;
        }
        let conversations = ledger.sessions.iter().flat_map(Record::conversations);
        Ok(Self {
            keeper: Keeper { store: keeper.store.clone(), config, machine: keeper.machine.clone() },
            env: &checkup.env,
            real: conversations.map(|known| known.id.as_str()).collect(),
            tmux,
            server: server.id(),
            _holder: holder,
            directory,
        })
    }

    fn run(&self, cast: &[&Prospect], interrupted: &AtomicBool) -> Rehearsed {
        let is_interrupted = || interrupted.load(Ordering::SeqCst);
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // The live sessions go on meanwhile, so they are left more room than a restore leaves.
        let pace = plan::pace(cores, host::available_memory(), 400).min(cores);
        // One goes alone, since a login refreshes a token that works once.
        let (first, rest) = cast.split_at(1);
        let mut rehearsed = Vec::new();
        for group in [first, rest] {
            let queue = Mutex::new(group.iter());
            let next = || queue.lock().ok()?.next().filter(|_| !is_interrupted());
            let work = || -> Rehearsed {
                let play = |session: &&Prospect| (session.record.id.clone(), self.play(session));
                std::iter::from_fn(next).map(play).collect()
            };
            std::thread::scope(|scope| {
                let workers: Vec<_> = (0..pace).map(|_| scope.spawn(work)).collect();
                let done = || workers.iter().all(|worker| worker.is_finished());
                wait::until(Duration::MAX, || done() || is_interrupted());
                if !wait::until(LAST_CALL, done) {
                    self.end_all();
                }
                rehearsed.extend(workers.into_iter().flat_map(|w| w.join().unwrap_or_default()));
            });
        }
        rehearsed
    }

    fn play(&self, session: &Prospect) -> Result<(), Finding> {
        // Its transcript is in use, so it cannot be repaired before the agent has ended.
        if session.findings.iter().any(|found| found.kind == "repair") {
            let what = "it cannot be rehearsed until its transcript has been repaired";
            let fix = okaeri("restart", &session.label, &[]);
            return Err(Severity::Note.finding("rehearsal", what, fix));
        }
        log::info!("rehearsing {}", session.label);
        self.open_fork(&session.record).map_err(|error| {
            let line = self.keeper.resume_line(&session.record).unwrap_or_default();
            let fix = format!("mend that, and rehearse again; a boot will run: {line}");
            Severity::Problem.finding("rehearsal", format!("in rehearsal, {error:#}"), fix)
        })
    }

    fn open_fork(&self, record: &Record) -> Result<()> {
        let mut recipe =
            Recipe::new(record, self.env).map_err(|obstacle| anyhow::anyhow!(obstacle.what))?;
        let agent = recipe.agent;
        let conversation = record.conversation.as_ref().context("it has no conversation")?;
        let args = agent.arguments(record, Opening::Rehearsal(conversation));
        let scratch = self.directory.path().join(&record.id);
        fs::create_dir(&scratch)?;
        let own = agent.rehearsal_environment(record, &scratch)?;
        recipe.env.extend(own.clone());
        let mut double = Record {
            conversation: Some(Conversation::new(&conversation.id)),
            run: None,
            ..record.clone()
        };
        double.launch.env.extend(own);

        let began = SystemTime::now() - Duration::from_secs(1);
        let handoff = Handoff::new(&self.keeper.store)?;
        let how = Opened { command: &handoff.command()?, cwd: record.cwd.path(), env: self.env };
        // tmux would start another server, which would not be marked as private.
        Process::identified(&self.server).context("its tmux server has gone")?;
        let name = format!("{SESSION_PREFIX}{}", record.id);
        let pane = self.tmux.open(&Target::NewSession { name }, &how, &record.id)?;
        let root = Process::find(pane.pid).context("its pane closed at once")?.id();
        handoff.send(&Order { then: Then::Exit, ..recipe.order(record, args) })?;
        let starting = Starting {
            agent,
            record: &double,
            tmux: &self.tmux,
            server: &self.server,
            pane: &pane,
        };
        let (sighting, trouble) = match self.keeper.await_verdict(&starting, &mut Vec::new()) {
            Launched::Ready(sighting) => (Some(sighting), None),
            Launched::Blocked(sighting, why) => (sighting, Some(why)),
            Launched::Dead(exit) if exit.last_words.is_empty() => (None, Some("it died".into())),
            Launched::Dead(exit) => (None, Some(format!("it died: {}", exit.last_words.join(" ")))),
        };
        Process::end(&family(&root))?;
        if let Some(fork) = sighting.as_ref().and_then(|s| s.report.conversation_id()) {
            self.discard(&recipe, &double, fork, began);
        }
        trouble.map_or(Ok(()), |trouble| bail!(trouble))
    }

    /// Some agents open a copy under the same id in a scratch home, which goes with the stage.
    fn discard(&self, recipe: &Recipe, record: &Record, id: &str, began: SystemTime) {
        if self.real.contains(id) || !Conversation::is_valid_id(id) {
            return;
        }
        let files = recipe.agent.files(record, &Conversation::new(id));
        let born = |path: &Path| fs::metadata(path).and_then(|file| file.created());
        if (files.as_ref()).is_some_and(|files| born(&files.transcript).is_ok_and(|at| at < began))
        {
            return;
        }
        if let Some(args) = recipe.agent.errand(Errand::Discard { id }) {
            let mut errand = recipe.errand(record, &args);
            let done = child::output(host::terminal::setsid(&mut errand), Duration::from_secs(60));
            if !done.is_ok_and(|output| output.status.success()) {
                log::warn!("cannot delete {id}, the rehearsal's fork of {}", record.name);
            }
        } else if let Some(files) = files {
            _ = fs::remove_file(&files.transcript);
            for (_, directory) in &files.side {
                _ = fs::remove_dir_all(directory);
            }
        }
    }

    fn end_all(&self) {
        // The agents go first, to tidy up while they still have a terminal.
        let all = family(&self.server);
        let (server, agents) = all.split_at(all.len().min(1));
        for processes in [agents, server] {
            Process::end(processes).unwrap_or_else(|error| log::warn!("{error:#}"));
        }
    }
}

impl Drop for Stage<'_> {
    fn drop(&mut self) {
        self.end_all();
    }
}

/// A process, and then all that descends from it.
fn family(root: &ProcessId) -> Vec<ProcessId> {
    let processes = Processes::below(root.pid).unwrap_or_default();
    let members = |root| std::iter::once(root).chain(processes.descendants(root));
    let root = processes.identified(root).into_iter();
    root.flat_map(members).map(Process::id).collect()
}
