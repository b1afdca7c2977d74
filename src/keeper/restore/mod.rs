//! Bringing many sessions back.

mod dry_run;
pub mod leftovers;
mod open;
mod pacing;
pub mod selection;
mod tally;

use std::collections::{BTreeSet, HashMap, VecDeque};

use anyhow::Result;
use jiff::Timestamp;
use tally::Tally;

use super::launch::desk::Desk;
use super::launch::environment;
use super::launch::handoff::Handoff;
use super::launch::recipe::Recipe;
use super::paste::okaeri;
use super::{Keeper, Selection, Taken};
use crate::model::plan::{self, Step};
use crate::model::{Cause, Environment, LaunchResult, OsText, Outcome, Record, State};
use crate::{host, wait};

pub struct Manner {
    /// What goes under the recorded variables, and what a new tmux server gets.
    pub env: Environment,
    /// Start without the conversation if it cannot be resumed.
    pub fall_back: bool,
    /// For a session that has never run.
    pub first_arguments: Option<Vec<OsText>>,
}

/// Told how many verdicts there will be: once at the start, and with each as it arrives.
pub type Progress<'a> = &'a mut dyn FnMut(Option<&LaunchResult>, usize);

type Desks = HashMap<OsText, Result<Desk, String>>;

impl Keeper {
    pub fn restore(&self, selection: &Selection, progress: Progress) -> Result<Vec<LaunchResult>> {
        // The login shell may be slow, so it is asked while everything else is looked at.
        let login = std::thread::spawn(|| environment::of_login(environment::of_caller()));
        let choose = |ledger: &mut _, look: &_, events: &mut _| {
            self.tmux_program(ledger)?;
            self.select(selection, ledger, look, events)
        };
        // Sessions matter more than their records, which a later snapshot can still bring up to date.
        let taken = self.take(choose, |error| {
            log::warn!("{error:#}");
            Ok(())
        });
        if let Ok(taken) = &taken {
            self.secure_all(&taken.survey.ledger);
            for trouble in &taken.survey.look.troubles {
                log::warn!("{trouble}");
            }
        }
        let env = login.join().unwrap_or_else(|_| environment::of_caller());
        let mut taken = taken?;
        self.make_way(&mut taken, selection)?;
        let manner = Manner { env, fall_back: true, first_arguments: None };
        let verdicts = self.bring_back(taken, &manner, progress);
        if selection.names.is_empty()
            && let Err(error) = self.restore_other_sessions(&manner.env)
        {
            log::warn!("cannot restore the tmux sessions without agents: {error:#}");
        }
        Ok(verdicts)
    }

    pub(super) fn bring_back(
        &self,
        taken: Taken,
        manner: &Manner,
        progress: Progress,
    ) -> Vec<LaunchResult> {
        let Taken { survey, records, claims } = taken;
        let total = records.len();
        progress(None, total);
        let any_to_launch = records.iter().any(|record| !record.state.is_live());
        let open = if any_to_launch { self.open_conversations(&survey) } else { HashMap::new() };
        let (mut settled, mut queue) = (Vec::new(), VecDeque::new());
        for (record, step) in plan::steps(records, open) {
            match step {
                Step::Alive => settled.push(already_alive(record)),
                Step::OpenElsewhere(place) => settled
                    .push(LaunchResult::new(record, Outcome::Running).because(open_in(&place))),
                Step::Launch => match Recipe::new(&record, &manner.env) {
                    Ok(recipe) => queue.push_back((record, recipe)),
                    Err(obstacle) => {
                        settled.push(self.refused(record, obstacle.cause, obstacle.sentence()))
                    }
                },
            }
        }

        let mut tally = Tally::new(self, claims, progress, total);
        settled.into_iter().for_each(|verdict| tally.add(verdict));
        tally.save(&Desks::new());
        let waited = self.wait_for_network(queue.iter().map(|(record, _)| record));
        Handoff::tidy(&self.store);
        let sockets: BTreeSet<_> =
            queue.iter().map(|(record, _)| record.place.socket.clone()).collect();
        let prepare = |socket: &OsText| {
            Desk::prepare(self, &survey, socket.path(), &manner.env)
                .map_err(|error| format!("{error:#}"))
        };
        let desks: Desks =
            sockets.into_iter().map(|socket| (socket.clone(), prepare(&socket))).collect();
        // tmux-resurrect, or a person, may have opened some of them since the last look.
        if (waited || desks.values().flatten().any(|desk| desk.beside_resurrect))
            && let Ok(now) = self.preview(survey.ledger)
        {
            let open = self.open_conversations(&now);
            queue.retain(|(record, _)| {
                let place = record.conversation_id().and_then(|id| open.get(id));
                place
                    .inspect(|place| {
                        tally.add(
                            LaunchResult::new(record.clone(), Outcome::Running)
                                .because(open_in(place)),
                        )
                    })
                    .is_none()
            });
        }
        self.launch_all(queue, &desks, manner, &mut tally);
        std::thread::scope(|scope| {
            scope.spawn(|| desks.values().flatten().for_each(Desk::dismiss_holder));
            tally.save(&desks);
        });
        tally.verdicts
    }

    fn refused(&self, mut record: Record, cause: Cause, reason: String) -> LaunchResult {
        let command = match cause {
            Cause::NoDirectory => Some(okaeri("restore", &record.name, &[])),
            _ => self.resume_line(&record),
        };
        record.crashes += u32::from(cause == Cause::NoTmux);
        record.enter(State::Failed, cause, reason.clone(), Timestamp::now());
        LaunchResult {
            command,
            cut_off_mid_turn: record.mid_turn,
            ..LaunchResult::new(record, Outcome::Failed).because(reason)
        }
    }

    /// Remote Control gives up for good if the network is down as it starts. True if it was.
    fn wait_for_network<'a>(&self, mut launching: impl Iterator<Item = &'a Record>) -> bool {
        let limit = self.config.restore.network_wait.0;
        let first_since_boot = |record: &Record| {
            record.process().is_none_or(|process| process.boot != host::boot_id())
        };
        if limit.is_zero()
            || !launching.any(|record| record.had_link && first_since_boot(record))
            || host::has_default_route()
        {
            return false;
        }
        log::info!("waiting up to {} for the network", humantime::format_duration(limit));
        if !wait::until(limit, host::has_default_route) {
            log::warn!("there is no default route; going on without the network");
        }
        true
    }
}

fn open_in(place: &str) -> String {
    format!("its conversation is open in {place}")
}

fn already_alive(record: Record) -> LaunchResult {
    match record.state {
        State::Blocked => LaunchResult {
            reason: record.reason.clone(),
            command: Some(okaeri("attach", &record.name, &[])),
            ..LaunchResult::new(record, Outcome::Blocked)
        },
        _ => LaunchResult::new(record, Outcome::Running),
    }
}
