//! One pane, used as a person would use it.

use std::path::Path;
use std::time::{Duration, Instant};

use super::tmux::literal;
use super::{Agent, Signal, Tmux, is_alive};
use crate::{answers, wait_for, wait_until};

/// A key that has changed nothing on the screen after this long was dropped.
const KEY_DROPPED: Duration = Duration::from_secs(2);

/// Claude Code's permission modes, each with the words by which its footer shows it.
const FOOTERS: [(&str, &str); 6] = [
    ("plan", "plan mode on"),
    ("dontAsk", "don't ask on"),
    ("default", "manual mode on"),
    ("acceptEdits", "accept edits on"),
    ("auto", "auto mode on"),
    ("bypassPermissions", "bypass permissions on"),
];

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
        self.type_text(line);
        self.press("Enter");
    }

    /// Types without Enter, and waits for the echo. In an agent's prompt this leaves a draft.
    #[track_caller]
    pub fn type_text(&self, line: &str) {
        let unwrapped = |text: &str| text.split_whitespace().collect::<String>();
        let before = self.screen();
        self.tmux.run(&["send-keys", "-t", &self.id, "-l", "--", &literal(line)]);
        wait_until(&format!("the echo of {line:?}"), || {
            let screen = self.screen();
            screen != before && unwrapped(&screen).contains(&unwrapped(line))
        });
    }

    /// The permission mode in Claude Code's footer, if that is showing.
    pub fn try_mode(&self) -> Option<&'static str> {
        let screen = self.screen();
        let footer = screen.rsplit_once("─\n")?.1;
        FOOTERS.iter().find(|(_, words)| footer.contains(words)).map(|(mode, _)| *mode)
    }

    #[track_caller]
    pub fn mode(&self) -> &'static str {
        wait_for(&format!("the footer in pane {}", self.id), || self.try_mode())
    }

    /// Presses shift-tab, and returns the mode that it leads to.
    #[track_caller]
    pub fn next_mode(&self) -> &'static str {
        let before = self.mode();
        self.press("BTab");
        wait_for("the next mode", || self.try_mode().filter(|mode| *mode != before))
    }

    /// Presses shift-tab until the footer shows that mode.
    #[track_caller]
    pub fn switch_to_mode(&self, mode: &str) {
        let reached = self.mode() == mode || FOOTERS.iter().any(|_| self.next_mode() == mode);
        assert!(reached, "shift-tab does not lead to {mode}");
    }

    /// Presses ← in the real Claude Code, and Esc to go back to the conversation, which a
    /// background worker now holds. Returns the worker.
    #[track_caller]
    pub fn move_to_worker(&self) -> Agent {
        let worker = self.open_agents_view();
        self.press_until("Escape", || self.try_mode().is_some());
        worker
    }

    /// Presses ← in the real Claude Code, and returns the worker that takes the conversation.
    #[track_caller]
    pub fn open_agents_view(&self) -> Agent {
        self.mode();
        self.press_until("Left", || self.try_mode().is_none());
        self.wait_for_text("describe a task for a new session");
        wait_for("the worker", || self.worker().filter(|worker| worker.entry["status"].is_string()))
    }

    /// The background worker to which this pane's agent has handed its conversation.
    pub fn worker(&self) -> Option<Agent> {
        let job = self.try_agent()?.entry["parkedJobId"].as_str()?.to_owned();
        self.tmux.sandbox.agents().into_iter().find(|agent| agent.entry["jobId"] == job)
    }

    /// Waits until the process that has this pane's conversation open is ready: the pane's own
    /// agent, or its worker.
    #[track_caller]
    pub fn holder(&self) -> Agent {
        wait_for(&format!("the agent of pane {} to be ready", self.id), || {
            let own = || self.try_agent().filter(|agent| agent.entry["parkedJobId"].is_null());
            own().or_else(|| self.worker()).filter(|agent| agent.entry["status"].is_string())
        })
    }

    /// Presses a key, and again if it was dropped, until it has had its effect.
    #[track_caller]
    pub fn press_until(&self, key: &str, has_effect: impl Fn() -> bool) {
        wait_until(&format!("{key} to take effect in pane {}", self.id), || {
            self.press(key);
            let pressed = Instant::now();
            wait_until("a redraw", || has_effect() || pressed.elapsed() > 3 * KEY_DROPPED);
            has_effect()
        });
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
        self.holder();
        let before = self.answers();
        self.type_line(prompt);
        let ending = format!("{}]", answers::quote(prompt));
        let answer = wait_for(&format!("the answer to {prompt:?}"), || {
            let mut answers = self.answers();
            (answers != before).then(|| answers.pop())?.filter(|last| last.ends_with(&ending))
        });
        let agent = wait_for("the turn to end", || {
            Some(self.holder()).filter(|agent| agent.entry["status"] != "busy")
        });
        self.tmux.sandbox.wait_until_written(&agent, &answer);
        answer
    }

    fn answers(&self) -> Vec<String> {
        let answer = |line: &str| line.get(line.find("turns=")?..=line.rfind(']')?).map(From::from);
        // The rule above the prompt may hold a title, which the mock has made up in the same form.
        self.screen().lines().filter(|line| !line.starts_with('─')).filter_map(answer).collect()
    }

    /// Starts a turn that lasts until [`crate::Sandbox::release_turns`].
    #[track_caller]
    pub fn begin_slow_turn(&self) {
        self.holder();
        self.type_line("SLOW");
        wait_until("the turn to begin", || self.holder().entry["status"] == "busy");
    }

    /// `/clear`; returns the id of the new conversation.
    #[track_caller]
    pub fn clear(&self) -> String {
        self.switch_conversation("/clear")
    }

    /// Types a command that leads to another conversation, and returns the id of that.
    #[track_caller]
    pub fn switch_conversation(&self, command: &str) -> String {
        let old = self.holder().conversation();
        self.type_line(command);
        wait_for(&format!("{command} to take effect"), || {
            Some(self.holder().conversation()).filter(|new| *new != old)
        })
    }

    /// `/model` in the real Claude Code, and yes to its question if it asks one.
    #[track_caller]
    pub fn set_model(&self, model: &str) {
        self.run_command(&format!("/model {model}"), "Set model to");
    }

    /// `/add-dir` in the real Claude Code, for this session only.
    #[track_caller]
    pub fn add_directory(&self, path: &Path) {
        self.run_command(&format!("/add-dir {}", path.display()), "Added ");
    }

    /// Whether the real Claude Code says that it has that directory already.
    #[track_caller]
    pub fn has_directory(&self, path: &Path) -> bool {
        // Spelt anew each time, since an earlier run may be drawn late and pass for this one.
        let command = format!("/add-dir {}/{}/..", path.display(), fastrand::u16(..));
        self.run_command(&command, "working directory").contains("already")
    }

    /// Types a slash command, takes the first choice at any question, and returns its output.
    #[track_caller]
    fn run_command(&self, command: &str, expected: &str) -> String {
        self.mode();
        let echo = format!("❯ {command}\n");
        // How often the command is on the screen, and all from its last run to the prompt. A resumed
        // conversation shows earlier runs of it.
        let runs = |screen: &str| {
            let output =
                screen.rsplit_once(&echo).and_then(|(_, output)| output.split("\n─").next());
            (screen.matches(&echo).count(), output.map(str::to_owned))
        };
        let before = runs(&self.screen());
        self.type_line(command);
        let output = || {
            let screen = self.screen();
            let output = screen.rsplit_once(&echo)?.1.trim_start().strip_prefix('⎿')?;
            // A long line is wrapped.
            let output = Vec::from_iter(output.split_whitespace()).join(" ");
            let is_done =
                runs(&screen) != before && output.contains(expected) && self.try_mode().is_some();
            is_done.then_some(output)
        };
        let is_asking =
            || self.try_mode().is_none() && self.screen().to_lowercase().contains("esc to cancel");
        wait_for(&format!("the output of {command}"), || {
            if is_asking() {
                self.press_until("Enter", || !is_asking());
            }
            output()
        })
    }

    /// `/exit` in the real Claude Code, and Esc at its question about work that is running.
    #[track_caller]
    pub fn cancel_exit(&self) {
        self.type_line("/exit");
        self.wait_for_text("when you exit");
        self.press_until("Escape", || !self.screen().contains("when you exit"));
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
