//! The watcher: scan, save, start tasks, sleep until the kernel says to scan again.

mod schedule;
mod upgrade;

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};
use std::process::Child;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use upgrade::OwnProgram;
pub use upgrade::replace_old_watcher;

use crate::background_task::BackgroundTask;
use crate::config::Config;
use crate::context::Context;
use crate::host::{Events, Process, service};
use crate::launch::menu;
use crate::model::{ProcessId, SessionId, State};
use crate::scan::{self, WatcherInfo};
use crate::snapshot::{self, Snapshot};
use crate::{agents, backup, notify, ops};

/// Behind the kernel's events, for what they miss.
const TIMER: Duration = Duration::from_secs(60);
/// Events come in bursts, and one scan serves a whole burst.
const BURST: Duration = Duration::from_millis(40);
const LEAST_INTERVAL: Duration = Duration::from_millis(200);
/// After a scan or a task that has failed.
const RETRY: Duration = Duration::from_secs(3);
/// After a refusal to park or relink, which is not likely to change soon.
const LONG_RETRY: Duration = Duration::from_secs(3600);

struct Watcher {
    context: Context,
    events: Events,
    program: OwnProgram,
    timer: Duration,
    running: Vec<(BackgroundTask, Child)>,
    /// By record and kind of task: when that last failed to change anything.
    failed: HashMap<(String, Discriminant<BackgroundTask>), Instant>,
    /// How long each tmux server had run when it was last listed.
    servers: Vec<(ProcessId, Option<u64>)>,
    last_scan: Instant,
}

pub fn run(context: Context) -> Result<std::convert::Infallible> {
    let Some(_lock) = context.store.become_watcher(&context.machine)? else {
        bail!("a watcher is running already; `okaeri status` shows what it keeps");
    };
    // Tests lengthen the timer, so that they cannot pass without events.
    let timer = std::env::var("OKAERI_WATCH_TIMER").ok().and_then(|seconds| seconds.parse().ok());
    let mut watcher = Watcher {
        context,
        program: OwnProgram::find()?,
        timer: timer.map_or(TIMER, Duration::from_secs),
        events: Events::new()?,
        running: Vec::new(),
        failed: HashMap::new(),
        servers: Vec::new(),
        last_scan: Instant::now(),
    };
    // What has died before now has died unwatched.
    if let Err(error) = snapshot::save(&watcher.context, &WatcherInfo::default()) {
        log::warn!("{error:#}");
    }
    service::manager().signal_ready();
    watcher.start_task(BackgroundTask::Boot);
    let mut announced = false;
    loop {
        let next = watcher.scan().unwrap_or_else(|error| {
            log::warn!("{error:#}");
            // A failing write is itself an event, so this cannot be left to the wait.
            std::thread::sleep(RETRY);
            Duration::ZERO
        });
        if !std::mem::replace(&mut announced, true) {
            log::info!("watching");
        }
        watcher.sleep(next)?;
    }
}

/// Parks a session that the watcher has found idle, unless that has changed since.
pub fn park_if_still_idle(context: &Context, id: &SessionId) -> Result<()> {
    let now = snapshot::preview(context)?;
    match now.records.get(id).and_then(|session| schedule::time_to_park(context, session, &now)) {
        Some(Duration::ZERO) => ops::stop::park(context, id, "it had been idle for long"),
        _ => Ok(()),
    }
}

impl Watcher {
    /// Gives the time until the next scan is due.
    fn scan(&mut self) -> Result<Duration> {
        self.program.exec_if_replaced();
        self.last_scan = Instant::now();
        self.context.config = Config::load(&agents::names());
        self.context.config.problems.iter().for_each(|problem| log::warn!("{problem}"));
        self.reap();
        let info = WatcherInfo { watched: true, fatal_signals: self.events.take_fatal_signals() };
        self.events.wait(Duration::ZERO)?;
        let snapshot = snapshot::save(&self.context, &info)?;
        let mut watch_list = scan::watch_list(&self.context, &snapshot.records, &snapshot.scan);
        self.servers = snapshot
            .scan
            .servers
            .iter()
            .map(|server| (server.id.clone(), cpu_time(&server.id)))
            .collect();

        snapshot.scan.problems.iter().for_each(|problem| log::warn!("{problem}"));
        for event in &snapshot.events {
            log::info!("{}: {} ({})", event.name, event.what, event.why);
        }
        let mut schedule = schedule::next_tasks(&self.context, &snapshot);
        if let Some(wait) = notify::after_scan(&self.context, &snapshot) {
            schedule.add(BackgroundTask::Deliver, wait);
        }
        for task in std::mem::take(&mut schedule.due) {
            let since_failure = task_keys(&task)
                .filter_map(|key| {
                    Some(self.failed.get(&(key.into(), discriminant(&task)))?.elapsed())
                })
                .min();
            let retry =
                if matches!(task, BackgroundTask::Park { .. } | BackgroundTask::Relink { .. }) {
                    LONG_RETRY
                } else {
                    RETRY
                };
            match since_failure.and_then(|since| retry.checked_sub(since)) {
                Some(wait) => schedule.scan_in(wait),
                None => self.start_task(task),
            }
        }
        self.answer_late_menus(&snapshot);
        backup::back_up_all(&self.context, &snapshot.records);

        let tasks = self
            .running
            .iter()
            .map(|(_, child)| Process::find(child.id()).map(|process| process.id()));
        let tasks: Option<Vec<_>> = tasks.collect();
        let task_has_ended = tasks.is_none();
        watch_list.processes.extend(tasks.unwrap_or_default());
        watch_list.changes.extend(self.program.path.parent().map(Into::into));
        let missed = self.events.watch(&watch_list);
        Ok(if missed || task_has_ended {
            Duration::ZERO
        } else {
            schedule.next.unwrap_or(self.timer).min(self.timer)
        })
    }

    fn sleep(&mut self, limit: Duration) -> Result<()> {
        let deadline = Instant::now() + limit;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            let wakeup = self.events.wait(left)?;
            // tmux runs for other users too, and for the watcher's own scans.
            let server_has_run = || {
                self.servers.iter().any(|(id, before)| before.is_none() || cpu_time(id) != *before)
            };
            if wakeup.has_changes() || wakeup.typed || (wakeup.program_ran && server_has_run()) {
                break;
            }
        }
        std::thread::sleep(LEAST_INTERVAL.saturating_sub(self.last_scan.elapsed()).max(BURST));
        self.events.wait(Duration::ZERO).map(drop)
    }

    fn start_task(&mut self, mut task: BackgroundTask) {
        let busy: Vec<_> = self.running.iter().flat_map(|(task, _)| task_keys(task)).collect();
        if let BackgroundTask::Revive { ids } = &mut task {
            ids.retain(|id| !busy.contains(&&**id));
        }
        if task_keys(&task).all(|key| busy.contains(&key)) {
            return;
        }
        match task.spawn() {
            Ok(child) => self.running.push((task, child)),
            Err(error) => log::warn!("{error:#}"),
        }
    }

    fn reap(&mut self) {
        self.failed.retain(|_, at| at.elapsed() < LONG_RETRY);
        self.running.retain_mut(|(task, child)| match child.try_wait() {
            Ok(None) => true,
            // 1 is a result, and is on record.
            Ok(Some(status)) if matches!(status.code(), Some(0 | 1)) => false,
            _ => {
                self.failed.extend(
                    task_keys(task)
                        .map(|key| ((key.to_owned(), discriminant(task)), Instant::now())),
                );
                false
            }
        });
    }

    /// The menu may open just after the agent has called itself ready.
    fn answer_late_menus(&self, snapshot: &Snapshot) {
        let unclaimed = snapshot
            .records
            .sessions
            .iter()
            .filter(|session| !snapshot.scan.observation.claimed.contains(&session.id));
        for session in unclaimed.filter(|session| session.state() == State::Blocked) {
            if let Some(run) = session.live_run().filter(|run| run.by_okaeri && !run.used)
                && let (Ok(agent), Some(tmux)) =
                    (agents::named(&session.agent), snapshot.scan.tmux(session))
                && snapshot.scan.pane(run).is_some_and(|pane| !pane.session_attached)
                && snapshot.scan.activity(session).is_some()
                && let Some(note) =
                    menu::answer(agent, self.context.config.restore.resume_menu, tmux, &run.pane)
            {
                log::info!("{}: {note}", session.name);
            }
        }
    }
}

/// What no two tasks may be working on at once.
fn task_keys(task: &BackgroundTask) -> impl Iterator<Item = &str> {
    let own = match task {
        BackgroundTask::Boot => Some("boot"),
        BackgroundTask::Deliver => Some("deliver"),
        _ => None,
    };
    task.ids().iter().map(|id| &**id).chain(own)
}

fn cpu_time(server: &ProcessId) -> Option<u64> {
    Process::identified(server)?.cpu_time()
}
