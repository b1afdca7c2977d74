//! Bringing many sessions back: in what order, how many at once, and when they are recorded.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::bring_back::{Job, okaeri};
use super::desk::Desk;
use super::handoff::Handoff;
use super::recipe::{Intent, Recipe};
use super::{Keeper, Selection, Survey, Taken, environment, observe};
use crate::model::plan::{self, Step};
use crate::model::{Cause, Environment, Event, Outcome, Record, State, Text, Verdict};
use crate::store::Claims;
use crate::{agents, child, host};

/// A start that has taken this long no longer holds the others up.
const PATIENCE: Duration = Duration::from_secs(20);
const SAVE_INTERVAL: Duration = Duration::from_millis(250);

pub struct Manner {
    /// What goes under the recorded variables, and what a new tmux server gets.
    pub env: Environment,
    /// Start without the conversation if it cannot be resumed.
    pub fall_back: bool,
    /// For a session that has never run.
    pub first_arguments: Option<Vec<Text>>,
}

/// Told how many verdicts there will be: once at the start, and with each as it arrives.
pub type Progress<'a> = &'a mut dyn FnMut(Option<&Verdict>, usize);

type Desks = HashMap<Text, Result<Desk, String>>;

impl Keeper {
    pub fn restore(&self, selection: &Selection, progress: Progress) -> Result<Vec<Verdict>> {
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
        }
        let env = login.join().unwrap_or_else(|_| environment::of_caller());
        let mut taken = taken?;
        self.make_way(&mut taken, selection)?;
        let manner = Manner {
            env,
            fall_back: true,
            first_arguments: None,
        };
        let verdicts = self.bring_back(taken, &manner, progress);
        if selection.names.is_empty()
            && let Err(error) = self.restore_other_sessions(&manner.env)
        {
            log::warn!("cannot restore the tmux sessions without agents: {error:#}");
        }
        Ok(verdicts)
    }

    /// What [`Keeper::restore`] would do.
    pub fn intentions(&self, selection: &Selection) -> Result<Vec<Intent>> {
        let mut survey = self.preview(self.store.read()?)?;
        let ids = self.select(selection, &mut survey.ledger, &survey.look, &mut Vec::new())?;
        let mut records: Vec<_> = ids
            .iter()
            .filter_map(|id| survey.ledger.get(id))
            .cloned()
            .collect();
        records
            .iter_mut()
            .for_each(|record| selection.redirect(record));
        let env = environment::of_login(environment::of_caller());
        let intend = |(record, step): (Record, Step)| {
            let (action, reason) = match (step, Recipe::new(&record, &env)) {
                (Step::Alive, _) => ("skip", Some("it is running".into())),
                (Step::OpenElsewhere(place), _) => ("skip", Some(open_in(&place))),
                (Step::Launch, Err(obstacle)) => ("refuse", Some(obstacle.sentence())),
                (Step::Launch, Ok(recipe)) => {
                    match self.conversation_to_resume(recipe.agent, &record) {
                        Some(conversation) => {
                            ("resume", self.damage(recipe.agent, &record, conversation))
                        }
                        None => (
                            "start",
                            record.doubt.as_ref().map(|doubt| doubt.why.clone()),
                        ),
                    }
                }
            };
            let command = matches!(action, "resume" | "start")
                .then(|| self.resume_line(&record))
                .flatten();
            Intent {
                record,
                action,
                reason,
                command,
            }
        };
        Ok(plan::steps(records, self.open_conversations(&survey))
            .into_iter()
            .map(intend)
            .collect())
    }

    pub(super) fn bring_back(
        &self,
        taken: Taken,
        manner: &Manner,
        progress: Progress,
    ) -> Vec<Verdict> {
        let Taken {
            survey,
            records,
            claims,
        } = taken;
        let total = records.len();
        progress(None, total);
        let any_to_launch = records.iter().any(|record| !record.state.is_live());
        let open = if any_to_launch {
            self.open_conversations(&survey)
        } else {
            HashMap::new()
        };
        let (mut settled, mut queue) = (Vec::new(), VecDeque::new());
        for (record, step) in plan::steps(records, open) {
            match step {
                Step::Alive => settled.push(already_alive(record)),
                Step::OpenElsewhere(place) => {
                    settled.push(Verdict::new(record, Outcome::Running).because(open_in(&place)))
                }
                Step::Launch => match Recipe::new(&record, &manner.env) {
                    Ok(recipe) => queue.push_back((record, recipe)),
                    Err(obstacle) => {
                        settled.push(self.refused(record, obstacle.cause, obstacle.sentence()))
                    }
                },
            }
        }

        let mut tally = Tally {
            keeper: self,
            claims,
            progress,
            total,
            verdicts: Vec::new(),
            saved: 0,
            last_save: Instant::now(),
        };
        settled.into_iter().for_each(|verdict| tally.add(verdict));
        tally.save(&Desks::new());
        self.wait_for_network(queue.iter().map(|(record, _)| record));
        Handoff::tidy(&self.store);
        let sockets: BTreeSet<_> = queue
            .iter()
            .map(|(record, _)| record.place.socket.clone())
            .collect();
        let prepare = |socket: &Text| {
            Desk::prepare(self, &survey, socket.path(), &manner.env)
                .map_err(|error| format!("{error:#}"))
        };
        let desks: Desks = sockets
            .into_iter()
            .map(|socket| (socket.clone(), prepare(&socket)))
            .collect();
        // tmux-resurrect may have opened some of them since the last look.
        if desks.values().flatten().any(|desk| desk.beside_resurrect)
            && let Ok(now) = self.preview(survey.ledger)
        {
            let open = self.open_conversations(&now);
            queue.retain(|(record, _)| {
                let place = record.conversation_id().and_then(|id| open.get(id));
                place
                    .inspect(|place| {
                        tally.add(
                            Verdict::new(record.clone(), Outcome::Running).because(open_in(place)),
                        )
                    })
                    .is_none()
            });
        }
        self.launch_all(queue, &desks, manner, &mut tally);
        tally.save(&desks);
        tally.verdicts
    }

    fn launch_all(
        &self,
        mut queue: VecDeque<(Record, Recipe)>,
        desks: &Desks,
        manner: &Manner,
        tally: &mut Tally,
    ) {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let (sender, verdicts) = mpsc::channel();
        let mut starting: HashMap<String, Instant> = HashMap::new();
        // A login refreshes a token that works once, so one agent gets to do that before the rest.
        let mut tries_alone = 3;
        std::thread::scope(|scope| {
            while !queue.is_empty() || !starting.is_empty() {
                while let Some((_, recipe)) = queue.front() {
                    let pace = || {
                        plan::pace(
                            cores,
                            host::available_memory(),
                            recipe.agent.profile().memory_mb,
                        )
                    };
                    let busy = starting
                        .values()
                        .filter(|since| since.elapsed() < PATIENCE)
                        .count();
                    if busy > 0 && (tries_alone > 0 || busy >= pace()) {
                        break;
                    }
                    let Some((record, recipe)) = queue.pop_front() else {
                        break;
                    };
                    tries_alone -= i32::from(busy < starting.len());
                    starting.insert(record.id.clone(), Instant::now());
                    let sender = sender.clone();
                    scope.spawn(move || {
                        sender.send(match &desks[&record.place.socket] {
                            Ok(desk) => Job::new(self, desk, manner, recipe, record).run(),
                            Err(trouble) => {
                                self.refused(record, Cause::LaunchFailed, trouble.clone())
                            }
                        })
                    });
                }
                if tally.last_save.elapsed() >= SAVE_INTERVAL {
                    tally.save(desks);
                }
                if let Ok(verdict) = verdicts.recv_timeout(SAVE_INTERVAL) {
                    starting.remove(&verdict.record.id);
                    tries_alone = if verdict.record.state == State::Running {
                        0
                    } else {
                        tries_alone - 1
                    };
                    tally.add(verdict);
                }
            }
        });
    }

    fn refused(&self, mut record: Record, cause: Cause, reason: String) -> Verdict {
        let command = match cause {
            Cause::NoDirectory => Some(okaeri("restore", &record.name, &[])),
            _ => self.resume_line(&record),
        };
        record.enter(State::Failed, cause, reason.clone(), Timestamp::now());
        Verdict {
            command,
            cut_off_mid_turn: record.mid_turn,
            ..Verdict::new(record, Outcome::Failed).because(reason)
        }
    }

    /// Remote Control gives up for good if the network is down as it starts.
    fn wait_for_network<'a>(&self, mut launching: impl Iterator<Item = &'a Record>) {
        let limit = self.config.restore.network_wait.0;
        let first_since_boot = |record: &Record| {
            record
                .process()
                .is_none_or(|process| process.boot != host::boot_id())
        };
        if limit.is_zero()
            || !launching.any(|record| record.had_link && first_since_boot(record))
            || host::has_default_route()
        {
            return;
        }
        log::info!(
            "waiting up to {} for the network",
            humantime::format_duration(limit)
        );
        if child::wait_for(limit, || host::has_default_route().then_some(())).is_none() {
            log::warn!("there is no default route; going on without the network");
        }
    }

    /// Where each open conversation is: in tmux, outside it, or in the background.
    pub(super) fn open_conversations(&self, survey: &Survey) -> HashMap<String, String> {
        let mut open = HashMap::new();
        let process = |pid: u32| format!("process {pid}");
        for (agent, env) in self.homes(&survey.ledger) {
            for entry in agent
                .registered(&env)
                .into_iter()
                .filter(|entry| entry.alive)
            {
                open.extend(
                    entry
                        .report
                        .conversation_id()
                        .map(|id| (id.into(), process(entry.pid))),
                );
            }
        }
        for sighting in survey
            .look
            .strays()
            .iter()
            .chain(&survey.look.seen.sightings)
        {
            let place = sighting.seat.as_ref().map_or_else(
                || process(sighting.process.pid),
                |seat| format!("tmux session {}", seat.name),
            );
            let mut ids: Vec<String> = sighting
                .report
                .conversation_id()
                .map(Into::into)
                .into_iter()
                .collect();
            // One that is still starting has not said what it has open, but its arguments do.
            if !sighting.report.ready
                && let Ok(agent) = agents::named(&sighting.agent)
            {
                let process = survey.look.processes.identified(&sighting.process);
                ids.extend(process.and_then(|process| {
                    agent.requested_conversation(agents::command_line::split(process.argv()).1)
                }));
            }
            for id in ids {
                match sighting.launched_for {
                    // Its verdict is waited for instead.
                    Some(_) => open.remove(&id),
                    None => open.insert(id, place.clone()),
                };
            }
        }
        open
    }
}

fn open_in(place: &str) -> String {
    format!("its conversation is open in {place}")
}

fn already_alive(record: Record) -> Verdict {
    match record.state {
        State::Blocked => Verdict {
            reason: record.reason.clone(),
            command: Some(okaeri("attach", &record.name, &[])),
            ..Verdict::new(record, Outcome::Blocked)
        },
        _ => Verdict::new(record, Outcome::Running),
    }
}

/// The verdicts so far. They are saved in batches, since each save writes all the records.
struct Tally<'a> {
    keeper: &'a Keeper,
    claims: Claims,
    progress: Progress<'a>,
    total: usize,
    verdicts: Vec<Verdict>,
    saved: usize,
    last_save: Instant,
}

impl Tally<'_> {
    fn add(&mut self, verdict: Verdict) {
        (self.progress)(Some(&verdict), self.total);
        self.verdicts.push(verdict);
    }

    fn save(&mut self, desks: &Desks) {
        let batch = &self.verdicts[self.saved..];
        self.saved = self.verdicts.len();
        let write = || -> Result<()> {
            let mut edit = self.keeper.store.edit()?;
            let mut events = Vec::new();
            for verdict in batch {
                edit.ledger.put(verdict.record.clone())?;
                if verdict.outcome != Outcome::Running {
                    let event = Event::new(
                        &verdict.record,
                        verdict.outcome.word(),
                        verdict.explanation(),
                        Timestamp::now(),
                    );
                    events.push(Event {
                        cause: verdict.record.cause,
                        ..event
                    });
                }
            }
            edit.commit(&events)
        };
        if batch.is_empty() {
            return;
        }
        // Unreleased, a pane still says whose it is, and the next snapshot records it.
        match write() {
            Err(error) => log::warn!("{error:#}"),
            Ok(()) => {
                for desk in desks.values().flatten() {
                    let here = |verdict: &Verdict| {
                        let run = verdict
                            .record
                            .live_run()
                            .filter(|run| run.server == desk.server && run.by_okaeri)?;
                        Some((
                            run.pane.clone(),
                            observe::shows_crash_by_pane(&verdict.record),
                        ))
                    };
                    desk.tmux
                        .release(&batch.iter().filter_map(here).collect::<Vec<_>>());
                }
            }
        }
        batch
            .iter()
            .for_each(|verdict| self.claims.release(&verdict.record.id));
        self.last_save = Instant::now();
    }
}
