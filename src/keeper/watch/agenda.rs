//! What is due now, and when the next thing will be.

use std::time::Duration;

use jiff::Timestamp;

use crate::host;
use crate::keeper::chores::Chore;
use crate::keeper::{Keeper, Survey};
use crate::model::{Activity, Cause, Record, State, life_cycle};

/// No file changes when an agent stops at a dialog, so one that is starting is looked at again.
const START_UP: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Agenda {
    pub due: Vec<Chore>,
    pub next: Option<Duration>,
}

impl Agenda {
    pub fn add(&mut self, chore: Chore, wait: Duration) {
        match (chore, self.due.iter_mut().find(|due| matches!(due, Chore::Revive { .. }))) {
            _ if !wait.is_zero() => self.look_in(wait),
            // Together, so that they are paced.
            (Chore::Revive { ids }, Some(Chore::Revive { ids: others })) => others.extend(ids),
            (chore, _) => self.due.push(chore),
        }
    }

    pub fn look_in(&mut self, wait: Duration) {
        self.next = Some(self.next.map_or(wait, |next| next.min(wait)));
    }
}

fn since(then: Timestamp, now: Timestamp) -> Duration {
    now.duration_since(then).try_into().unwrap_or_default()
}

pub fn of(keeper: &Keeper, survey: &Survey) -> Agenda {
    let (seen, config) = (&survey.look.seen, &keeper.config);
    let mut agenda = Agenda::default();
    for sighting in seen.sightings.iter().filter(|sighting| !sighting.is_settled()) {
        let age = since(sighting.started, seen.clock.now);
        if age < START_UP {
            agenda.look_in((age / 4).max(Duration::from_millis(400)));
        }
    }
    if seen.stopping {
        return agenda;
    }
    for record in survey
        .ledger
        .sessions
        .iter()
        .filter(|r| r.machine == keeper.machine && !seen.claimed.contains(&r.id))
    {
        let ended = record.run.as_ref().and_then(|run| run.ended).unwrap_or_default();
        let dead_for = Duration::from_millis(seen.clock.uptime_ms.saturating_sub(ended));
        let id = record.id.clone();
        match record.cause {
            Some(Cause::Quiet) => {
                agenda.look_in(config.watch.close_after.0.saturating_sub(dead_for))
            }
            Some(Cause::Crashed) => agenda.add(
                Chore::Revive { ids: vec![id] },
                life_cycle::revival_delay(record.crashes).saturating_sub(dead_for),
            ),
            Some(Cause::NoTmux)
                if survey.look.troubles.is_empty()
                    && record.crashes <= config.watch.revive_limit =>
            {
                let delay = life_cycle::revival_delay(record.crashes + 2);
                agenda.add(
                    Chore::Revive { ids: vec![id] },
                    delay.saturating_sub(since(record.since, seen.clock.now)),
                );
            }
            Some(Cause::NoDirectory) if record.cwd.path().is_dir() => {
                agenda.add(Chore::Revive { ids: vec![id] }, Duration::ZERO)
            }
            _ => {
                if let Some(wait) = keeper.time_to_relink(record, survey) {
                    agenda.add(Chore::Relink { id }, wait);
                } else if let Some(wait) = keeper.time_to_park(record, survey) {
                    // One at a time: each may be what keeps another from being the last.
                    if !agenda.due.iter().any(|due| matches!(due, Chore::Park { .. })) {
                        agenda.add(Chore::Park { id }, wait);
                    }
                }
            }
        }
    }
    agenda
}

impl Keeper {
    /// Only a process that okaeri launched, that nobody has used, and that should have had a link.
    pub fn time_to_relink(&self, record: &Record, survey: &Survey) -> Option<Duration> {
        let run = record
            .live_run()
            .filter(|run| run.by_okaeri && run.ready && !run.used && !run.was_linked)?;
        let idle = survey.look.activity(record) == Some(Activity::Idle);
        let attended = survey.look.pane(run)?.session_attached;
        if !record.had_link || record.relinks >= self.config.watch.relink_limit || !idle || attended
        {
            return None;
        }
        // Without a network an attempt would be wasted.
        if !self.config.restore.network_wait.0.is_zero() && !host::has_default_route() {
            return None;
        }
        let delay = self.config.watch.relink_after.0 * 2u32.pow(record.relinks.min(8));
        Some(delay.saturating_sub(since(record.since, survey.look.seen.clock.now)))
    }

    /// Never a busy session, one that somebody is looking at, or the last that a phone can reach.
    pub fn time_to_park(&self, record: &Record, survey: &Survey) -> Option<Duration> {
        let after = self.config.watch.park_after?.0;
        let (look, run) = (&survey.look, record.live_run()?);
        let running = || {
            survey
                .ledger
                .sessions
                .iter()
                .filter(|r| r.state == State::Running && r.machine == self.machine)
        };
        let is_linked =
            |record: &Record| look.sighting(record).is_some_and(|sighting| sighting.report.linked);
        // Where no link shows, any session may be the one that is reached.
        let any_linked = running().any(is_linked);
        let last_reachable =
            running().filter(|r| is_linked(r) || !any_linked).max_by_key(|r| r.last_used)?;
        let spared = last_reachable.id == record.id
            || look.pane(run)?.session_attached
            || record.doubt.is_some();
        let idle = record.state == State::Running && look.activity(record) == Some(Activity::Idle);
        (idle && !spared).then(|| {
            after.saturating_sub(since(record.last_used.max(record.since), look.seen.clock.now))
        })
    }
}
