//! Asks the user's shell what a new pane would have. Start-up files may be slow or start daemons,
//! so each question is asked only when its answer is needed, and only once.

use std::collections::HashMap;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rustix::process::Signal;

use super::inherited::{SSH_AGENT, belongs_to_login, current, only, without_markers};
use crate::context::Context;
use crate::host::login_shell::{self, Report, Start};
use crate::host::{Process, Processes, service};
use crate::model::{Environment, OsText, ProcessId};
use crate::store::{Hasher, KeptValues, Store};
use crate::tmux;

/// What the service has at boot, and so all that the shell is given.
pub(super) const GIVEN: &str = "HOME USER LOGNAME SHELL TMPDIR TMUX_TMPDIR XDG_RUNTIME_DIR XDG_STATE_HOME \
    XDG_CONFIG_HOME DBUS_SESSION_BUS_ADDRESS SSH_AUTH_SOCK SSH_AGENT_PID OKAERI_*";

#[derive(Clone, PartialEq, Eq, Hash)]
enum Question {
    Pane,
    PaneAgain,
    PaneIn(PathBuf),
    Login,
}

pub struct Answer {
    /// With no answer from the shell, what it was given.
    pub env: Environment,
    pub answered: bool,
    /// What the asking has left running. It is ended with the answer, unless a launch uses it.
    started: Vec<ProcessId>,
    /// The values by which a process would use that: its sockets and its pids.
    handles: Vec<OsText>,
    is_used: AtomicBool,
}

impl Answer {
    fn new(Report { env, mut started }: Report, given: &Environment) -> Self {
        // A tmux server may be holding the user's sessions by now.
        started.retain(|id| {
            Process::identified(id).is_some_and(|left| !left.name.starts_with("tmux"))
        });
        let is_handle = |(name, value): &(&String, &OsText)| {
            let is_socket =
                || value.path().metadata().is_ok_and(|file| file.file_type().is_socket());
            !started.is_empty()
                && given.get(*name) != Some(value)
                && (is_socket() || started.iter().any(|id| **value == *id.pid.to_string()))
        };
        let handles = env.iter().filter(is_handle).map(|(_, value)| value.clone()).collect();
        Self { env: without_markers(env), answered: true, started, handles, is_used: false.into() }
    }

    fn missing(env: Environment) -> Self {
        let mut answer = Self::new(Report { env, started: Vec::new() }, &Environment::new());
        answer.answered = false;
        answer
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        for id in self.started.iter().filter(|_| !self.is_used.load(Ordering::Relaxed)) {
            let below = Processes::below(id.pid).unwrap_or_default();
            let children = below.identified(id).map(|root| below.descendants(root));
            for id in children.into_iter().flatten().map(Process::id).chain([id.clone()]) {
                _ = Process::signal(&id, Signal::TERM);
            }
        }
    }
}

/// Every place from which a session's variables can come back.
pub struct Shells {
    store: Store,
    caller: Environment,
    /// Environments in which a value is looked for by its hash. None is there at boot.
    pub at_hand: Vec<Environment>,
    /// The launchers that the config lists.
    pub launchers: Vec<String>,
    answers: Mutex<HashMap<Question, Arc<OnceLock<Arc<Answer>>>>>,
    hasher: OnceLock<Hasher>,
    kept: OnceLock<KeptValues>,
}

impl Shells {
    /// For a launch by this command, whose own environment may have what a session needs.
    pub fn new(context: &Context) -> Self {
        let mut shells = Self::at_boot(context);
        shells.at_hand.push(shells.caller.clone());
        shells
    }

    /// For a launch with nobody at the keyboard.
    pub fn at_boot(context: &Context) -> Self {
        Self {
            store: context.store.clone(),
            caller: current(),
            at_hand: Vec::new(),
            launchers: context.config.launchers.clone(),
            answers: Mutex::default(),
            hasher: OnceLock::new(),
            kept: OnceLock::new(),
        }
    }

    /// Adds an environment in which values are looked for, such as that of a running agent.
    pub fn add(&mut self, env: Environment) {
        self.at_hand.push(env);
    }

    /// This command's own environment, if a person has run it.
    pub(super) fn typed(&self) -> Option<&Environment> {
        self.at_hand.first().filter(|first| **first == self.caller)
    }

    /// What a new pane has in the home directory. A new tmux server gets this too.
    pub fn pane(&self) -> Arc<Answer> {
        self.ask(Question::Pane)
    }

    /// A second answer, which shows the variables that differ in every shell.
    pub(super) fn pane_again(&self) -> Arc<Answer> {
        self.ask(Question::PaneAgain)
    }

    /// What a new pane has in a directory, after its prompt hooks have run.
    pub(super) fn pane_in(&self, directory: &Path) -> Arc<Answer> {
        self.ask(Question::PaneIn(directory.into()))
    }

    pub fn answers_in(&self, directory: &Path) -> bool {
        self.pane_in(directory).answered
    }

    /// What the shell from which tmux is started has.
    pub(super) fn login(&self) -> Arc<Answer> {
        self.ask(Question::Login)
    }

    /// Leaves running what a shell has started and this environment refers to, such as an ssh-agent.
    pub fn keep_alive_for(&self, env: &Environment) {
        for answer in self.answers.lock().values().filter_map(|answer| answer.get()) {
            let is_used = env.values().any(|value| answer.handles.contains(value));
            answer.is_used.fetch_or(is_used, Ordering::Relaxed);
        }
    }

    pub fn hasher(&self) -> &Hasher {
        self.hasher.get_or_init(|| self.store.hasher())
    }

    pub(super) fn kept(&self, hash: &str) -> Option<&OsText> {
        let read = || self.store.kept_values().inspect_err(|error| log::warn!("{error:#}"));
        self.kept.get_or_init(|| read().unwrap_or_default()).get(hash)
    }

    fn ask(&self, question: Question) -> Arc<Answer> {
        // A shell that hangs would hang again.
        if question != Question::Pane && !self.pane().answered {
            return self.pane();
        }
        let answer = self.answers.lock().entry(question.clone()).or_default().clone();
        answer.get_or_init(|| Arc::new(self.run_shell(&question))).clone()
    }

    fn run_shell(&self, question: &Question) -> Answer {
        let mut given = only(GIVEN, &self.caller);
        given.extend(tmux::configured_variables(&given));
        given.insert("PATH".into(), service::manager().bare_path().into());
        given.insert("SHELL".into(), login_shell::program(&given));
        if matches!(question, Question::PaneAgain | Question::PaneIn(_)) {
            // A real pane inherits the ssh-agent of its tmux server.
            given.extend(only(SSH_AGENT, &self.pane().env));
        }
        let asked = match question {
            Question::Pane | Question::PaneAgain => login_shell::ask(Start::Pane(None), &given),
            Question::PaneIn(directory) => login_shell::ask(Start::Pane(Some(directory)), &given),
            Question::Login => login_shell::ask(Start::Profile, &given).map(|profile| {
                let Ok(inner) = login_shell::ask(Start::Interactive, &profile.env) else {
                    return profile;
                };
                Report { started: [profile.started, inner.started].concat(), ..inner }
            }),
        };
        let shell = given["SHELL"].clone();
        let mut answer = match (asked, question) {
            (Ok(report), _) => Answer::new(report, &given),
            (Err(error), Question::Pane) => {
                log::warn!(
                    "the login shell {shell} gave no environment ({error:#}); keys set in its start-up files will be missing"
                );
                Answer::missing(given)
            }
            (Err(error), Question::PaneIn(directory)) => {
                log::warn!("{shell} gave no environment in {} ({error:#})", directory.display());
                Answer::missing(self.pane().env.clone())
            }
            (Err(error), _) => {
                log::debug!("{shell} gave no environment: {error:#}");
                Answer::missing(given)
            }
        };
        for (name, value) in self.caller.iter().filter(|(name, _)| belongs_to_login(name)) {
            answer.env.entry(name.clone()).or_insert_with(|| value.clone());
        }
        answer
    }
}
