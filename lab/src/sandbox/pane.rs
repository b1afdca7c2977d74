//! One pane, used as a person would use it.

use std::time::{Duration, Instant};

use super::tmux::literal;
use super::{Agent, Signal, Tmux, is_alive};
use crate::{answers, wait_for, wait_until};

/// A key that has changed nothing on the screen after this long was dropped.
const KEY_DROPPED: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Pane<'a> {
    pub tmux: Tmux<'a>,
    pub id: String,
}

impl Pane<'_> {
    /// What the pane shows, with its scrollback and without blank lines; empty if it is gone.
    pub fn screen(&self) -> String {
        let text = self.tmux.try_run(&["capture-pane", "-p", "-J", "-S", "-", "-t", &self.id]);
        let text = text.unwrap_or_default();
        let lines: Vec<_> =
            text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
        lines.join("\n")
    }

    /// Expands a tmux format for this pane.
    #[track_caller]
    pub fn format(&self, format: &str) -> String {
        self.tmux.run(&["display-message", "-p", "-t", &self.id, format])
    }

    #[track_caller]
    pub fn wait_for_text(&self, text: &str) {
        wait_until(&format!("{text:?} in pane {}", self.id), || self.screen().contains(text));
    }

    /// Presses a key, by its name in tmux.
    #[track_caller]
    pub fn press(&self, key: &str) {
        self.tmux.run(&["send-keys", "-t", &self.id, key]);
    }

    /// Answers a dialog: moves the cursor down to the option with that text, and presses Enter.
    #[track_caller]
    pub fn choose(&self, option: &str) {
        self.wait_for_text(option);
        let is_chosen = |line: &str| line.contains('❯') && line.contains(option);
        // A real agent drops keys for a moment after it draws a dialog, so either may need repeating.
        wait_until(&format!("{option:?} to be taken"), || {
            let screen = self.screen();
            let is_open = screen.contains(option);
            if is_open {
                self.press(if screen.lines().any(is_chosen) { "Enter" } else { "Down" });
                let pressed = Instant::now();
                wait_until("a redraw", || {
                    self.screen() != screen || pressed.elapsed() > KEY_DROPPED
                });
            }
            !is_open
        });
    }

    /// Types a line. Enter follows the echo, or an agent would take it for part of a paste.
    #[track_caller]
    pub fn type_line(&self, line: &str) {
        let unwrapped = |text: &str| text.split_whitespace().collect::<String>();
        let before = self.screen();
        self.tmux.run(&["send-keys", "-t", &self.id, "-l", "--", &literal(line)]);
        wait_until(&format!("the echo of {line:?}"), || {
            let screen = self.screen();
            screen != before && unwrapped(&screen).contains(&unwrapped(line))
        });
        self.press("Enter");
    }

    /// The outermost Claude Code that is registered in this pane.
    pub fn try_agent(&self) -> Option<Agent> {
        self.tmux.sandbox.agents().into_iter().find(|agent| {
            agent.is_in(&self.tmux) && agent.environment.get("TMUX_PANE") == Some(&self.id)
        })
    }

    /// Waits until the agent has a status, and so is ready.
    #[track_caller]
    pub fn agent(&self) -> Agent {
        self.wait_for_agent("to be ready", |agent| agent.entry["status"].is_string())
    }

    #[track_caller]
    pub fn wait_for_agent(&self, what: &str, test: impl Fn(&Agent) -> bool) -> Agent {
        wait_for(&format!("the agent in pane {} {what}", self.id), || {
            self.try_agent().filter(&test)
        })
    }

    /// Waits for a status in the registry: `idle`, `busy`, `shell` or `waiting`.
    #[track_caller]
    pub fn wait_for_status(&self, status: &str) -> Agent {
        self.wait_for_agent(&format!("to be {status}"), |agent| agent.entry["status"] == status)
    }

    #[track_caller]
    pub fn conversation(&self) -> String {
        self.agent().conversation()
    }

    /// Takes a turn and returns the answer, like `turns=2 seen=[apple|banana]`.
    #[track_caller]
    pub fn ask(&self, prompt: &str) -> String {
        self.agent();
        let before = self.answers();
        self.type_line(prompt);
        let ending = format!("{}]", answers::quote(prompt));
        let answer = wait_for(&format!("the answer to {prompt:?}"), || {
            let mut answers = self.answers();
            (answers != before).then(|| answers.pop())?.filter(|last| last.ends_with(&ending))
        });
        let agent = self.wait_for_agent("to finish", |agent| agent.entry["status"] != "busy");
        self.tmux.sandbox.wait_until_written(&agent, &answer);
        answer
    }

    fn answers(&self) -> Vec<String> {
        let answer = |line: &str| line.get(line.find("turns=")?..=line.rfind(']')?).map(From::from);
        self.screen().lines().filter_map(answer).collect()
    }

    /// Starts a turn that lasts until [`crate::Sandbox::release_turns`].
    #[track_caller]
    pub fn begin_slow_turn(&self) {
        self.agent();
        self.type_line("SLOW");
        self.wait_for_status("busy");
    }

    /// `/clear`; returns the id of the new conversation.
    #[track_caller]
    pub fn clear(&self) -> String {
        let old = self.conversation();
        self.type_line("/clear");
        self.wait_for_agent("to clear", |agent| agent.conversation() != old).conversation()
    }

    /// `/exit`, waiting until the agent is gone.
    #[track_caller]
    pub fn quit(&self) {
        let pid = self.agent().pid;
        self.type_line("/exit");
        wait_until("the agent to quit", || !is_alive(pid));
    }

    /// Signals the agent and waits until it is gone.
    #[track_caller]
    pub fn kill_agent(&self, signal: Signal) {
        self.tmux.sandbox.kill(self.agent().pid, signal);
    }
}
