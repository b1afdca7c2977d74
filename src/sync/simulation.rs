//! A machine on which anything may happen, and what must hold after each look at it.
//!
//! The machine knows what the person did. okaeri is shown only the evidence that it would have.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use jiff::SignedDuration;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::Config;

use super::{expiry, notices};
use crate::model::lifecycle::{Step, next_step};
use crate::model::plan::{LaunchFacts, Plan, plan};
use crate::model::reconcile::{apply_report, bind_process, reconcile};
use crate::model::samples::{live_agent, pass, policy, seeded, words};
use crate::model::{
    Clock, DeadAgent, Ending, Evidence, Launch, LiveAgent, Observation, OsText, PaneFate,
    ProcessId, Records, Request, Session, State, Trace, WaitStatus, Want, When, Wish,
};

/// What really ended an agent.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Cause {
    ExitCommand,
    CtrlC,
    KillPane,
    Term,
    Hup,
    Kill,
    Error,
}

#[derive(Clone, Debug)]
enum Happening {
    Start,
    /// The user resumes, by hand, a conversation that is not open.
    Reopen(Index),
    Clear(Index),
    End(Index, Cause),
    /// A restart, park or stop that is killed after that many of its steps.
    Ask(Index, Want, u8),
    KillServer,
    /// The agents go first, and perhaps something looks before the machine is off.
    Shutdown(bool),
    PowerCut,
    Watch(bool),
    Wait(u64),
    /// One snapshot with the clock set ahead by that many days.
    WrongClock(i64),
    /// The next look gets no answer from tmux, or from the service manager.
    Silence(bool, bool),
    Restore,
}

fn happening() -> impl Strategy<Value = Happening> {
    use Cause::*;
    let cause = select(&[ExitCommand, CtrlC, KillPane, Term, Hup, Kill, Error][..]);
    let want = select(&[Want::Up, Want::Parked, Want::Closed][..]);
    prop_oneof![
        6 => Just(Happening::Start),
        1 => any::<Index>().prop_map(Happening::Reopen),
        2 => any::<Index>().prop_map(Happening::Clear),
        6 => (any::<Index>(), cause).prop_map(|(who, cause)| Happening::End(who, cause)),
        2 => (any::<Index>(), want, 1..4u8).prop_map(|(who, want, n)| Happening::Ask(who, want, n)),
        1 => Just(Happening::KillServer),
        1 => any::<bool>().prop_map(Happening::Shutdown),
        1 => Just(Happening::PowerCut),
        2 => any::<bool>().prop_map(Happening::Watch),
        3 => select(&[0, 5, 60, 86_400, 40 * 86_400][..]).prop_map(Happening::Wait),
        1 => select(&[-400, -40, 40, 400][..]).prop_map(Happening::WrongClock),
        2 => any::<(bool, bool)>().prop_map(|(tmux, manager)| Happening::Silence(tmux, manager)),
        1 => Just(Happening::Restore),
    ]
}

#[derive(Default)]
struct Machine {
    records: Records,
    /// The clock is right, except during a `WrongClock`.
    clock: Clock,
    last_expiry: Option<Clock>,
    is_old_kernel: bool,
    /// The agent says nothing of how it ended, and exits with 0 on SIGTERM and SIGHUP.
    is_mute_agent: bool,
    watched: bool,
    stopping: bool,
    silent: (bool, bool),
    server: ProcessId,
    agents: Vec<LiveAgent>,
    last_number: u32,
    /// Each with whether a watcher saw it end.
    dead: HashMap<ProcessId, (LiveAgent, Cause, bool)>,
    /// The processes that the person ended or stopped, and when.
    closed_by_person: HashMap<ProcessId, jiff::Timestamp>,
    /// Every conversation that okaeri has seen and may not erase yet.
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
        self.look();
    }

    fn end(&mut self, cause: Cause, is_chosen: impl Fn(&LiveAgent) -> bool) {
        for agent in self.agents.extract_if(.., |agent| is_chosen(agent)) {
            self.dead.insert(agent.process.clone(), (agent, cause, self.watched));
        }
    }

    fn boot(&mut self) {
        self.clock.boot = format!("{}+", self.clock.boot).into();
        (self.clock.uptime_ms, self.stopping) = (0, false);
        self.server.pid += 1;
    }

    fn undergo(&mut self, happening: Happening) {
        let pick = |who: Index| Some(self.agents.get(who.index(self.agents.len().max(1)))?.clone());
        match happening {
            Happening::Start => self.open_by_hand(format!("talk-{}", self.last_number)),
            Happening::Reopen(which) => {
                let mut shut: Vec<_> = self.flags.keys().cloned().collect();
                shut.retain(|id| self.agents.iter().all(|agent| talk(agent) != id));
                if !shut.is_empty() {
                    self.open_by_hand(which.get(&shut).clone());
                }
            }
            Happening::Clear(who) if !self.agents.is_empty() => {
                let id = format!("talk-{}", self.last_number);
                self.last_number += 1;
                let agent = who.get_mut(&mut self.agents);
                agent.report = live_agent("", 0, &id).report;
                self.flags.insert(id, agent.launch.clone().unwrap().args);
                self.look();
            }
            Happening::Clear(_) => {}
            Happening::End(who, cause) => {
                let Some(LiveAgent { process, .. }) = pick(who) else { return };
                self.end(cause, |agent| agent.process == process);
                if matches!(cause, Cause::ExitCommand | Cause::CtrlC | Cause::KillPane) {
                    self.closed_by_person.insert(process.clone(), self.clock.now);
                    self.expect_no_alarm(&process);
                }
            }
            Happening::Ask(who, want, steps) => {
                let Some(LiveAgent { process, .. }) = pick(who) else { return };
                let (when, now) = (if steps > 1 { When::Begun } else { When::Now }, self.clock.now);
                let wish = Wish::requested(want, "", Request { when, ..Request::default() });
                self.session_of(&process).set_wish(wish, now);
                self.closed_by_person
                    .extend((want == Want::Closed).then(|| (process.clone(), now)));
                self.end(Cause::Term, |agent| steps > 2 && agent.process == process);
            }
            Happening::KillServer => {
                self.end(Cause::Hup, |_| true);
                self.server.pid += 1;
            }
            Happening::Shutdown(looks) => {
                self.stopping = true;
                // The shells go too, so the panes close while the tmux server still answers.
                self.end(Cause::KillPane, |_| true);
                for seconds in [0, 90].into_iter().filter(|_| looks) {
                    pass(&mut self.clock, seconds);
                    self.look();
                }
                self.boot();
            }
            Happening::PowerCut => {
                self.end(Cause::Kill, |_| true);
                self.boot();
            }
            Happening::Watch(watched) => self.watched = watched,
            Happening::Wait(seconds) => {
                pass(&mut self.clock, seconds);
                self.snapshot(0);
            }
            Happening::WrongClock(days) => {
                self.snapshot(days);
                // Two wrong looks in a row would agree.
                pass(&mut self.clock, 86_400);
                self.snapshot(0);
            }
            Happening::Silence(tmux, manager) => return self.silent = (tmux, manager),
            Happening::Restore => self.take_steps(true),
        }
        if self.watched {
            self.take_steps(false);
        }
    }

    fn session_of(&mut self, process: &ProcessId) -> &mut Session {
        self.records.sessions.iter_mut().find(|s| s.process() == Some(process)).unwrap()
    }

    /// A quit that a watcher could see closes the session, with no notice.
    fn expect_no_alarm(&mut self, process: &ProcessId) {
        if self.watched && self.silent == (false, false) {
            self.look();
            let session = self.session_of(process);
            assert!(session.is_closed() && session.notices.is_empty(), "{session:#?}");
        }
    }

    /// What a scan would find of a session whose process is dead.
    fn evidence(&self, session: &Session) -> Option<DeadAgent> {
        let run = session.run.as_ref()?;
        let (agent, cause, was_seen) = self.dead.get(&run.process)?;
        let tidy = |code| (WaitStatus::Code(code * i32::from(!self.is_mute_agent)), Trace::Tidy);
        let (status, trace) = match cause {
            Cause::ExitCommand if !self.is_mute_agent => (WaitStatus::Code(0), Trace::Quit),
            Cause::ExitCommand | Cause::CtrlC => tidy(0),
            Cause::KillPane | Cause::Hup => tidy(129),
            Cause::Term => tidy(143),
            Cause::Kill => (WaitStatus::Signal(9), Trace::Untidy),
            Cause::Error => (WaitStatus::Code(1), Trace::None),
        };
        let rebooted = run.process.boot != self.clock.boot;
        let was_seen = *was_seen && self.watched && !rebooted;
        let evidence = Evidence {
            rebooted,
            stopping: (!self.silent.1).then_some(self.stopping),
            pane: match cause {
                _ if run.server != self.server => PaneFate::ServerGone,
                _ if self.silent.0 => PaneFate::Unknown,
                Cause::KillPane => PaneFate::Closed,
                _ => PaneFate::Lives,
            },
            trace,
            after_keys: was_seen && matches!(cause, Cause::ExitCommand | Cause::CtrlC),
            exit_0_means_quit: !self.is_mute_agent,
            ..Evidence::default()
        };
        let status = (was_seen && !self.is_old_kernel).then_some(status);
        let report = (*cause == Cause::Kill).then(|| agent.report.clone());
        Some(DeadAgent { ending: Ending { found: self.clock.clone(), status, evidence }, report })
    }

    fn look(&mut self) -> Observation {
        let is_open = |session: &&Session| {
            session.ending().is_none_or(|ending| {
                session.is_down()
                    && ending.may_be_explained()
                    && ending.found.boot == self.clock.boot
            })
        };
        let dead = self.records.sessions.iter().filter(is_open);
        let seen = Observation {
            clock: self.clock.clone(),
            live: self.agents.clone(),
            dead: dead.filter_map(|s| Some((s.id.clone(), self.evidence(s)?))).collect(),
            watched: self.watched,
            stopping: self.stopping,
            ..Observation::default()
        };
        reconcile(&mut self.records, &seen, &policy(), &|_, _| false);
        self.records.sessions.iter_mut().for_each(|s| notices::update(s, &seen, &policy()));
        self.known.extend(self.agents.iter().map(|agent| talk(agent).to_owned()));
        self.silent = (false, false);
        self.assert_rules(&seen);
        seen
    }

    fn snapshot(&mut self, days_ahead: i64) {
        self.look();
        let now = self.clock.now + SignedDuration::from_hours(24 * days_ahead);
        let clock = Clock { now, ..self.clock.clone() };
        if !expiry::is_look_due(self.last_expiry.as_ref(), &clock) {
            return;
        }
        let Some(last) = self.last_expiry.replace(clock.clone()) else { return };
        let trusted = expiry::trusted_time(&last, &clock);
        for gone in self.records.sessions.extract_if(.., |s| expiry::has_expired(s, trusted)) {
            let closed_for = self.clock.age_of(self.closed_by_person[gone.process().unwrap()]);
            assert!(closed_for >= Duration::from_secs(29 * 86_400), "erased too soon: {gone:#?}");
            self.known.retain(|id| gone.conversations().all(|own| own.id != **id));
        }
    }

    /// Does what the watcher would, or else a `restore` by hand.
    fn take_steps(&mut self, by_hand: bool) {
        let seen = self.look();
        for mut session in self.records.sessions.clone() {
            match next_step(&session, &seen, &policy()) {
                Step::Act { .. } => {
                    let request = Request { when: When::Begun, ..Request::default() };
                    session.wish.request = session.is_live().then_some(request);
                    self.end(Cause::Term, |agent| session.process() == Some(&agent.process));
                    self.records.put(session).unwrap();
                    return self.take_steps(by_hand);
                }
                Step::Start { after } if after.is_zero() => self.start(session),
                _ if by_hand && session.is_down() => self.start(session),
                _ => {}
            }
        }
        self.look();
    }

    fn start(&mut self, mut session: Session) {
        let is_open = self.agents.iter().any(|agent| session.conversation.is(talk(agent)));
        let facts = LaunchFacts { open_in: is_open.then(String::new), ..LaunchFacts::default() };
        let Plan::Resume { conversation, .. } = plan(&session, &facts) else { return };
        assert!(self.dead.contains_key(session.process().unwrap()), "it replaces a live agent");
        assert_eq!(session.launch.args, self.flags[&*conversation.id], "its flags");
        let agent = self.launch(&conversation.id, session.launch.args.clone());
        bind_process(&mut session, &agent, true, self.clock.now);
        apply_report(&mut session, &agent.report, self.clock.now);
        self.records.put(session).unwrap();
    }

    fn assert_rules(&self, seen: &Observation) {
        let records = &self.records.sessions;
        for id in &self.known {
            let mut kept = records.iter().flat_map(Session::conversations);
            assert!(kept.any(|kept| kept.id == **id), "{id} is lost");
        }
        for agent in &self.agents {
            let own = records.iter().find(|session| session.process() == Some(&agent.process));
            let own = own.map(|own| (own.state(), own.conversation.id().map(|id| &**id)));
            assert_eq!(own, Some((State::Running, Some(talk(agent)))));
        }
        let mut owned = HashSet::new();
        for session in records {
            let (id, process) = (session.conversation.id(), session.process().unwrap());
            assert_eq!(session.is_live(), !self.dead.contains_key(process));
            let was_closed = self.closed_by_person.contains_key(process);
            match session.state() {
                State::Closed => assert!(was_closed, "nobody closed {session:#?}"),
                State::Parked => {}
                _ => assert!(owned.insert(id), "two records own {id:?}"),
            }
            let step = next_step(session, seen, &policy());
            let is_scheduled = matches!(step, Step::Start { .. } | Step::Leave { .. });
            let is_told = session.open_notices().next().is_some();
            assert!(!session.is_down() || is_scheduled || is_told, "left in silence: {session:#?}");
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 2000, ..seeded() })]

    #[test]
    fn nothing_is_lost_doubled_or_closed_on_a_guess(
        story in prop::collection::vec(happening(), 1..50),
        (watched, is_old_kernel, is_mute_agent) in any::<(bool, bool, bool)>(),
    ) {
        let mut machine = Machine { watched, is_old_kernel, is_mute_agent, ..Machine::default() };
        for happening in story.into_iter().chain([Happening::Restore]) {
            machine.undergo(happening);
        }
        prop_assert!(machine.records.sessions.iter().all(|session| !session.is_down()));
    }
}
