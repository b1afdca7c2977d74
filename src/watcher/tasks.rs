//! Starts the processes that the schedule picks, and notes their ends.

use std::net::SocketAddr;
use std::process::Child;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use jiff::Timestamp;
use rustix::process::{Pid, Signal, kill_process};

use super::schedule::{Job, Need, Schedule};
use crate::context::Context;
use crate::host::{self, Process};
use crate::model::lifecycle::Task;
use crate::model::{EventKind, Failure, Notice, Problem, ProblemKind, ProcessId, Records};

const WEB: Job = Job::new(Task::Web);
const BOOT: Job = Job::new(Task::Boot);

struct Running {
    jobs: Vec<Job>,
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
        let config = &context.config.web;
        let web = config.listen.map(|listen| (listen.0, config.url().map(String::from)));
        if web != self.web {
            self.end_web_server();
            self.web = web;
        }
        // The first restore starts all that is due, in order and with one message.
        if !self.has_booted {
            needs.retain(|need| !matches!(need.job.task, Task::Revive | Task::Serve));
            needs.push(Need { job: BOOT, wait: Duration::ZERO });
        }
        if self.web.is_some() {
            needs.push(Need { job: WEB, wait: Duration::ZERO });
        }

        let decision = self.schedule.decide(&needs, self.started.elapsed());
        for (job, attempts) in &decision.given_up {
            self.has_booted |= *job == BOOT;
            let why = format!("gave up {} after {attempts} attempts", job.task.purpose());
            give_up(context, job, &why).unwrap_or_else(|error| log::warn!("{error:#}"));
            report(context, records, job, EventKind::Refused, why);
        }
        // Revivals share one process, so that they are paced.
        let mut groups = vec![Vec::new()];
        for (job, attempt) in decision.start {
            if attempt > 1 {
                let why = format!("{}, attempt {attempt}", job.task.purpose());
                report(context, records, &job, EventKind::Retrying, why);
            }
            match job.task {
                Task::Revive | Task::Serve => groups[0].push(job),
                _ => groups.push(vec![job]),
            }
        }
        let mut next = decision.next;
        for jobs in groups.into_iter().filter(|jobs| !jobs.is_empty()) {
            match spawn(&jobs) {
                Ok(child) => {
                    let process = Process::find(child.id()).map(|process| process.id());
                    self.running.push(Running { jobs, child, process });
                }
                Err(error) => {
                    log::warn!("{error:#}");
                    jobs.iter().for_each(|job| self.schedule.ended(job, self.started.elapsed()));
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
            // Exit code 1 means that a session failed. Its record says why, so do not retry.
            let has_result = status.is_some_and(|status| matches!(status.code(), Some(0 | 1)));
            self.has_booted |= running.jobs == [BOOT] && has_result;
            running.jobs.iter().for_each(|job| self.schedule.ended(job, self.started.elapsed()));
            false
        });
    }

    /// Tells the web server to end. It stops listening at once, and finishes what it is doing.
    pub fn end_web_server(&mut self) {
        for running in self.running.iter_mut().filter(|running| running.jobs == [WEB]) {
            _ = kill_process(Pid::from_child(&running.child), Signal::TERM);
            running.jobs.clear();
        }
        self.schedule.reset(&WEB);
    }
}

/// Leaves a line in the watcher's output and, if it is about a session, in `okaeri log`.
fn report(context: &Context, records: &Records, job: &Job, what: EventKind, why: String) {
    match job.session.as_ref().and_then(|id| records.get(id)) {
        Some(session) => {
            let event = session.event(what, why, Timestamp::now());
            log::info!("{}: {} ({})", event.name, event.what, event.why);
            context.store.log(&[event]);
        }
        None => log::info!("{why}"),
    }
}

/// Starts one process for jobs that can share it.
fn spawn(jobs: &[Job]) -> Result<Child> {
    let ids: Vec<_> = jobs.iter().filter_map(|job| job.session.clone()).collect();
    let mut command = host::chore(jobs[0].task, &ids)?;
    match jobs[0].task {
        Task::Web => host::spawn_to_end_with_us(&mut command),
        _ => command.spawn(),
    }
    .context("cannot run okaeri again")
}

/// Leaves a session that the watcher no longer tries to start with a failure, and so with a notice.
fn give_up(context: &Context, job: &Job, why: &str) -> Result<()> {
    let mut edit = context.store.edit()?;
    if let Some(session) = job.session.as_ref().and_then(|id| edit.records.get_mut(id)) {
        let (problem, clock) =
            (Problem::new(ProblemKind::Launch, format!("okaeri {why}"), ""), host::clock());
        match job.task {
            Task::Revive if session.is_down() => _ = session.fail(Failure::new(problem, clock)),
            Task::Finish => {
                let fix = format!("okaeri {} NAME", session.wish.verb().0);
                let notice = Notice::new(ProblemKind::Refused, problem.what, fix);
                session.notices.push(notice.happened(clock.now));
            }
            _ => {}
        }
    }
    edit.commit(&[])
}
