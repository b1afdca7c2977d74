//! The screen and the keyboard: output that scrolls, with the prompt box and the footer below it.

use std::io::{self, IsTerminal, Read, Write};
use std::sync::mpsc::Sender;
use std::sync::{Mutex, MutexGuard};

use rustix::termios::{self, LocalModes, OptionalActions, Termios};

const SHIFT_TAB: &[u8] = b"\x1b[Z";
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";
const CTRL_D: u8 = 0x04;
const CTRL_U: u8 = 0x15;
const BACKSPACE: u8 = 0x7f;

struct Screen {
    /// The terminal's settings from before the prompt box was opened. `None` while there is none.
    saved: Option<Termios>,
    draft: Vec<u8>,
    footer: &'static str,
    question: Option<String>,
    /// How many rows at the bottom are to be erased before the next output.
    rows_drawn: usize,
}

fn screen() -> MutexGuard<'static, Screen> {
    static SCREEN: Mutex<Screen> = Mutex::new(Screen {
        saved: None,
        draft: Vec::new(),
        footer: "",
        question: None,
        rows_drawn: 0,
    });
    SCREEN.lock().expect("no thread panicked")
}

impl Screen {
    /// Erases the box, prints `output`, and draws the box again, all in one write.
    fn print(&mut self, output: &str) {
        let mut text = "\r\x1b[K\x1b[A".repeat(self.rows_drawn.saturating_sub(1));
        if self.rows_drawn > 0 {
            text += "\r\x1b[K";
        }
        let rows = if self.saved.is_some() { self.rows() } else { Vec::new() };
        self.rows_drawn = rows.len();
        text += output;
        if !rows.is_empty() {
            // With wrapping off, so that each is one row however narrow the pane is.
            text += &format!("\x1b[?7l{}\x1b[?7h", rows.join("\n"));
        }
        // The terminal may be gone, which must not keep the session from tidying up.
        let _ = io::stdout().write_all(text.as_bytes()).and_then(|()| io::stdout().flush());
    }

    fn rows(&self) -> Vec<String> {
        let width = termios::tcgetwinsize(io::stdin()).map_or(0, |size| size.ws_col).max(10).into();
        let rule = "─".repeat(width);
        let mut rows = vec![rule.clone()];
        if let Some(question) = &self.question {
            rows.extend(question.lines().map(|line| format!(" {line}")));
            rows.extend([" ❯ 1. Yes".into(), " esc to cancel".into()]);
            return rows;
        }
        let mut row = String::from("❯\u{a0}");
        let mut columns = 2;
        for letter in String::from_utf8_lossy(&self.draft).chars() {
            if letter == '\n' || columns + 2 > width {
                rows.push(std::mem::replace(&mut row, "  ".into()));
                columns = 2;
            }
            if letter != '\n' {
                row.push(letter);
                columns += if letter.is_ascii() { 1 } else { 2 };
            }
        }
        rows.extend([row, rule, format!("  {}", self.footer)]);
        rows
    }

    /// Empties the prompt, and shows what it held above the box.
    fn submit(&mut self) -> String {
        let line = String::from_utf8_lossy(&std::mem::take(&mut self.draft)).into_owned();
        if !line.is_empty() {
            self.print(&format!("❯ {line}\n"));
        }
        line
    }
}

/// Prints a line.
pub fn show(text: &str) {
    screen().print(&format!("{text}\n"));
}

pub fn show_mode(mode: &str) {
    let mut screen = screen();
    screen.footer = match mode {
        "plan" => "⏸ plan mode on (shift+tab to cycle)",
        "dontAsk" => "⏵⏵ don't ask on (shift+tab to cycle)",
        "default" => "⏸ manual mode on · ? for shortcuts",
        "acceptEdits" => "⏵⏵ accept edits on (shift+tab to cycle)",
        "auto" => "⏵⏵ auto mode on (shift+tab to cycle)",
        "bypassPermissions" => "⏵⏵ bypass permissions on (shift+tab to cycle)",
        _ => "",
    };
    screen.print("");
}

/// Shows a question in the place of the prompt box, or the box again.
pub fn show_question(question: Option<&str>) {
    let mut screen = screen();
    screen.question = question.map(str::to_owned);
    screen.print("");
}

/// Draws the prompt box and takes keys one by one from now on, if there is a terminal.
pub fn open_prompt() {
    let Ok(by_line) = termios::tcgetattr(io::stdin()) else {
        return;
    };
    let mut by_key = by_line.clone();
    by_key.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
    let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &by_key);
    let mut screen = screen();
    screen.saved = Some(by_line);
    screen.print("\x1b[?2004h");
}

/// Erases the prompt box, and gives the terminal its settings back.
pub fn close() {
    let mut screen = screen();
    if let Some(saved) = screen.saved.take() {
        screen.print("\x1b[?2004l");
        let _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, &saved);
    }
}

/// Sends each line that is entered, until the input ends.
pub fn read_lines(entered: &Sender<String>, on_shift_tab: impl Fn()) {
    if !io::stdin().is_terminal() {
        for line in io::stdin().lines().map_while(Result::ok) {
            let _ = entered.send(line);
        }
        return;
    }
    let mut pending = Vec::new();
    let mut in_paste = false;
    let mut chunk = [0; 4096];
    while let Ok(length @ 1..) = io::stdin().read(&mut chunk) {
        pending.extend(&chunk[..length]);
        let mut rest = &pending[..];
        while let Some(key) = first_key(rest, in_paste) {
            rest = &rest[key.len()..];
            match key {
                PASTE_START => in_paste = true,
                PASTE_END => in_paste = false,
                SHIFT_TAB => on_shift_tab(),
                b"\r" | b"\n" if in_paste => screen().draft.push(b'\n'),
                b"\r" | b"\n" => drop(entered.send(screen().submit())),
                [CTRL_D] => return,
                [CTRL_U] => screen().draft.clear(),
                [BACKSPACE] => drop(screen().draft.pop()),
                [byte @ (b'\t' | b' '..)] => screen().draft.push(*byte),
                _ => {}
            }
        }
        pending = rest.to_vec();
        screen().print("");
    }
}

/// The first byte or escape sequence, once the whole of it has arrived.
fn first_key(input: &[u8], in_paste: bool) -> Option<&[u8]> {
    match input {
        [] => None,
        [0x1b] if in_paste => None,
        [0x1b, b'[', rest @ ..] => {
            Some(&input[..rest.iter().position(|byte| (b'@'..=b'~').contains(byte))? + 3])
        }
        _ => Some(&input[..1]),
    }
}
