//! A registered session, shared by the thread that reads the terminal and the one that waits
//! for a signal. Both block, so an idle session never wakes.

use std::io::{self, IsTerminal};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{process, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::registry::Registry;
use crate::switches::Switches;
use crate::transcript::Transcript;

pub struct State {
    pub registry: Registry,
    pub transcript: Transcript,
    pub version: String,
    pub background_commands: usize,
}

impl State {
    /// Older releases write no `promptedAt`, and leave a stub in place of a deleted transcript.
    pub fn is_older_release(&self) -> bool {
        self.version.as_str() < "2.1.358"
    }

    /// The status between turns.
    pub fn rest(&mut self) -> io::Result<()> {
        let status = if self.background_commands > 0 { "shell" } else { "idle" };
        self.registry.set_status(status, None)
    }
}

#[derive(Clone)]
pub struct Session {
    state: Arc<Mutex<State>>,
    pub switches: Switches,
}

impl Session {
    /// The signals that end a session tidily. Catch them before the registry file is written.
    pub fn signals() -> io::Result<Signals> {
        Signals::new([SIGTERM, SIGHUP, SIGINT])
    }

    pub fn new(state: State, switches: Switches, mut signals: Signals) -> Self {
        let session = Self { state: Arc::new(Mutex::new(state)), switches };
        let signalled = session.clone();
        thread::spawn(move || {
            let code = match signals.forever().next() {
                Some(SIGTERM) => 128 + SIGTERM,
                Some(SIGHUP) if io::stdin().is_terminal() => 128 + SIGHUP,
                _ => 0,
            };
            signalled.switches.delay("slow-exit");
            signalled.exit(code);
        });
        session
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no thread panicked")
    }

    pub fn exit(&self, code: i32) -> ! {
        let state = self.state();
        let leaves_stub = state.is_older_release();
        if state.transcript.has_messages() && (state.transcript.path.exists() || leaves_stub) {
            let _ = state.transcript.add_metadata();
        }
        state.registry.remove();
        process::exit(code)
    }
}
