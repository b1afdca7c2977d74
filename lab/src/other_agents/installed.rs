//! One agent in a sandbox: starting it, and taking turns.

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::builds::Build;
use super::mock_api::{self, MARK, MockApi, Turn};
use crate::{Pane, Sandbox, programs, wait, wait_for};

impl Build {
    /// Puts it on the user's PATH, with a mock API of its own and trust in `~/git/app`.
    pub fn install<'a>(&self, sandbox: &'a Sandbox) -> Installed<'a> {
        self.install_with(sandbox, Rc::new(mock_api::start()))
    }

    fn install_with<'a>(&self, sandbox: &'a Sandbox, api: Rc<MockApi>) -> Installed<'a> {
        let program = programs::real_agent(self.name, self.version);
        sandbox.link(Path::new(".local/bin").join(self.name), program);
        sandbox.configure("restore.timeout", wait::deadline().as_secs() - 10);
        let installed = Installed { build: *self, sandbox, api, project: sandbox.project("app") };
        (self.configure)(sandbox, &installed.api.url(), &installed.project);
        installed
    }
}

pub struct Installed<'a> {
    pub build: Build,
    pub sandbox: &'a Sandbox,
    /// The directory that it trusts.
    pub project: PathBuf,
    api: Rc<MockApi>,
}

impl<'a> Installed<'a> {
    /// The same on another machine, with the same API: a session takes its provider's address along.
    pub fn install_on<'o>(&self, other: &'o Sandbox) -> Installed<'o> {
        self.build.install_with(other, self.api.clone())
    }

    /// Types it into a shell in a new tmux session, and waits until it is ready.
    #[track_caller]
    pub fn start(&self, session: &str, arguments: &[&str]) -> Pane<'a> {
        self.start_with(session, &[], arguments)
    }

    /// The same, with variables that are set for it alone.
    #[track_caller]
    pub fn start_with(
        &self,
        session: &str,
        variables: &[(&str, &str)],
        arguments: &[&str],
    ) -> Pane<'a> {
        let pane = self.sandbox.tmux().open(session, &self.project, &[]);
        let mut line = String::new();
        for (name, value) in variables {
            line += &format!("{name}={} ", shlex::try_quote(value).unwrap());
        }
        let words = [self.build.name].into_iter().chain(arguments.to_vec());
        pane.wait_for_text("$");
        pane.type_line(&(line + &shlex::try_join(words).unwrap()));
        self.wait_until_ready(&pane);
        pane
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
            since.find(|turn| turn.prompts.last().is_some_and(|last| last == word))
        })
        .prompts
    }

    /// The last request that the mock was sent for a conversation.
    #[track_caller]
    pub fn last_turn(&self) -> Turn {
        self.api.turns().pop().expect("there has been a turn")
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
    pub fn wait_for_answer(&self, pane: &Pane, word: &str) {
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

/// What a pane shows, without the scrollback, which may hold an earlier run.
pub(super) fn visible(pane: &Pane) -> String {
    let screen = pane.tmux.try_run(&["capture-pane", "-p", "-t", &pane.id]);
    screen.unwrap_or_default()
}
