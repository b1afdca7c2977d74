//! Starts the processes that the schedule picks, and notes their ends.

use std::net::SocketAddr;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use jiff::Timestamp;
use rustix::process::{Pid, Signal, kill_process};

use super::schedule::{Kind, Need, Schedule, Task};
use crate::background_task::BackgroundTask;
use crate::context::Context;
use crate::host::{self, Process};
use crate::model::{EventKind, ProcessId, Records};

const WEB: Task = Task { kind: Kind::Web, session: None };
const BOOT: Task = Task { kind: Kind::Boot, session: None };

struct Running {
    tasks: Vec<Task>,
    child: Child,
    /// Nothing if it had ended before it could be read.
    process: Option<ProcessId>,
}

pub struct Tasks {
    schedule: Schedule,
    /// The schedule's times are counted from here.
    started: Instant,
    running: Vec<Running>,
    has_booted: bool,
    /// The address and URL with which the web server was last wanted.
    web: Option<(SocketAddr, Option<String>)>,
}

impl Tasks {
    pub fn new() -> Self {
        let (schedule, started) = (Schedule::default(), Instant::now());
        Self { schedule, started, running: Vec::new(), has_booted: false, web: None }
    }

    /// Starts what is due of these needs and of the watcher's own. Returns the time until more is.
    pub fn start_due(
        &mut self,
        context: &Context,
        records: &Records,
        mut needs: Vec<Need>,
    ) -> Option<Duration> {
        let web = context.config.web.listen.map(|listen| (listen, context.config.web.url.clone()));
        if web != self.web {
            self.end_web_server();
            self.web = web;
        }
        let own = [(BOOT, !self.has_booted), (WEB, self.web.is_some())];
        for (task, _) in own.into_iter().filter(|(_, is_needed)| *is_needed) {
            needs.push(Need { task, wait: Duration::ZERO });
        }

        let decision = self.schedule.decide(&needs, self.started.elapsed());
        for (task, attempts) in &decision.given_up {
            let why = format!("gave up {} after {attempts} attempts", task.kind.purpose());
            report(context, records, task, EventKind::Refused, why);
        }
        // Revivals share one process, so that they are paced.
        let mut groups = vec![Vec::new()];
        for (task, attempt) in decision.start {
            if attempt > 1 {
                let why = format!("{}, attempt {attempt}", task.kind.purpose());
                report(context, records, &task, EventKind::Retrying, why);
            }
            match task.kind {
                Kind::Revive | Kind::Serve => groups[0].push(task),
                _ => groups.push(vec![task]),
            }
        }
        let mut next = decision.next;
        for tasks in groups.into_iter().filter(|tasks| !tasks.is_empty()) {
            match spawn(&tasks) {
                Ok(child) => {
                    let process = Process::find(child.id()).map(|process| process.id());
                    self.running.push(Running { tasks, child, process });
                }
                Err(error) => {
                    log::warn!("{error:#}");
                    tasks.iter().for_each(|task| self.schedule.ended(task, self.started.elapsed()));
                    next = Some(Duration::ZERO);
                }
            }
        }
        let has_ended = self.running.iter().any(|running| running.process.is_none());
        if has_ended { Some(Duration::ZERO) } else { next }
    }

    /// The processes whose end [`Self::reap`] is to be called for.
    pub fn processes(&self) -> impl Iterator<Item = ProcessId> {
        self.running.iter().filter_map(|running| running.process.clone())
    }

    pub fn reap(&mut self) {
        self.running.retain_mut(|running| {
            let status = match running.child.try_wait() {
                Ok(None) => return true,
                ended => ended.ok().flatten(),
            };
            // 1 is a result, and is on record.
            let has_result = status.is_some_and(|status| matches!(status.code(), Some(0 | 1)));
            self.has_booted |= running.tasks == [BOOT] && has_result;
            running.tasks.iter().for_each(|task| self.schedule.ended(task, self.started.elapsed()));
            false
        });
    }

    /// Tells the web server to end. It stops listening at once, and finishes what it is doing.
    pub fn end_web_server(&mut self) {
        for running in self.running.iter_mut().filter(|running| running.tasks == [WEB]) {
            _ = kill_process(Pid::from_child(&running.child), Signal::TERM);
            running.tasks.clear();
        }
        self.schedule.reset(&WEB);
    }
}

/// Leaves a line in the watcher's output and, if it is about a session, in `okaeri log`.
fn report(context: &Context, records: &Records, task: &Task, what: EventKind, why: String) {
    match task.session.as_ref().and_then(|id| records.get(id)) {
        Some(session) => {
            let event = session.event(what, why, Timestamp::now());
            log::info!("{}: {} ({})", event.name, event.what, event.why);
            context.store.log(&[event]);
        }
        None => log::info!("{why}"),
    }
}

/// Starts one process for tasks that can share it.
fn spawn(tasks: &[Task]) -> Result<Child> {
    let ids: Vec<_> = tasks.iter().filter_map(|task| task.session.clone()).collect();
    let id = ids.first().cloned().unwrap_or_default();
    let task = match tasks[0].kind {
        Kind::Web => return spawn_web_server(),
        Kind::Boot => BackgroundTask::Boot,
        Kind::Deliver => BackgroundTask::Deliver,
        Kind::Examine => BackgroundTask::Examine,
        Kind::Revive | Kind::Serve => BackgroundTask::Revive { ids },
        Kind::Relink => BackgroundTask::Relink { id },
        Kind::RelinkUsed => BackgroundTask::RelinkUsed { id },
        Kind::Park => BackgroundTask::Park { id },
        Kind::Continue => BackgroundTask::Continue { id },
        Kind::FreeMemory => BackgroundTask::FreeMemory { id },
    };
    task.spawn()
}

fn spawn_web_server() -> Result<Child> {
    let mut command = Command::new(host::current_program()?);
    command.arg("web").stdin(Stdio::null()).current_dir("/").env_remove("NOTIFY_SOCKET");
    host::spawn_to_end_with_us(&mut command).context("cannot run `okaeri web`")
}
