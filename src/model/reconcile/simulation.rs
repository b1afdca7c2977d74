//! A machine on which anything may happen, and what must hold after each look at it.

use std::collections::{BTreeMap, HashMap, HashSet};

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::Config;

use super::tests::{POLICY, death, live_agent, pass};
use super::*;
use crate::model::plan::{LaunchFacts, Plan, plan};
use crate::model::samples::{seeded, words};
use crate::model::{
    Clock, ExitKind, Launch, LiveAgent, MachineId, OsText, ProcessId, State, WaitCause,
};

#[derive(Clone, Debug)]
enum Happening {
    Start,
    /// The user resumes, by hand, a conversation that is not open.
    Reopen(Index),
    Clear(Index),
    /// `/exit`, a crash, or a signal that it tidies up after.
    End(Index, ExitKind),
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
    let kind = prop::sample::select(&[ExitKind::Quit, ExitKind::Crash, ExitKind::Clean][..]);
    prop_oneof![
        4 => Just(Happening::Start),
        1 => any::<Index>().prop_map(Happening::Reopen),
        2 => any::<Index>().prop_map(Happening::Clear),
        4 => (any::<Index>(), kind).prop_map(|(who, kind)| Happening::End(who, kind)),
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
    records: Records,
    clock: Clock,
    watched: bool,
    stopping: bool,
    server: ProcessId,
    agents: Vec<LiveAgent>,
    last_number: u32,
    dead: HashMap<ProcessId, (LiveAgent, ExitKind)>,
    /// Processes that the user ended, or may have.
    dismissed: HashSet<ProcessId>,
    /// Every conversation that okaeri has seen.
    known: HashSet<String>,
    /// By conversation: the flags that the user last opened it with.
    flags: BTreeMap<String, Vec<OsText>>,
}

fn talk(agent: &LiveAgent) -> &str {
    agent.report.conversation.id().unwrap()
}

impl Machine {
    fn launch(&mut self, conversation: &str, args: Vec<OsText>) -> LiveAgent {
        self.last_number += 1;
        let mut agent = live_agent(&self.clock.boot, self.last_number, conversation);
        agent.started = self.clock.now;
        agent.location.as_mut().unwrap().server = self.server.clone();
        agent.launch = Some(Launch { args, ..Launch::default() });
        self.agents.push(agent.clone());
        agent
    }

    fn open_by_hand(&mut self, conversation: String) {
        let flags = words(&format!("--disallowedTools tool-{}", self.last_number));
        self.launch(&conversation, flags.clone());
        self.flags.insert(conversation, flags);
    }

    fn end_all(&mut self, kind: ExitKind) {
        let ended = self.agents.drain(..);
        (self.dead).extend(ended.map(|agent| (agent.process.clone(), (agent, kind))));
    }

    fn boot(&mut self) {
        self.clock.boot = format!("{}+", self.clock.boot).into();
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
                    self.scan();
                }
            }
            Happening::Clear(who) if count > 0 => {
                let id = format!("talk-{}", self.last_number);
                self.last_number += 1;
                let agent = who.get_mut(&mut self.agents);
                agent.report = live_agent("", 0, &id).report;
                self.flags.insert(id, agent.launch.clone().unwrap().args);
            }
            Happening::End(who, kind) if count > 0 => {
                let agent = self.agents.remove(who.index(count));
                (self.dismissed).extend((kind != ExitKind::Crash).then(|| agent.process.clone()));
                self.dead.insert(agent.process.clone(), (agent, kind));
            }
            Happening::Clear(_) | Happening::End(..) => {}
            Happening::KillServer => {
                self.end_all(ExitKind::Clean);
                self.server.pid += 1;
            }
            Happening::Shutdown(looks) => {
                self.stopping = true;
                self.end_all(ExitKind::Clean);
                if looks {
                    self.scan();
                    pass(&mut self.clock, 90);
                    self.scan();
                }
                self.boot();
            }
            Happening::PowerCut => {
                self.end_all(ExitKind::Crash);
                self.boot();
            }
            Happening::Watch(watched) => {
                if watched && !self.watched {
                    self.restore(true, |_| true);
                }
                self.watched = watched;
            }
            Happening::Wait(seconds) => pass(&mut self.clock, seconds),
            Happening::Snapshot => self.scan(),
            Happening::Restore => self.restore(false, |_| true),
        }
        if self.watched {
            self.restore(true, |session| session.waits_because(WaitCause::Crashed));
        }
    }

    fn scan(&mut self) {
        let ended = |session: &Session| {
            let (agent, kind) = self.dead.get(session.process()?)?;
            let mut death = death(*kind, session.run()?.server == self.server);
            death.evidence.report = (*kind == ExitKind::Crash).then(|| agent.report.clone());
            Some((session.id.clone(), death))
        };
        let unsettled = |r: &&Session| r.is_live() || r.waits_because(WaitCause::EndedQuietly);
        let unsettled = self.records.sessions.iter().filter(unsettled);
        let seen = Observation {
            clock: self.clock.clone(),
            live: self.agents.clone(),
            dead: unsettled.filter_map(ended).collect(),
            watched: self.watched,
            stopping: self.stopping,
            ..Observation::default()
        };
        reconcile(&mut self.records, &seen, &POLICY);
        (self.known).extend(self.agents.iter().map(|agent| talk(agent).to_owned()));
        self.assert_rules();
    }

    fn restore(&mut self, unasked: bool, chosen: impl Fn(&Session) -> bool) {
        self.scan();
        let machine = MachineId::default();
        let due = self.records.due(&machine, unasked).into_iter();
        let due: Vec<_> =
            due.filter(|session| session.is_down() && chosen(session)).cloned().collect();
        for mut session in due {
            let is_open = self.agents.iter().any(|agent| session.conversation.is(talk(agent)));
            let facts =
                LaunchFacts { open_in: is_open.then(String::new), ..LaunchFacts::default() };
            let Plan::Resume { conversation, .. } = plan(&session, &facts) else { continue };
            let id = conversation.id.to_string();
            let (process, now) = (session.process().unwrap(), self.clock.now);
            let (_, kind) = self.dead.get(process).expect("it replaces a live agent");
            assert_ne!(*kind, ExitKind::Quit, "{id} was quit, and came back");
            let twice = self.agents.iter().any(|agent| talk(agent) == id);
            assert!(!twice, "{id} is opened twice");
            assert_eq!(session.launch.args, self.flags[&id], "the flags of {id}");
            let agent = self.launch(&id, session.launch.args.clone());
            bind_process(&mut session, &agent, true, now);
            apply_report(&mut session, &agent.report, now);
            self.records.put(session).unwrap();
        }
        self.scan();
    }

    fn assert_rules(&self) {
        let records = &self.records.sessions;
        for id in &self.known {
            let mut kept = records.iter().flat_map(Session::conversations);
            assert!(kept.any(|kept| kept.id == **id), "{id} is lost");
        }
        for agent in &self.agents {
            let own = records.iter().find(|r| r.process() == Some(&agent.process));
            let own =
                own.map(|session| (session.state(), session.conversation.id().map(|id| &**id)));
            assert_eq!(own, Some((State::Running, Some(talk(agent)))));
        }
        let mut owned = HashSet::new();
        for session in records {
            let (id, process) =
                (session.conversation.id().map(|id| &**id), session.process().unwrap());
            if session.is_closed() {
                let held = |r: &&Session| r.conversations().any(|c| Some(&*c.id) == id);
                let taken_over = records.iter().filter(held).count() > 1;
                let meant = self.dismissed.contains(process) || taken_over;
                assert!(meant, "nobody closed {session:#?}");
            } else {
                let is_parked = session.state() == State::Parked;
                assert!(is_parked || owned.insert(id), "two records own {id:?}");
                assert_eq!(session.is_live(), !self.dead.contains_key(process));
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
        prop_assert!(machine.records.sessions.iter().all(|session| !session.is_down()));
    }
}
