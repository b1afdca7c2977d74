//! A few sessions, and an account of what they must remember that does not rest on okaeri.

use std::fs;

use fastrand::Rng;
use okaeri_lab::{Sandbox, answers};

pub const NAMES: [&str; 4] = ["api", "blog", "cli", "docs"];
/// Keeps an answer short enough to read off the screen.
const LONGEST_TALK: usize = 8;

pub struct Session {
    name: &'static str,
    pub conversation: String,
    prompts: Vec<String>,
}

pub struct Fleet {
    pub sandbox: Sandbox,
    pub rng: Rng,
    sessions: Vec<Session>,
    pub turns: usize,
    pub boots: usize,
    pub damaged: usize,
}

impl Fleet {
    pub fn new(rng: Rng) -> Self {
        Self::in_sandbox(Sandbox::new(), rng)
    }

    pub fn in_sandbox(sandbox: Sandbox, rng: Rng) -> Self {
        let start = |name| Session {
            name,
            conversation: sandbox.start(name).conversation(),
            prompts: Vec::new(),
        };
        let mut fleet = Self {
            sessions: NAMES.map(start).into(),
            sandbox,
            rng,
            turns: 0,
            boots: 0,
            damaged: 0,
        };
        fleet.sandbox.clear_stand_in_log();
        fleet.assert_whole();
        fleet.sandbox.snapshot();
        fleet
    }

    /// Takes a turn in some session, now and then after a `/clear`. Gives the answer too.
    pub fn work(&mut self) -> (&Session, String) {
        let index = self.rng.usize(..NAMES.len());
        self.work_in(index)
    }

    pub fn ask_session(&mut self, name: &str) {
        self.work_in(NAMES.iter().position(|known| *known == name).unwrap());
    }

    fn work_in(&mut self, index: usize) -> (&Session, String) {
        let session = &mut self.sessions[index];
        if session.prompts.len() >= LONGEST_TALK {
            session.conversation = self.sandbox.pane(session.name).clear();
            session.prompts.clear();
        }
        let answer = self.ask(index);
        (&self.sessions[index], answer)
    }

    fn ask(&mut self, index: usize) -> String {
        self.turns += 1;
        let (session, prompt) = (&mut self.sessions[index], format!("t{}", self.turns));
        let answer = self.sandbox.pane(session.name).ask(&prompt);
        session.prompts.push(prompt);
        let expected = answers::listing(&session.prompts);
        assert_eq!(answer, expected, "{} has lost turns", session.name);
        answer
    }

    pub fn power_cycle(&mut self) {
        self.sandbox.power_cycle();
        self.assert_opened_once();
        self.sandbox.clear_stand_in_log();
        self.boots += 1;
    }

    /// Does to the transcripts what a power cut or the sweep may, so that only the vault has them.
    pub fn damage_transcripts(&mut self) {
        for session in &self.sessions {
            let path = self.sandbox.transcript(&session.conversation);
            let mut bytes = fs::read(&path).unwrap();
            let cut = self.rng.usize(..bytes.len());
            match self.rng.u8(..4) {
                0 => fs::remove_file(path).unwrap(),
                1 => fs::write(path, &bytes[..cut]).unwrap(),
                2 => self.sandbox.reduce_to_stub(&session.conversation),
                _ => {
                    bytes[cut..].fill(0);
                    fs::write(path, bytes).unwrap();
                }
            }
            self.damaged += 1;
        }
    }

    /// No agent ends but with its boot, so a second launch within one is a second opening.
    fn assert_opened_once(&self) {
        let launches = self.sandbox.launches();
        let mut opened: Vec<_> =
            (launches.iter()).map(|launch| launch.resumes().expect("one began afresh")).collect();
        opened.sort();
        let twice = opened.windows(2).find(|pair| pair[0] == pair[1]);
        assert_eq!(twice, None, "a conversation was opened twice");
    }

    /// What must hold at any instant. It reads the file itself, which okaeri might fall back from.
    pub fn assert_safe(&self) {
        let mut stored = self.sandbox.stored();
        stored.retain(|record| record["state"] != "closed");
        let mut names: Vec<_> = stored.iter().map(|r| r["name"].as_str()).collect();
        names.sort();
        assert_eq!(names, NAMES.map(Some), "the records have changed");
        self.assert_opened_once();
    }

    /// Restores undisturbed, after which all must be as it was.
    pub fn recover(&mut self) {
        self.sandbox.restore().success();
        self.assert_safe();
        self.assert_whole();
    }

    fn assert_whole(&mut self) {
        for index in 0..NAMES.len() {
            self.ask(index);
        }
        self.assert_open_once_each();
    }

    pub fn assert_open_once_each(&self) {
        let mut open: Vec<_> =
            (self.sandbox.agents().iter()).map(|agent| agent.conversation()).collect();
        let mut expected: Vec<_> = self.sessions.iter().map(|s| &*s.conversation).collect();
        open.sort();
        expected.sort();
        assert_eq!(open, expected, "the wrong conversations are open");
    }
}
