//! The dialogs that hold up a start. Every key they get is logged.

use std::io::{self, Read};
use std::{env, process};

use anyhow::{Result, bail};
use rustix::termios::{self, LocalModes, OptionalActions};
use serde_json::json;

use crate::switches::Switches;
use crate::terminal::show;
use crate::{config, log};

/// Those that come before the session registers. As in the original, Enter alone exits.
pub fn before_start(switches: &Switches) -> Result<()> {
    if let Some(text) = switches.text("dialog") {
        confirm(&text, "Yes")?;
    }
    let cwd = env::current_dir()?;
    match config::state() {
        Some(Err(_)) => confirm("Configuration error", "Reset with default configuration"),
        Some(Ok(state)) if !config::is_trusted(&state, &cwd) => {
            let text = format!("Trust this folder?\n {}", cwd.display());
            confirm(&text, "Yes, I trust this folder")?;
            config::trust(state, &cwd)
        }
        _ => Ok(()),
    }
}

/// Returns whether the summary was chosen.
pub fn summary_menu(order: &str) -> Result<bool> {
    let order = if order.is_empty() { "summary full never" } else { order };
    let words: Vec<_> = order.split_whitespace().collect();
    let label = |word| match word {
        "summary" => "Resume from summary (recommended)",
        "full" => "Resume full session as-is",
        _ => "Don't ask me again",
    };
    let options: Vec<_> =
        words.iter().zip(1..).map(|(word, number)| format!("{number}. {}", label(*word))).collect();
    Ok(words[choose("This session is 3d old and 150k tokens.", &options)?] == "summary")
}

/// What `--resume` opens when it is given no conversation id.
pub fn picker(search: &str) -> Result<()> {
    choose(&format!("Resume session\n No sessions match \"{search}\"."), &["Cancel".into()])?;
    bail!("No conversation was chosen")
}

fn confirm(text: &str, yes: &str) -> Result<()> {
    if choose(text, &["No, exit".into(), yes.into()])? == 0 {
        process::exit(1);
    }
    Ok(())
}

fn choose(text: &str, options: &[String]) -> Result<usize> {
    let by_line = termios::tcgetattr(io::stdin())?;
    let mut by_key = by_line.clone();
    by_key.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
    termios::tcsetattr(io::stdin(), OptionalActions::Now, &by_key)?;

    let mut cursor = 0;
    loop {
        draw(text, options, cursor);
        let key = read_key()?;
        log::event("key", json!({"key": key}));
        match (key.as_str(), key.parse::<usize>()) {
            ("Up", _) => cursor = (cursor + options.len() - 1) % options.len(),
            ("Down", _) => cursor = (cursor + 1) % options.len(),
            ("Enter", _) => break,
            (_, Ok(number)) if (1..=options.len()).contains(&number) => {
                cursor = number - 1;
                break;
            }
            _ => {}
        }
    }
    log::event("chose", json!({"option": options[cursor]}));
    termios::tcsetattr(io::stdin(), OptionalActions::Now, &by_line)?;
    show(CLEAR);
    Ok(cursor)
}

/// Erases from the top left down, which tmux does not copy to the scrollback as it does `2J`.
const CLEAR: &str = "\x1b[2;1H\x1b[J\x1b[H\x1b[K";

fn draw(text: &str, options: &[String], cursor: usize) {
    let mut screen = format!("{CLEAR} {text}\n\n");
    for (index, option) in options.iter().enumerate() {
        screen += &format!(" {} {option}\n", if index == cursor { '❯' } else { ' ' });
    }
    show(&(screen + "\n enter to confirm · esc to cancel"));
}

fn read_key() -> io::Result<String> {
    let mut input = io::stdin().lock();
    let mut next = || {
        let mut byte = [0];
        input.read_exact(&mut byte).map(|()| byte[0])
    };
    Ok(match next()? {
        b'\r' | b'\n' => "Enter".into(),
        0x1b => match [next()?, next()?] {
            [_, b'A'] => "Up".into(),
            [_, b'B'] => "Down".into(),
            _ => "Escape".into(),
        },
        byte => char::from(byte).into(),
    })
}
