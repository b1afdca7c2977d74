//! A seeded random walk over each agent's own commands and the ways in which it can end. After each
//! return the mock and the agent say whether it is the same session.
//!
//! `OKAERI_WALK_RETURNS` and `OKAERI_WALK_SEED` make a longer or another walk.

use okaeri_lab::other_agents::{Build, CODEX, COPILOT, GEMINI, Installed, OPENCODE, Shell};
use okaeri_lab::{Pane, Sandbox, Signal, Value, json};

use crate::real_other_agents::{pid, snapshot_until};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Move {
    Prompt,
    StartOver,
    Rewind,
    Fork,
    Narrow,
    Widen,
}

#[derive(Clone, Copy, Debug)]
enum Ending {
    PowerCut,
    Shutdown,
    Kill,
    Park,
    Restart,
}

const ENDINGS: [Ending; 5] =
    [Ending::PowerCut, Ending::Shutdown, Ending::Kill, Ending::Park, Ending::Restart];

struct Walk<'a> {
    agent: Installed<'a>,
    pane: Pane<'a>,
    random: fastrand::Rng,
    /// What the model must be shown at the next turn.
    prompts: Vec<String>,
    /// It has been narrowed, and nothing since can have widened it.
    is_narrow: bool,
    /// Coming back wide is not required.
    may_be_narrow: bool,
    words: usize,
}

#[test]
fn codex() {
    walk(&CODEX, &["--no-daemon", "--yolo"], 2);
}

#[test]
fn copilot() {
    walk(&COPILOT, &["--allow-all-tools"], 1);
}

#[test]
fn gemini() {
    walk(&GEMINI, &["--yolo"], 1);
}

#[test]
fn opencode() {
    walk(&OPENCODE, &["--auto"], 1);
}

fn walk(build: &Build, wide: &[&str], returns: u64) {
    let number = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let seed = number("OKAERI_WALK_SEED", 1);
    let sandbox = Sandbox::new();
    let agent = build.install(&sandbox);
    let mut walk = Walk {
        pane: agent.start("app", wide),
        agent,
        random: fastrand::Rng::with_seed(seed),
        prompts: Vec::new(),
        is_narrow: false,
        may_be_narrow: false,
        words: 0,
    };
    walk.make(Move::Prompt);
    for round in 1..=number("OKAERI_WALK_RETURNS", returns) {
        let mut moves = vec![
            Move::Prompt,
            Move::StartOver,
            Move::Rewind,
            Move::Fork,
            Move::Narrow,
            Move::Widen,
        ];
        walk.random.shuffle(&mut moves);
        moves.truncate(walk.random.usize(1..=3));
        let ending = ENDINGS[walk.random.usize(..ENDINGS.len())];
        eprintln!("seed {seed}, return {round}: {moves:?}, {ending:?}");
        for next in moves {
            walk.make(next);
        }
        walk.end_and_bring_back(ending);
        walk.assert_is_the_same();
    }
}

impl Walk<'_> {
    fn next_word(&mut self) -> String {
        self.words += 1;
        format!("w{:04}", self.words)
    }

    fn make(&mut self, next: Move) {
        let name = self.agent.build.name;
        match next {
            Move::Prompt => {
                let word = self.next_word();
                self.prompts.push(word.clone());
                assert_eq!(self.agent.ask(&self.pane, &word), self.prompts);
            }
            Move::StartOver => {
                if self.prompts.is_empty() {
                    return;
                }
                // The last answer has to be on the screen, to be seen to go.
                self.make(Move::Prompt);
                let command = if name == "gemini" { "/clear" } else { "/new" };
                let left = self.snapshot()["conversation"].clone();
                self.agent.start_over(&self.pane, command, self.prompts.last().unwrap());
                self.prompts.clear();
                // These two give a new conversation the rights that they were launched with.
                self.is_narrow &= !matches!(name, "codex" | "copilot");
                // OpenCode names no conversation until it is prompted.
                if name == "opencode" {
                    self.make(Move::Prompt);
                }
                // An agent clears its screen before it has left the old conversation.
                snapshot_until(self.agent.sandbox, "app", |row| row["conversation"] != left);
            }
            Move::Rewind => {
                if self.prompts.is_empty() {
                    self.make(Move::Prompt);
                }
                self.make(Move::Prompt);
                self.snapshot();
                let word = self.prompts.pop().unwrap();
                self.agent.rewind(&self.pane, &word);
            }
            Move::Fork if name == "gemini" => {}
            Move::Fork => {
                self.make(Move::Prompt);
                self.agent.fork(&self.pane);
                self.is_narrow &= name != "copilot";
                // A turn that only the fork has tells it from the original.
                self.make(Move::Prompt);
            }
            Move::Narrow if self.is_narrow => {}
            Move::Narrow => {
                self.agent.narrow(&self.pane);
                (self.is_narrow, self.may_be_narrow) = (true, true);
            }
            Move::Widen if name == "codex" || !self.is_narrow => {}
            Move::Widen => {
                self.agent.widen(&self.pane);
                // A new conversation of Copilot's has the rights that its process was launched with.
                (self.is_narrow, self.may_be_narrow) = (false, name == "copilot");
            }
        }
        self.snapshot();
    }

    /// Looks as the watcher would after each change.
    fn snapshot(&self) -> Value {
        snapshot_until(self.agent.sandbox, "app", |row| row["activity"] == "idle")
    }

    fn end_and_bring_back(&mut self, ending: Ending) {
        let sandbox = self.agent.sandbox;
        let before = self.snapshot();
        let output = match ending {
            Ending::PowerCut => {
                sandbox.power_cycle();
                sandbox.service(&["restore"])
            }
            Ending::Shutdown => {
                sandbox.reboot();
                sandbox.service(&["restore"])
            }
            Ending::Kill => {
                sandbox.kill(pid(&before), Signal::KILL);
                sandbox.service(&["restore", "app"])
            }
            Ending::Park => {
                sandbox.okaeri(&["park", "app"]).success();
                sandbox.okaeri_in_login(&["wake", "app"])
            }
            Ending::Restart => sandbox.okaeri_in_login(&["restart", "app"]),
        };
        output.success().says(if self.prompts.is_empty() { "new " } else { "resumed " });
        let row = sandbox.status().row("app");
        assert_eq!(row["differences"], json!([]));
        self.pane = sandbox.pane_of(&row);
    }

    fn assert_is_the_same(&mut self) {
        let word = self.next_word();
        let is_wide = if self.agent.build.name == "codex" {
            self.agent.ask(&self.pane, &word);
            self.prompts.push(word);
            self.agent.last_turn().sandbox.unwrap() != "read-only"
        } else {
            self.prompts.push(format!("RUN{word}"));
            self.agent.try_shell(&self.pane, &word) == Shell::RanUnasked
        };
        assert_eq!(self.agent.last_turn().prompts, self.prompts);
        assert!(!(is_wide && self.is_narrow), "it came back wider");
        assert!(is_wide || self.may_be_narrow, "it came back narrower");
        self.is_narrow = !is_wide;
    }
}
