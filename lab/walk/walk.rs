//! The state of a walk.

use std::collections::BTreeMap;

use fastrand::Rng;
use okaeri_lab::{Job, Sandbox};

use crate::launches::Way;
use crate::session::Session;

pub struct Walk<'a> {
    pub sandbox: &'a Sandbox,
    pub rng: Rng,
    pub watcher: Job,
    pub sessions: Vec<Session<'a>>,
    /// The ways of launching that are yet to be used before any is used again.
    pub ways_left: Vec<&'static Way>,
    pub sessions_started: usize,
    pub returns: usize,
    /// How often each thing has happened.
    pub counts: BTreeMap<String, usize>,
}

impl<'a> Walk<'a> {
    pub fn new(sandbox: &'a Sandbox, seed: u64) -> Self {
        Self {
            sandbox,
            rng: Rng::with_seed(seed),
            watcher: sandbox.watch(),
            sessions: Vec::new(),
            ways_left: Vec::new(),
            sessions_started: 0,
            returns: 0,
            counts: BTreeMap::new(),
        }
    }

    /// Prints a step, and counts it.
    pub fn note(&mut self, session: &str, what: &str) {
        println!("{:4} {session:4} {what}", self.returns);
        *self.counts.entry(what.into()).or_default() += 1;
    }

    pub fn new_name(&mut self) -> String {
        self.sessions_started += 1;
        format!("s{}", self.sessions_started)
    }
}
