//! The watcher: look, save, hand out chores, sleep until the kernel says to look again.

mod agenda;
mod interests;

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};
use std::process::Child;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::chores::Chore;
use super::launch::menu;
use super::{Keeper, Survey, Vantage};
use crate::agents;
use crate::config::Config;
use crate::host::{Events, Process, service};
use crate::model::{ProcessId, State};

/// Behind the kernel's events, for what they miss.
const TIMER: Duration = Duration::from_secs(60);
/// Events come in bursts, and one look serves a whole burst.
const SETTLE: Duration = Duration::from_millis(40);
const LEAST_INTERVAL: Duration = Duration::from_millis(200);
/// After a look or a chore that has failed.
const RETRY: Duration = Duration::from_secs(3);
/// After a refusal to park or relink, which is not likely to change soon.
const LONG_RETRY: Duration = Duration::from_secs(3600);

/// Told of each look. Gives the time until a notification is due to be sent, if one is waiting.
pub type Listener<'a> = &'a mut dyn FnMut(&Keeper, &Survey) -> Option<Duration>;

struct Watcher {
    keeper: Keeper,
    events: Events,
    running: Vec<(Chore, Child)>,
    /// By record and kind of chore: when that last failed to change anything.
    failed: HashMap<(String, Discriminant<Chore>), Instant>,
    /// How long each tmux server had run when it was last listed.
    servers: Vec<(ProcessId, Option<u64>)>,
    last_look: Instant,
}

pub fn run(keeper: Keeper, listener: Listener) -> Result<std::convert::Infallible> {
    let Some(_lock) = keeper.store.become_watcher(&keeper.machine)? else {
        bail!("a watcher is running already; `okaeri status` shows what it keeps");
    };
    let mut watcher = Watcher {
        keeper,
        events: Events::new()?,
        running: Vec::new(),
        failed: HashMap::new(),
        servers: Vec::new(),
        last_look: Instant::now(),
    };
    // What has died before now has died unwatched.
    if let Err(error) = watcher.keeper.record(&Vantage::default()) {
        log::warn!("{error:#}");
    }
    service::manager().signal_ready();
    watcher.hand_out(Chore::Boot);
    let mut announced = false;
    loop {
        let next = watcher.look(listener).unwrap_or_else(|error| {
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

impl Watcher {
    /// Gives the time until the next look is due.
    fn look(&mut self, listener: Listener) -> Result<Duration> {
        self.last_look = Instant::now();
        self.keeper.config = Config::load(&agents::names());
        self.keeper.config.problems.iter().for_each(|problem| log::warn!("{problem}"));
        self.reap();
        let vantage = Vantage { watched: true, fatal_signals: self.events.take_fatal_signals() };
        self.events.forget_uses();
        let survey = self.keeper.record(&vantage)?;
        let mut interests = interests::of(&self.keeper, &survey);
        self.servers = survey
            .look
            .servers
            .iter()
            .map(|server| (server.id.clone(), cpu_time(&server.id)))
            .collect();

        survey.look.troubles.iter().for_each(|trouble| log::warn!("{trouble}"));
        for event in &survey.events {
            log::info!("{}: {} ({})", event.name, event.what, event.why);
        }
        let mut agenda = agenda::of(&self.keeper, &survey);
        if let Some(wait) = listener(&self.keeper, &survey) {
            agenda.add(Chore::Deliver, wait);
        }
        for chore in std::mem::take(&mut agenda.due) {
            let since_failure = chore_keys(&chore)
                .filter_map(|key| {
                    Some(self.failed.get(&(key.into(), discriminant(&chore)))?.elapsed())
                })
                .min();
            let retry = if matches!(chore, Chore::Park { .. } | Chore::Relink { .. }) {
                LONG_RETRY
            } else {
                RETRY
            };
            match since_failure.and_then(|since| retry.checked_sub(since)) {
                Some(wait) => agenda.look_in(wait),
                None => self.hand_out(chore),
            }
        }
        self.answer_late_menus(&survey);
        self.keeper.secure_all(&survey.ledger);

        let chores = self
            .running
            .iter()
            .map(|(_, child)| Process::find(child.id()).map(|process| process.id()));
        let chores: Option<Vec<_>> = chores.collect();
        let chore_has_ended = chores.is_none();
        interests.processes.extend(chores.unwrap_or_default());
        let missed = self.events.watch(&interests);
        Ok(if missed || chore_has_ended {
            Duration::ZERO
        } else {
            agenda.next.unwrap_or(TIMER).min(TIMER)
        })
    }

    fn sleep(&mut self, limit: Duration) -> Result<()> {
        let deadline = Instant::now() + limit;
        while let Some(left) = deadline.checked_duration_since(Instant::now()) {
            let wakeup = self.events.wait(left)?;
            // tmux runs for other users too, and for the watcher's own looks.
            let server_has_run = || {
                self.servers.iter().any(|(id, before)| before.is_none() || cpu_time(id) != *before)
            };
            if wakeup.changed || (wakeup.used && server_has_run()) {
                break;
            }
        }
        std::thread::sleep(LEAST_INTERVAL.saturating_sub(self.last_look.elapsed()).max(SETTLE));
        self.events.wait(Duration::ZERO).map(drop)
    }

    fn hand_out(&mut self, mut chore: Chore) {
        let busy: Vec<_> = self.running.iter().flat_map(|(chore, _)| chore_keys(chore)).collect();
        if let Chore::Revive { ids } = &mut chore {
            ids.retain(|id| !busy.contains(&id.as_str()));
        }
        if chore_keys(&chore).all(|key| busy.contains(&key)) {
            return;
        }
        match chore.spawn() {
            Ok(child) => self.running.push((chore, child)),
            Err(error) => log::warn!("{error:#}"),
        }
    }

    fn reap(&mut self) {
        self.failed.retain(|_, at| at.elapsed() < LONG_RETRY);
        self.running.retain_mut(|(chore, child)| match child.try_wait() {
            Ok(None) => true,
            // 1 is a verdict, and is on record.
            Ok(Some(status)) if matches!(status.code(), Some(0 | 1)) => false,
            _ => {
                self.failed.extend(
                    chore_keys(chore)
                        .map(|key| ((key.to_owned(), discriminant(chore)), Instant::now())),
                );
                false
            }
        });
    }

    /// The menu may open just after the agent has called itself ready.
    fn answer_late_menus(&self, survey: &Survey) {
        let unclaimed = survey
            .ledger
            .sessions
            .iter()
            .filter(|record| !survey.look.seen.claimed.contains(&record.id));
        for record in unclaimed.filter(|record| record.state == State::Blocked) {
            if let Some(run) = record.live_run().filter(|run| run.by_okaeri && !run.used)
                && let (Ok(agent), Some(tmux)) =
                    (agents::named(&record.agent), survey.look.tmux(record))
                && survey.look.pane(run).is_some_and(|pane| !pane.session_attached)
                && survey.look.activity(record).is_some()
                && let Some(note) =
                    menu::answer(agent, self.keeper.config.restore.resume_menu, tmux, &run.pane)
            {
                log::info!("{}: {note}", record.name);
            }
        }
    }
}

/// What no two chores may be working on at once.
fn chore_keys(chore: &Chore) -> impl Iterator<Item = &str> {
    let own = match chore {
        Chore::Boot => Some("boot"),
        Chore::Deliver => Some("deliver"),
        _ => None,
    };
    chore.ids().iter().map(String::as_str).chain(own)
}

fn cpu_time(server: &ProcessId) -> Option<u64> {
    Process::identified(server)?.cpu_time()
}
