//! Asks the user's shell what a new pane would have. Start-up files may be slow or start daemons,
//! so each question is asked only when its answer is needed, and only once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::inherited::{belongs_to_login, current, is_in, without_markers};
use crate::context::Context;
use crate::host::login_shell::{self, Start};
use crate::host::service;
use crate::model::{Environment, OsText};
use crate::store::{Hasher, KeptValues, Store};
use crate::tmux;

/// What the service has at boot, and so all that the shell is given.
const GIVEN: &str = "HOME USER LOGNAME SHELL TMPDIR TMUX_TMPDIR XDG_RUNTIME_DIR XDG_STATE_HOME \
    XDG_CONFIG_HOME DBUS_SESSION_BUS_ADDRESS SSH_AUTH_SOCK OKAERI_*";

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
}

/// Every place from which a session's variables can come back.
pub struct Shells {
    store: Store,
    caller: Environment,
    /// Environments in which a value is looked for by its hash. None is there at boot.
    at_hand: Vec<Environment>,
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

    pub fn at_hand(&self) -> &[Environment] {
        &self.at_hand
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

    /// What the shell from which tmux is started has.
    pub(super) fn login(&self) -> Arc<Answer> {
        self.ask(Question::Login)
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
        let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let answer = answers.entry(question.clone()).or_default().clone();
        drop(answers);
        answer.get_or_init(|| Arc::new(self.run_shell(&question))).clone()
    }

    fn run_shell(&self, question: &Question) -> Answer {
        let mut given = self.caller.clone();
        given.retain(|name, _| is_in(GIVEN, name));
        given.extend(tmux::configured_variables(&given));
        given.insert("PATH".into(), service::manager().bare_path().into());
        given.insert("SHELL".into(), login_shell::program(&given));
        let ask = |start, given: &Environment| login_shell::environment(start, given);
        let asked = match question {
            Question::Pane | Question::PaneAgain => ask(Start::Pane(None), &given),
            Question::PaneIn(directory) => ask(Start::Pane(Some(directory)), &given),
            Question::Login => ask(Start::Profile, &given)
                .map(|profile| ask(Start::Interactive, &profile).unwrap_or(profile)),
        };
        let (mut env, answered) = match asked {
            Ok(env) => (without_markers(env), true),
            Err(error) => {
                let shell = &given["SHELL"];
                match question {
                    Question::Pane => log::warn!(
                        "the login shell {shell} gave no environment ({error:#}); keys set in its start-up files will be missing"
                    ),
                    Question::PaneIn(directory) => {
                        let directory = directory.display();
                        log::warn!("{shell} gave no environment in {directory} ({error:#})");
                        return Answer { env: self.pane().env.clone(), answered: false };
                    }
                    _ => log::debug!("{shell} gave no environment: {error:#}"),
                }
                (given, false)
            }
        };
        for (name, value) in self.caller.iter().filter(|(name, _)| belongs_to_login(name)) {
            env.entry(name.clone()).or_insert_with(|| value.clone());
        }
        Answer { env, answered }
    }
}
