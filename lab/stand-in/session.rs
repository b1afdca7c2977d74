//! A registered session, shared by the threads that take turns, read the terminal and wait for a
//! signal. All block, so an idle session never wakes.

use std::io::{self, IsTerminal};
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, MutexGuard};
use std::{process, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1};
use signal_hook::iterator::Signals;

use crate::registry::Registry;
use crate::switches::Switches;
use crate::terminal;
use crate::transcript::Transcript;

pub struct State {
    pub registry: Registry,
    pub transcript: Transcript,
    pub version: String,
    pub background_commands: usize,
    /// Whether shift-tab reaches `bypassPermissions`.
    pub may_bypass: bool,
    /// Whether tools run without a question in manual mode.
    pub tools_allowed: bool,
}

impl State {
    /// Older releases write no `promptedAt`, and leave a stub in place of a deleted transcript.
    pub fn is_older_release(&self) -> bool {
        self.version.as_str() < "2.1.358"
    }

    /// As in the original, the change reaches the transcript with the next turn or a tidy exit.
    pub fn set_mode(&mut self, mode: &str) {
        self.transcript.mode = if mode == "manual" { "default" } else { mode }.into();
        terminal::show_mode(&self.transcript.mode);
    }

    /// What shift-tab does.
    pub fn next_mode(&mut self) {
        self.set_mode(match self.transcript.mode.as_str() {
            "default" => "acceptEdits",
            "acceptEdits" => "plan",
            "plan" if self.may_bypass => "bypassPermissions",
            "plan" | "bypassPermissions" => "auto",
            _ => "default",
        });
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
    lines: Arc<Mutex<Receiver<String>>>,
}

impl Session {
    /// The signals that end a session tidily. Catch them before the registry file is written.
    pub fn signals() -> io::Result<Signals> {
        Signals::new([SIGTERM, SIGHUP, SIGINT, SIGUSR1])
    }

    pub fn new(
        state: State,
        switches: Switches,
        mut signals: Signals,
        lines: Receiver<String>,
    ) -> Self {
        let session = Self {
            state: Arc::new(Mutex::new(state)),
            switches,
            lines: Arc::new(Mutex::new(lines)),
        };
        let signalled = session.clone();
        thread::spawn(move || {
            let code = match signals.forever().next() {
                Some(SIGTERM) => 128 + SIGTERM,
                Some(SIGHUP) if io::stdin().is_terminal() => 128 + SIGHUP,
                Some(SIGUSR1) => 1,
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

    /// Waits for the next line that is entered; `None` at the end of the input.
    pub fn next_line(&self) -> Option<String> {
        self.lines.lock().expect("no thread panicked").recv().ok()
    }

    pub fn exit(&self, code: i32) -> ! {
        let state = self.state();
        let leaves_stub = state.is_older_release();
        if state.transcript.has_messages() && (state.transcript.path.exists() || leaves_stub) {
            let _ = state.transcript.add_metadata();
            let _ = state.transcript.add_cost().and_then(|()| state.transcript.add_cost());
        }
        terminal::close();
        state.registry.remove();
        process::exit(code)
    }
}
