//! The real Codex, Copilot CLI, Gemini CLI and OpenCode in a [`Sandbox`].
//!
//! ```no_run
//! use okaeri_lab::other_agents::CODEX;
//!
//! let sandbox = okaeri_lab::Sandbox::new();
//! let codex = CODEX.install(&sandbox);
//! let pane = codex.start("app", &["--no-daemon"]);
//! assert_eq!(codex.ask(&pane, "apple"), ["apple"]);
//! ```

mod mock_api;
mod settings;

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::{Pane, Sandbox, programs, wait, wait_for};
use mock_api::{MARK, MockApi};

/// An agent as npm has it. `lab/agents.txt` must list the same version.
pub struct Build {
    pub name: &'static str,
    pub version: &'static str,
    /// The command that ends it on purpose.
    pub quit: &'static str,
    /// On the screen once it takes a prompt.
    prompt: &'static str,
    /// On the screen during a turn.
    busy: &'static str,
    configure: fn(&Sandbox, url: &str, trusted: &Path),
}

pub const CODEX: Build = Build {
    name: "codex",
    version: "0.177.3",
    quit: "/quit",
    prompt: "mock default ·",
    busy: "esc to interrupt",
    configure: settings::codex,
};

pub const COPILOT: Build = Build {
    name: "copilot",
    version: "1.0.102",
    quit: "/exit",
    prompt: "/ commands",
    busy: " Working",
    configure: settings::copilot,
};

pub const GEMINI: Build = Build {
    name: "gemini",
    version: "0.72.0",
    quit: "/quit",
    prompt: "Type your message",
    busy: "esc to cancel",
    configure: settings::gemini,
};

pub const OPENCODE: Build = Build {
    name: "opencode",
    version: "1.19.5",
    quit: "/exit",
    prompt: "ctrl+p commands",
    busy: "esc interrupt",
    configure: settings::opencode,
};

impl Build {
    /// Puts it on the user's PATH, with a mock API of its own and trust in `~/git/app`.
    pub fn install<'a>(&'a self, sandbox: &'a Sandbox) -> Installed<'a> {
        self.install_with(sandbox, Rc::new(mock_api::start()))
    }

    fn install_with<'a>(&'a self, sandbox: &'a Sandbox, api: Rc<MockApi>) -> Installed<'a> {
        let program = programs::real_agent(self.name, self.version);
        sandbox.link(Path::new(".local/bin").join(self.name), program);
        sandbox.configure("restore.timeout", wait::DEADLINE.as_secs() - 10);
        let installed = Installed { build: self, sandbox, api, project: sandbox.project("app") };
        (self.configure)(sandbox, &installed.api.url(), &installed.project);
        installed
    }
}

pub struct Installed<'a> {
    pub build: &'a Build,
    pub sandbox: &'a Sandbox,
    /// The directory that it trusts.
    pub project: PathBuf,
    api: Rc<MockApi>,
}

impl<'a> Installed<'a> {
    /// The same on another machine, with the same API: a session takes its provider's address along.
    pub fn install_on(&self, other: &'a Sandbox) -> Self {
        self.build.install_with(other, self.api.clone())
    }

    /// Types it into a shell in a new tmux session, and waits until it is ready.
    #[track_caller]
    pub fn start(&self, session: &str, arguments: &[&str]) -> Pane<'a> {
        let pane = self.sandbox.tmux().open(session, &self.project, &[]);
        self.type_into(&pane, arguments);
        self.wait_until_ready(&pane);
        pane
    }

    /// Types its command line into a pane that holds a shell.
    #[track_caller]
    pub fn type_into(&self, pane: &Pane, arguments: &[&str]) {
        let words = [self.build.name].into_iter().chain(arguments.to_vec());
        pane.wait_for_text("$");
        pane.type_line(&shlex::try_join(words).unwrap());
    }

    #[track_caller]
    pub fn wait_until_ready(&self, pane: &Pane) {
        wait_for(&format!("{} to be ready", self.build.name), || {
            let screen = visible(pane);
            (screen.contains(self.build.prompt) && !screen.contains(self.build.busy)).then_some(())
        });
    }

    /// Takes a turn with a one-word prompt, and returns every prompt that the mock was sent.
    #[track_caller]
    pub fn ask(&self, pane: &Pane, word: &str) -> Vec<String> {
        let prompts = self.begin_turn(pane, word);
        self.wait_for_answer(pane, word);
        prompts
    }

    /// Sends a prompt. The turn of `SLOW` lasts until [`Self::end_slow_turn`].
    #[track_caller]
    pub fn begin_turn(&self, pane: &Pane, word: &str) -> Vec<String> {
        let earlier = self.api.turns().len();
        self.enter(pane, &format!("{MARK}{word}"), || {
            let mut since = self.api.turns().into_iter().skip(earlier);
            since.find(|prompts| prompts.last().is_some_and(|last| last == word))
        })
    }

    #[track_caller]
    pub fn end_slow_turn(&self, pane: &Pane) {
        self.api.release();
        self.wait_for_answer(pane, "SLOW");
    }

    /// Enters the command that begins a new conversation, in one whose last prompt was `word`.
    #[track_caller]
    pub fn start_over(&self, pane: &Pane, command: &str, word: &str) {
        let answer = mock_api::answer_to(word);
        self.enter(pane, command, || (!visible(pane).contains(&answer)).then_some(()));
    }

    /// Types a line and presses Enter until it has had its effect, since these agents take an
    /// early Enter for part of a paste.
    #[track_caller]
    pub fn enter<T>(&self, pane: &Pane, line: &str, mut effect: impl FnMut() -> Option<T>) -> T {
        const PRESS_EVERY: Duration = Duration::from_secs(2);
        self.wait_until_ready(pane);
        pane.type_line(line);
        let mut pressed = Instant::now();
        wait_for(&format!("the effect of {line:?}"), || {
            effect().or_else(|| {
                if pressed.elapsed() > PRESS_EVERY {
                    pane.press("Enter");
                    pressed = Instant::now();
                }
                None
            })
        })
    }

    #[track_caller]
    fn wait_for_answer(&self, pane: &Pane, word: &str) {
        let answer = mock_api::answer_to(word);
        wait_for(&answer, || visible(pane).contains(&answer).then_some(()));
        self.wait_until_ready(pane);
    }

    /// The arguments that the process was given, after its program.
    #[track_caller]
    pub fn arguments_of(&self, pid: u32) -> Vec<String> {
        let line = fs::read_to_string(format!("/proc/{pid}/cmdline")).expect("it is running");
        let words = line.split_terminator('\0');
        let from_program = words.skip_while(|word| !word.ends_with(self.build.name));
        from_program.skip(1).map(str::to_owned).collect()
    }
}

/// Without the scrollback, which may hold an earlier run.
fn visible(pane: &Pane) -> String {
    let screen = pane.tmux.try_run(&["capture-pane", "-p", "-t", &pane.id]);
    screen.unwrap_or_default()
}
