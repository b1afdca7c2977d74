//! The watcher's loop: which event leads to which work, and how soon.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::endings::EndingWatch;
use super::needs;
use super::pace::{
    BURST, LISTING_INTERVAL, LONGEST_PAUSE, Next, SEARCH_INTERVAL, START_UP, cpu_time,
};
use super::panes::{self, PaneWatch};
use super::paths::FileChanges;
use super::schedule::doubled;
use super::tasks::Tasks;
use super::upgrade::OwnProgram;
use super::work::{Known, Reading};
use crate::config::Config;
use crate::context::Context;
use crate::host::{self, Events, Wakeup, service};
use crate::model::Records;
use crate::model::lifecycle::Task;
use crate::scan::{self, Changed};
use crate::tmux::Pane;
use crate::{agents, copies};

const SECOND: Duration = Duration::from_secs(1);
/// A full scan on a timer, in case a kernel event was missed.
const TIMER: Duration = Duration::from_secs(60);

/// In bytes.
const LARGE_RECORDS: u64 = 256 << 10;

struct Watcher {
    context: Context,
    events: Events,
    program: OwnProgram,
    timer: Duration,
    /// Nothing until a scan has been saved.
    known: Option<Known>,
    endings: EndingWatch,
    failed_scans: u32,
    /// The panes changed during the last scan.
    is_rescanning: bool,
    /// The CPU time that the last scan took.
    scan_cost: Duration,
    tasks: Tasks,
    files: FileChanges,
    panes: PaneWatch,
    /// When the panes may last have changed. A run of the tmux program does not count by itself.
    last_use: Option<Instant>,
    /// The tmux program has been run since the last listing.
    tmux_ran: bool,
    next: Next,
}

pub fn run(mut context: Context) -> Result<std::convert::Infallible> {
    let Some(_lock) = context.store.become_watcher(&context.machine)? else {
        bail!("a watcher is running already; `okaeri status` shows what it keeps");
    };
    // Reading many closed sessions even once would leave this process large for good.
    if context.store.records_path().metadata().is_ok_and(|file| file.len() > LARGE_RECORDS) {
        _ = host::chore(Task::Expire, &[])?.status();
    }
    context.store = context.store.without_older_closed();
    // Tests lengthen the timer, so that they cannot pass without events.
    let timer = std::env::var("OKAERI_WATCH_TIMER").ok().and_then(|seconds| seconds.parse().ok());
    let mut watcher = Watcher {
        context,
        events: Events::new()?,
        program: OwnProgram::find()?,
        timer: timer.map_or(TIMER, Duration::from_secs),
        known: None,
        endings: EndingWatch::default(),
        failed_scans: 0,
        is_rescanning: false,
        scan_cost: Duration::ZERO,
        tasks: Tasks::new(),
        files: FileChanges::default(),
        panes: PaneWatch::default(),
        last_use: None,
        tmux_ran: false,
        next: Next::default(),
    };
    watcher.scan(true)?;
    service::manager().signal_ready();
    log::info!("watching");
    loop {
        watcher.do_due_work()?;
        watcher.wait()?;
    }
}

impl Watcher {
    fn do_due_work(&mut self) -> Result<()> {
        let full_copy = self.next.full_copy.take();
        if self.next.plan.take() || self.next.claims.take() && self.have_claims_lapsed() {
            self.next.scan.request(Duration::ZERO);
        }
        if self.next.scan.take() || full_copy {
            self.scan(full_copy)?;
        }
        if self.next.files.take() {
            self.follow_files();
        }
        let has_new_agent = |known: &Known| known.snapshot.scan.has_new_agent(Pane::is_visible);
        if self.next.search.take() && self.known.as_ref().is_some_and(has_new_agent) {
            self.next.scan.request(Duration::ZERO);
        }
        if self.next.listing.take() | self.next.after_keys.take() {
            self.list_panes()?;
        }
        Ok(())
    }

    fn wait(&mut self) -> Result<()> {
        let mut limit = self.next.due_in().unwrap_or(self.timer);
        // What is due so soon would not be done any sooner, so the kernel gathers the events.
        if limit <= BURST || self.next.files.due_in().is_some() {
            std::thread::sleep(limit.min(BURST));
            limit = Duration::ZERO;
        }
        let wakeup = self.events.wait(limit)?;
        self.note(wakeup);
        Ok(())
    }

    /// Asks for the work that some events call for.
    fn note(&mut self, mut wakeup: Wakeup) {
        if let Some(known) = &self.known
            && self.endings.note_keys(&mut wakeup, &known.snapshot)
        {
            self.next.scan.request(LONGEST_PAUSE);
        }
        let mut is_use = !wakeup.typed.is_empty() || !wakeup.exited.is_empty();
        if wakeup.unknown && self.failed_scans == 0 {
            self.next.full_copy.request(BURST);
        }
        if !wakeup.exited.is_empty() {
            self.next.scan.request(BURST);
        }
        for path in &wakeup.paths {
            is_use |= self.note_path(path, wakeup.needs_renewal);
        }
        if wakeup.needs_renewal {
            self.watch();
        }
        if !wakeup.typed.is_empty() {
            self.next.search.request(SEARCH_INTERVAL);
        }
        if !wakeup.typed.is_empty() || wakeup.program_ran {
            self.next.after_keys.cancel();
            self.next.after_keys.request(LONGEST_PAUSE);
        }
        if is_use {
            self.last_use = Some(Instant::now());
        }
        if is_use || wakeup.program_ran {
            self.tmux_ran |= wakeup.program_ran;
            self.next.listing.request(4 * BURST);
        }
    }

    /// False if the change of this path means nothing.
    fn note_path(&mut self, path: &Path, may_be_directory: bool) -> bool {
        let Some(known) = &mut self.known else { return false };
        let store = &self.context.store;
        if known.paths.note(path, &mut self.files) {
            if may_be_directory {
                known.add_directories_at(path);
            }
            self.next.files.request(BURST);
            return true;
        }
        let needs_scan = if path == store.root() || path.parent() == Some(store.root()) {
            path == store.claims_directory() || !known.is_current(&self.context)
        } else if path.parent() == self.program.path.parent() {
            path == self.program.path
                || known.watch_list.arrivals.iter().any(|awaited| awaited == path)
        } else {
            true
        };
        if needs_scan {
            self.next.scan.request(BURST);
        }
        needs_scan
    }

    fn scan(&mut self, full_copy: bool) -> Result<()> {
        log::debug!("scanning");
        // On a slow machine a scan takes seconds, and a power cut in those would cost a turn.
        if let Some(known) = &self.known {
            known.copy(&self.context, &mut self.files);
        }
        let started = cpu_time();
        self.program.exec_if_replaced(|| {
            self.tasks.end_web_server();
            self.endings.holds.clear();
        });
        agents::reload();
        self.context.config = Config::load(&agents::names());
        self.context.config.problems.iter().for_each(|problem| log::warn!("{problem}"));
        agents::problems().iter().for_each(|problem| log::warn!("{problem}"));
        self.tasks.reap();
        // The scan must not find a process dead whose exit has not been read.
        let wakeup = self.events.wait(Duration::ZERO)?;
        self.note(wakeup);
        self.endings.sightings.exits.extend(self.events.take_exits());
        self.next.scan.cancel();
        // The scan reads every agent, but a file that changes during it has to be read again.
        self.files.to_read.clear();
        self.files.may_have_new_agent = false;

        let before = match Known::scan(&self.context, &self.endings.sightings) {
            Ok(known) => self.known.replace(known),
            Err(error) => {
                log::warn!("{error:#}");
                self.failed_scans += 1;
                let pause = doubled(SECOND, self.failed_scans, TIMER);
                self.next.scan.pause(pause);
                self.next.scan.request(pause);
                self.next.full_copy.cancel();
                // Sessions matter more than their records, so the first restore does not wait.
                self.tasks.start_due(&self.context, &Records::default(), Vec::new());
                return Ok(());
            }
        };
        let full_copy = std::mem::take(&mut self.failed_scans) > 0 || full_copy;
        // An agent may have read its last key, and ended, during the scan.
        let wakeup = self.events.wait(Duration::ZERO)?;
        self.note(wakeup);
        self.known.iter().for_each(|known| self.endings.renew(&known.snapshot));
        self.plan();
        self.watch();
        self.after_scan(before.filter(|_| !full_copy));
        self.scan_cost = cpu_time() - started;
        self.next.scan.pause((self.scan_cost * 5).clamp(6 * BURST, LONGEST_PAUSE));
        // What caused the scan often goes on, and a tmux command at its very end leaves no event.
        if !full_copy {
            self.last_use = Some(Instant::now());
            self.next.listing.request(SECOND);
        }
        self.ignore_own_use_of_tmux()
    }

    /// Copies what has changed since `before`, or else all, and asks for the next scan.
    fn after_scan(&mut self, before: Option<Known>) {
        let (context, Some(known)) = (&self.context, &self.known) else { return };
        let (records, seen) = (&known.snapshot.records, &known.snapshot.scan.observation);
        match before {
            Some(before) => {
                known.copy(context, &mut self.files);
                known.back_up_changed_sessions(context, &before.snapshot.records);
            }
            None => {
                copies::back_up_all(context, records);
                self.next.full_copy.cancel();
                self.next.full_copy.pause(SECOND);
                self.next.full_copy.request(self.timer);
            }
        }
        self.files.to_copy.clear();
        if let Some(wait) = needs::time_to_scan(context, &known.snapshot) {
            self.next.scan.request(wait);
        }
        if !seen.claimed.is_empty() {
            self.next.claims.request(SECOND);
        }
        // Only once in a row, so that panes that never stop changing do not keep it scanning.
        self.is_rescanning = !self.is_rescanning && panes::have_changed(&known.snapshot);
        if self.is_rescanning {
            self.next.scan.request(Duration::ZERO);
        }
    }

    /// Starts the tasks that are due.
    fn plan(&mut self) {
        let Some(known) = &mut self.known else { return };
        let needs = known.needs(&self.context);
        self.next.plan.cancel();
        if let Some(wait) = self.tasks.start_due(&self.context, &known.snapshot.records, needs) {
            self.next.plan.request(wait);
        }
    }

    fn watch(&mut self) {
        let Some(known) = &self.known else { return };
        let mut list = known.watch_list.clone();
        list.processes.extend(self.tasks.processes());
        list.uses.extend(self.endings.terminals());
        list.changes.extend(self.program.path.parent().map(Into::into));
        self.events.watch(&list);
    }

    /// A command that is killed gives up its claims without an event.
    fn have_claims_lapsed(&mut self) -> bool {
        let Some(known) = &self.known else { return false };
        let before = &known.snapshot.scan.observation.claimed;
        let have_lapsed = self.context.store.claimed().ok().as_ref() != Some(before);
        if !have_lapsed && !before.is_empty() {
            self.next.claims.request(SECOND);
        }
        have_lapsed
    }

    fn follow_files(&mut self) {
        let (started, Some(known)) = (cpu_time(), &mut self.known) else { return };
        known.copy(&self.context, &mut self.files);
        if !known.is_current(&self.context) {
            return self.next.scan.request(Duration::ZERO);
        }
        let files = std::mem::take(&mut self.files);
        let scan = &known.snapshot.scan;
        let is_starting = || scan.observation.live.iter().any(|live| live.is_starting());
        let reading = if files.may_have_new_agent
            && (is_starting()
                || scan.has_new_agent(|_| true)
                || scan.has_new_agent_elsewhere(&known.snapshot.records))
        {
            Reading::NeedsScan
        } else {
            known.read_again(&self.context, &Vec::from_iter(files.to_read), Changed::Files)
        };
        self.act_on(reading);
        // However busy the agents are, following their files takes a hundredth of a core.
        self.next.files.pause(((cpu_time() - started) * 100).min(LONGEST_PAUSE));
    }

    fn list_panes(&mut self) -> Result<()> {
        let Some(known) = &mut self.known else { return Ok(()) };
        if self.tmux_ran && known.snapshot.scan.has_new_server() {
            self.next.scan.request(Duration::ZERO);
        }
        let tmux_ran = std::mem::take(&mut self.tmux_ran) && self.panes.any_server_has_run();
        if tmux_ran {
            self.last_use = Some(Instant::now());
        }
        let unused_for = self.last_use.map(|at| at.elapsed());
        if unused_for.is_none() && !known.snapshot.scan.needs_screens() {
            return Ok(());
        }
        let changes = self.panes.check(&mut known.snapshot);
        let has_new_client = || {
            let terminals = scan::client_terminals(&known.snapshot.scan);
            terminals.iter().any(|terminal| !known.watch_list.uses.contains(terminal))
        };
        let reading = if changes.needs_scan || tmux_ran && has_new_client() {
            Reading::NeedsScan
        } else {
            known.read_again(&self.context, &changes.printed, Changed::Pane(&changes.screens))
        };
        // A program takes a moment to answer a key, so the last listing comes well after the last use.
        let delay = if changes.is_starting { START_UP } else { SECOND };
        self.last_use = self.last_use.filter(|_| unused_for.is_some_and(|unused| unused < delay));
        if self.last_use.is_some() || known.snapshot.scan.needs_screens() {
            self.next.listing.request(Duration::ZERO);
        } else if !changes.printed.is_empty() && panes::have_changed(&known.snapshot) {
            self.next.scan.request(Duration::ZERO);
        }
        self.next.listing.pause(LISTING_INTERVAL);
        if changes.other_pane_changed {
            self.next.scan.request((self.scan_cost * 100).min(10 * SECOND));
        }
        self.act_on(reading);
        self.ignore_own_use_of_tmux()
    }

    fn act_on(&mut self, reading: Reading) {
        match reading {
            Reading::NothingDue => {}
            Reading::NeedsPlan => {
                let before = self.tasks.processes().count();
                self.plan();
                if self.tasks.processes().count() != before {
                    self.watch();
                }
            }
            Reading::NeedsScan => self.next.scan.request(Duration::ZERO),
        }
    }

    /// Drops the events of the watcher's own tmux commands. Those of another's go with them, so a
    /// listing has to come last, or be due.
    fn ignore_own_use_of_tmux(&mut self) -> Result<()> {
        if let Some(known) = &self.known {
            self.panes.note_server_times(&known.snapshot.scan);
        }
        let wakeup = self.events.wait(Duration::ZERO)?;
        self.note(Wakeup { program_ran: false, ..wakeup });
        Ok(())
    }
}
