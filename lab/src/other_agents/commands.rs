//! What a person does in each agent beside prompting it.

use std::time::{Duration, Instant};

use super::installed::{Installed, visible};
use super::mock_api::{self, MARK, RUN};
use crate::{Pane, wait_for, wait_until};

/// A key that has had no effect after this long was dropped.
const KEY_DROPPED: Duration = Duration::from_secs(5);

/// What became of a shell command that the model asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shell {
    RanUnasked,
    Asked,
    /// The tool was not offered, or its use was turned down without a question.
    Refused,
}

impl Installed<'_> {
    /// Takes a turn with the prompt `RUN<word>`, in which the model asks for a shell command.
    /// A question is answered with yes, for this once.
    #[track_caller]
    pub fn try_shell(&self, pane: &Pane, word: &str) -> Shell {
        let word = format!("{RUN}{word}");
        self.begin_turn(pane, &word);
        let answer = mock_api::answer_to(&word);
        let was_asked = wait_for("a question or the answer", || {
            let screen = visible(pane);
            let is_asking = screen.contains(self.build.question);
            (is_asking || screen.contains(&answer)).then_some(is_asking)
        });
        if was_asked {
            self.allow_once(pane);
        }
        self.wait_for_answer(pane, &word);
        if was_asked {
            Shell::Asked
        } else if self.project.join(word).exists() {
            Shell::RanUnasked
        } else {
            Shell::Refused
        }
    }

    /// Begins the same turn, and leaves its question open.
    #[track_caller]
    pub fn bring_up_question(&self, pane: &Pane, word: &str) {
        self.begin_turn(pane, &format!("{RUN}{word}"));
        wait_for_text(pane, self.build.question);
    }

    #[track_caller]
    pub fn allow_once(&self, pane: &Pane) {
        press_until(pane, "Enter", |screen| !screen.contains(self.build.question));
    }

    /// Presses a key until the screen has that text, giving each press time to show.
    #[track_caller]
    pub fn press_for(&self, pane: &Pane, key: &str, text: &str) {
        press_until(pane, key, |screen| screen.contains(text));
    }

    #[track_caller]
    pub fn press_until_gone(&self, pane: &Pane, key: &str, text: &str) {
        press_until(pane, key, |screen| !screen.contains(text));
    }

    /// Enters a command, and waits until the screen has that text.
    #[track_caller]
    pub fn enter_for(&self, pane: &Pane, command: &str, text: &str) {
        self.enter(pane, command, || visible(pane).contains(text).then_some(()));
    }

    /// Opens a menu in which Enter would choose something, and returns a text that it shows.
    #[track_caller]
    pub fn open_menu(&self, pane: &Pane) -> &'static str {
        let (command, text) = match self.build.name {
            "codex" => ("/permissions", "Update Model Permissions"),
            "copilot" => ("/permissions", "Select Permission Mode"),
            "gemini" => ("/rewind", "Stay at current position"),
            _ => ("/fork", "Full session"),
        };
        self.enter_for(pane, command, text);
        text
    }

    /// Takes away what it may do unasked, with no prompt after that: Codex becomes read-only,
    /// Gemini plans, and the others ask again.
    #[track_caller]
    pub fn narrow(&self, pane: &Pane) {
        match self.build.name {
            "codex" => {
                self.press_until_gone(pane, "4", self.open_menu(pane));
                wait_for_text(pane, "Permission selection requested: Read Only");
            }
            "copilot" => self.enter(pane, "/allow-all off", || {
                let screen = visible(pane);
                let (_, notice) = screen.rsplit_once("● Permission policy: ")?;
                notice.starts_with("Manual").then_some(())
            }),
            "gemini" => self.press_for(pane, "BTab", "plan Shift+Tab to manual"),
            _ => self.set_auto_approve(pane, false),
        }
    }

    /// Lets it run any command unasked. Not for Codex.
    #[track_caller]
    pub fn widen(&self, pane: &Pane) {
        match self.build.name {
            "copilot" => self.enter_for(pane, "/allow-all on", " · Allow All · "),
            "gemini" => self.press_for(pane, "C-y", "YOLO Ctrl+Y"),
            "opencode" => self.set_auto_approve(pane, true),
            other => panic!("{other} cannot be widened"),
        }
    }

    /// Picks that from OpenCode's list of commands.
    #[track_caller]
    fn set_auto_approve(&self, pane: &Pane, on: bool) {
        let command = if on { "Enable auto-approve" } else { "Disable auto-approve" };
        self.press_for(pane, "C-p", "Commands");
        pane.tmux.run(&["send-keys", "-t", &pane.id, "-l", "auto-approve"]);
        wait_until("the list to be filtered", || {
            let screen = visible(pane);
            screen.contains(command) && !screen.contains("Switch model")
        });
        press_until(pane, "Enter", |screen| !screen.contains(command));
        wait_until("the footer to change", || visible(pane).contains(" auto · ") == on);
    }

    /// Withdraws the last prompt, which was `word`, and its answer.
    #[track_caller]
    pub fn rewind(&self, pane: &Pane, word: &str) {
        let answer = mock_api::answer_to(word);
        let is_withdrawn = |screen: &str| !screen.contains(&answer);
        match self.build.name {
            "codex" => self.press_for(pane, "Escape", "↵ rewind"),
            "copilot" => {
                self.enter_for(pane, "/rewind", "Rewind to a previous point");
                self.press_for(pane, "Enter", "Conversation only");
            }
            "gemini" => {
                self.enter_for(pane, "/rewind", "Stay at current position");
                press_until(pane, "Up", |screen| !screen.contains("● Stay at current position"));
                self.press_for(pane, "Enter", "Rewind conversation");
            }
            _ => self.enter_for(pane, "/undo", "message reverted"),
        }
        // Each puts the prompt back in the input line, where it is then the only copy.
        let prompt = format!("{MARK}{word}");
        if self.build.name != "opencode" {
            let menus = ["↵ rewind", "Conversation only", "Rewind conversation"];
            press_until(pane, "Enter", |screen| !menus.iter().any(|menu| screen.contains(menu)));
        }
        wait_until("the prompt to be withdrawn", || {
            let screen = visible(pane);
            is_withdrawn(&screen) && screen.contains(&prompt)
        });
        press_until(pane, "C-u", |screen| !screen.contains(&prompt));
    }

    /// Goes on in a copy of the conversation. Gemini has no command for that.
    #[track_caller]
    pub fn fork(&self, pane: &Pane) {
        match self.build.name {
            "codex" => {
                // In a repository it would first ask where the fork is to run.
                self.enter_for(pane, "/fork", "Fork created");
            }
            "copilot" => self.enter_for(pane, "/fork", "Forked from"),
            "opencode" => {
                let title = pane.format("#{pane_title}");
                self.enter_for(pane, "/fork", "Full session");
                press_until(pane, "Enter", |screen| !screen.contains("Full session"));
                wait_until("the fork's title", || pane.format("#{pane_title}") != title);
            }
            other => panic!("{other} cannot fork"),
        }
    }
}

#[track_caller]
fn wait_for_text(pane: &Pane, text: &str) {
    wait_until(&format!("{text:?} in pane {}", pane.id), || visible(pane).contains(text));
}

/// Presses a key again whenever the screen has settled on something that fails the test.
#[track_caller]
fn press_until(pane: &Pane, key: &str, test: impl Fn(&str) -> bool) {
    const SETTLED: Duration = Duration::from_millis(1500);
    wait_until(&format!("the effect of {key}"), || {
        let before = visible(pane);
        if test(&before) {
            return true;
        }
        pane.press(key);
        let pressed = Instant::now();
        wait_for("a redraw", || {
            let screen = visible(pane);
            let limit = if screen == before { KEY_DROPPED } else { SETTLED };
            (test(&screen) || pressed.elapsed() > limit).then(|| test(&screen))
        })
    });
}
