//! The real agents that okaeri knows from a description alone, in a [`Sandbox`].
//!
//! ```no_run
//! use okaeri_lab::described_agents::PI;
//!
//! let sandbox = okaeri_lab::Sandbox::new();
//! let pi = PI.install(&sandbox);
//! let pane = pi.open("app", &[]);
//! assert_eq!(pi.ask(&pane, "apple"), ["apple"]);
//! ```

mod mock_api;
mod settings;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::{Pane, Sandbox, programs, wait, wait_for, wait_until};
use mock_api::{MARK, MockApi};

/// An agent that is listed in `lab/agents.txt`. Its texts are kept apart from okaeri's own
/// description, so that a test does not take okaeri's word for what is on the screen.
pub struct Build {
    pub name: &'static str,
    /// One of these is on the screen once it takes a prompt.
    prompts: &'static [&'static str],
    /// One of these is on the screen during a turn.
    busy: &'static [&'static str],
    /// It may take an early Enter for part of a paste, and ignores one too many.
    drops_enter: bool,
    configure: fn(&Sandbox, url: &str, trusted: &Path),
}

const MOONS: &[&str] = &["🌑", "🌒", "🌓", "🌔", "🌕", "🌖", "🌗", "🌘"];

pub const AIDER: Build = Build {
    drops_enter: false,
    ..Build::new("aider", &["\n>\n"], &["Waiting for"], settings::aider)
};
pub const CLINE: Build = Build::new("cline", &["Auto-approve"], &["to cancel)"], settings::cline);
pub const GROK: Build = Build::new("grok", &["│ ❯"], &["[stop]"], settings::grok);
pub const KILO: Build = Build::new("kilo", &["p commands"], &["esc interrupt"], settings::kilo);
pub const KIMI: Build = Build::new("kimi", &["context: "], MOONS, settings::kimi);
pub const OMP: Build = Build::new("omp", &["π >"], &["Working…"], settings::omp);
pub const PI: Build = Build::new("pi", &["%/"], &[" Working "], settings::pi);
pub const QWEN: Build = Build::new("qwen", &["Type your"], &["esc to cancel"], settings::qwen);
pub const VIBE: Build = Build::new("vibe", &[" tokens ("], &["to interrupt)"], settings::vibe);

impl Build {
    const fn new(
        name: &'static str,
        prompts: &'static [&'static str],
        busy: &'static [&'static str],
        configure: fn(&Sandbox, &str, &Path),
    ) -> Self {
        Self { name, prompts, busy, drops_enter: true, configure }
    }

    /// Puts it on the user's PATH, with a mock API of its own and trust in `~/git/app`.
    pub fn install<'a>(&'a self, sandbox: &'a Sandbox) -> Installed<'a> {
        self.install_with(sandbox, Rc::new(mock_api::start()))
    }

    fn install_with<'a>(&'a self, sandbox: &'a Sandbox, api: Rc<MockApi>) -> Installed<'a> {
        let bin = Path::new(".local/bin");
        sandbox.link(bin.join("node"), programs::node_26());
        for name in ["bun", self.name] {
            sandbox.link(bin.join(name), programs::listed_agent(name));
        }
        sandbox.configure("restore.timeout", wait::deadline().as_secs() - 10);
        let project = sandbox.project("app");
        (self.configure)(sandbox, &format!("{}/v1", api.url()), &project);
        Installed { build: self, sandbox, api, project }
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
    /// The same on another machine, with the same API.
    pub fn install_on(&self, other: &'a Sandbox) -> Self {
        self.build.install_with(other, self.api.clone())
    }

    /// Types it into a shell in a new tmux session, and waits until it is ready.
    #[track_caller]
    pub fn open(&self, session: &str, arguments: &[&str]) -> Pane<'a> {
        let pane = self.sandbox.tmux().open(session, &self.project, &[]);
        let words = [self.build.name].into_iter().chain(arguments.to_vec());
        pane.wait_for_text("$");
        pane.type_line(&shlex::try_join(words).unwrap());
        self.wait_until_idle(&pane);
        pane
    }

    #[track_caller]
    pub fn wait_until_idle(&self, pane: &Pane) {
        wait_until(&format!("{} to be idle", self.build.name), || {
            let screen = visible(pane);
            let shows = |texts: &[&str]| texts.iter().any(|text| screen.contains(text));
            shows(self.build.prompts) && !shows(self.build.busy)
        });
    }

    /// Takes a turn with a one-word prompt, and returns every prompt that the mock was sent.
    #[track_caller]
    pub fn ask(&self, pane: &Pane, word: &str) -> Vec<String> {
        let earlier = self.api.turns().len();
        self.begin_turn(pane, word);
        self.wait_for_answer(pane, word);
        // Some requests on the side have tools too, and may hold the last prompt alone.
        let turns = self.turns_about(word, earlier);
        turns.into_iter().max_by_key(Vec::len).expect("the turn has begun")
    }

    /// Sends a prompt. The turn of `SLOW` lasts until [`Self::end_slow_turn`].
    #[track_caller]
    pub fn begin_turn(&self, pane: &Pane, word: &str) {
        let earlier = self.api.turns().len();
        self.enter(pane, &format!("{MARK}{word}"), || !self.turns_about(word, earlier).is_empty());
    }

    #[track_caller]
    pub fn end_slow_turn(&self, pane: &Pane) {
        self.api.release();
        self.wait_for_answer(pane, "SLOW");
    }

    /// Enters the command that begins a new conversation, in one whose last prompt was `word`.
    #[track_caller]
    pub fn start_over(&self, pane: &Pane, command: &str, word: &str) {
        self.enter(pane, command, || !shows_answer(pane, word));
    }

    /// Presses Shift+Tab, which goes through the permission modes, until the screen has the text.
    #[track_caller]
    pub fn choose_mode(&self, pane: &Pane, text: &str) {
        let bottom = || {
            visible(pane)
                .lines()
                .rev()
                .filter(|line| !line.trim().is_empty())
                .take(5)
                .collect::<String>()
        };
        wait_until(&format!("the mode {text:?}"), || {
            let before = bottom();
            if !before.contains(text) {
                pane.press("BTab");
                wait_until("the next mode", || bottom() != before);
            }
            before.contains(text)
        });
    }

    /// Types a line and presses Enter until it has had its effect.
    #[track_caller]
    pub fn enter(&self, pane: &Pane, line: &str, mut has_had_effect: impl FnMut() -> bool) {
        const PRESS_EVERY: Duration = Duration::from_secs(2);
        self.wait_until_idle(pane);
        pane.type_line(line);
        let mut pressed = Instant::now();
        wait_until(&format!("the effect of {line:?}"), || {
            let is_done = has_had_effect();
            if !is_done && self.build.drops_enter && pressed.elapsed() > PRESS_EVERY {
                pane.press("Enter");
                pressed = Instant::now();
            }
            is_done
        });
    }

    fn turns_about(&self, word: &str, after: usize) -> Vec<Vec<String>> {
        let turns = self.api.turns().into_iter().skip(after);
        turns.filter(|prompts| prompts.last().is_some_and(|last| last == word)).collect()
    }

    #[track_caller]
    fn wait_for_answer(&self, pane: &Pane, word: &str) {
        wait_for(&format!("the answer to {word}"), || shows_answer(pane, word).then_some(()));
        self.wait_until_idle(pane);
    }
}

fn shows_answer(pane: &Pane, word: &str) -> bool {
    let letters: String = visible(pane).chars().filter(|c| c.is_alphanumeric()).collect();
    letters.contains(&mock_api::end_of_answer(word))
}

/// What the pane shows, without the scrollback, which may hold an earlier run.
pub fn visible(pane: &Pane) -> String {
    pane.tmux.try_run(&["capture-pane", "-p", "-t", &pane.id]).unwrap_or_default() + "\n"
}
