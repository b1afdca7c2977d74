//! A machine on which anything may happen, and what must hold after each look at it.

use std::collections::{BTreeMap, HashMap, HashSet};

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::Config;

use super::tests::{POLICY, death, pass, sighting};
use super::*;
use crate::model::plan::{self, Step};
use crate::model::samples::{seeded, words};
use crate::model::{Cause, Clock, Launch, LiveAgent, ProcessId, Trace};

#[derive(Clone, Debug)]
enum Happening {
    Start,
    /// The user resumes, by hand, a conversation that is not open.
    Reopen(Index),
    Clear(Index),
    /// `/exit`, a crash, or a signal that it tidies up after.
    End(Index, Trace),
    KillServer,
    /// The agents go first, and perhaps something looks before the machine is off.
    Shutdown(bool),
    PowerCut,
    Watch(bool),
    Wait(u64),
    Snapshot,
    Restore,
}

fn happening() -> impl Strategy<Value = Happening> {
    let trace = prop::sample::select(&[Trace::Quit, Trace::Crash, Trace::None][..]);
    prop_oneof![
        4 => Just(Happening::Start),
        1 => any::<Index>().prop_map(Happening::Reopen),
        2 => any::<Index>().prop_map(Happening::Clear),
        4 => (any::<Index>(), trace).prop_map(|(who, trace)| Happening::End(who, trace)),
        1 => Just(Happening::KillServer),
        1 => any::<bool>().prop_map(Happening::Shutdown),
        1 => Just(Happening::PowerCut),
        2 => any::<bool>().prop_map(Happening::Watch),
        2 => (1..60u64).prop_map(Happening::Wait),
        2 => Just(Happening::Snapshot),
        2 => Just(Happening::Restore),
    ]
}

#[derive(Default)]
struct Machine {
    ledger: Records,
    clock: Clock,
    watched: bool,
    stopping: bool,
    server: ProcessId,
    agents: Vec<LiveAgent>,
    last_number: u32,
    dead: HashMap<ProcessId, (LiveAgent, Trace)>,
    /// Processes that the user ended, or may have.
    dismissed: HashSet<ProcessId>,
    /// Every conversation that okaeri has seen.
    known: HashSet<String>,
    /// By conversation: the flags that the user last opened it with.
    flags: BTreeMap<String, Vec<OsText>>,
}

fn talk(agent: &LiveAgent) -> &str {
    agent.report.conversation_id().unwrap()
}

impl Machine {
    fn launch(&mut self, conversation: &str, args: Vec<OsText>) -> LiveAgent {
        self.last_number += 1;
        let mut agent = sighting(&self.clock.boot, self.last_number, conversation);
        agent.started = self.clock.now;
        agent.seat.as_mut().unwrap().server = self.server.clone();
        agent.launch = Some(Launch { args, ..Launch::default() });
        self.agents.push(agent.clone());
        agent
    }

    fn open_by_hand(&mut self, conversation: String) {
        let flags = words(&format!("--disallowedTools tool-{}", self.last_number));
        self.launch(&conversation, flags.clone());
        self.flags.insert(conversation, flags);
    }

    fn end_all(&mut self, trace: Trace) {
        let ended = self.agents.drain(..);
        (self.dead).extend(ended.map(|agent| (agent.process.clone(), (agent, trace))));
    }

    fn boot(&mut self) {
        self.clock.boot.push('+');
        (self.clock.uptime_ms, self.stopping) = (0, false);
        self.server.pid += 1;
        if self.watched {
            self.restore(true, |_| true);
        }
    }

    fn undergo(&mut self, happening: Happening) {
        let count = self.agents.len();
        match happening {
            Happening::Start => self.open_by_hand(format!("talk-{}", self.last_number)),
            Happening::Reopen(which) => {
                let mut shut: Vec<_> = self.flags.keys().cloned().collect();
                shut.retain(|id| self.agents.iter().all(|agent| talk(agent) != id));
                if !shut.is_empty() {
                    self.open_by_hand(which.get(&shut).clone());
                    self.look();
                }
            }
            Happening::Clear(who) if count > 0 => {
                let id = format!("talk-{}", self.last_number);
                self.last_number += 1;
                let agent = who.get_mut(&mut self.agents);
                agent.report = sighting("", 0, &id).report;
                self.flags.insert(id, agent.launch.clone().unwrap().args);
            }
            Happening::End(who, trace) if count > 0 => {
                let agent = self.agents.remove(who.index(count));
                (self.dismissed).extend((trace != Trace::Crash).then(|| agent.process.clone()));
                self.dead.insert(agent.process.clone(), (agent, trace));
            }
            Happening::Clear(_) | Happening::End(..) => {}
            Happening::KillServer => {
                self.end_all(Trace::None);
                self.server.pid += 1;
            }
            Happening::Shutdown(looks) => {
                self.stopping = true;
                self.end_all(Trace::None);
                if looks {
                    self.look();
                    pass(&mut self.clock, 90);
                    self.look();
                }
                self.boot();
            }
            Happening::PowerCut => {
                self.end_all(Trace::Crash);
                self.boot();
            }
            Happening::Watch(watched) => {
                if watched && !self.watched {
                    self.restore(true, |_| true);
                }
                self.watched = watched;
            }
            Happening::Wait(seconds) => pass(&mut self.clock, seconds),
            Happening::Snapshot => self.look(),
            Happening::Restore => self.restore(false, |_| true),
        }
        if self.watched {
            self.restore(true, |record| record.cause == Some(Cause::Crashed));
        }
    }

    fn look(&mut self) {
        let ended = |record: &Record| {
            let (agent, trace) = self.dead.get(record.process()?)?;
            let mut death = death(*trace, record.run.as_ref()?.server == self.server);
            death.ending.report = (*trace == Trace::Crash).then(|| agent.report.clone());
            Some((record.id.clone(), death))
        };
        let unsettled = |r: &&Record| r.state.is_live() || r.cause == Some(Cause::Quiet);
        let unsettled = self.ledger.sessions.iter().filter(unsettled);
        let seen = Observation {
            clock: self.clock.clone(),
            sightings: self.agents.clone(),
            deaths: unsettled.filter_map(ended).collect(),
            watched: self.watched,
            stopping: self.stopping,
            ..Observation::default()
        };
        reconcile(&mut self.ledger, &seen, &POLICY);
        (self.known).extend(self.agents.iter().map(|agent| talk(agent).to_owned()));
        self.assert_rules();
    }

    fn restore(&mut self, unasked: bool, chosen: impl Fn(&Record) -> bool) {
        self.look();
        let due = plan::due(&self.ledger, "", unasked).into_iter();
        let due = due.filter(|record| chosen(record)).cloned().collect();
        let open = self.agents.iter().map(|a| (talk(a).into(), String::new()));
        for (mut record, step) in plan::steps(due, open.collect()) {
            if step != Step::Launch {
                continue;
            }
            let id = record.conversation_id().unwrap().to_owned();
            let (process, now) = (record.process().unwrap(), self.clock.now);
            let (_, trace) = self.dead.get(process).expect("it replaces a live agent");
            assert_ne!(*trace, Trace::Quit, "{id} was quit, and came back");
            let twice = self.agents.iter().any(|agent| talk(agent) == id);
            assert!(!twice, "{id} is opened twice");
            assert_eq!(record.launch.args, self.flags[&id], "the flags of {id}");
            let agent = self.launch(&id, record.launch.args.clone());
            occupy(&mut record, &agent, true, now);
            absorb(&mut record, &agent.report, now);
            self.ledger.put(record).unwrap();
        }
        self.look();
    }

    fn assert_rules(&self) {
        let records = &self.ledger.sessions;
        for id in &self.known {
            let mut kept = records.iter().flat_map(Record::conversations);
            assert!(kept.any(|kept| kept.id == *id), "{id} is lost");
        }
        for agent in &self.agents {
            let own = records.iter().find(|r| r.process() == Some(&agent.process));
            let own = own.map(|record| (record.state, record.conversation_id()));
            assert_eq!(own, Some((State::Running, Some(talk(agent)))));
        }
        let mut owned = HashSet::new();
        for record in records {
            let (id, process) = (record.conversation_id(), record.process().unwrap());
            if record.state == State::Closed {
                let held = |r: &&Record| r.conversations().any(|c| Some(&*c.id) == id);
                let taken_over = records.iter().filter(held).count() > 1;
                let meant = self.dismissed.contains(process) || taken_over;
                assert!(meant, "nobody closed {record:#?}");
            } else {
                assert!(owned.insert(id), "two records own {id:?}");
                assert_eq!(record.state.is_live(), !self.dead.contains_key(process));
            }
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 1000, ..seeded() })]

    #[test]
    fn nothing_is_lost_doubled_or_widened(story in prop::collection::vec(happening(), 1..50)) {
        let mut machine = Machine::default();
        for happening in story.into_iter().chain([Happening::Restore]) {
            machine.undergo(happening);
        }
        prop_assert!(machine.ledger.sessions.iter().all(|record| !record.state.is_lost()));
    }
}
