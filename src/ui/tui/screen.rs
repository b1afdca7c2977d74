//! Taking over the terminal, and giving it back however the dashboard ends.

use std::io::{stdin, stdout};

use anyhow::{Context, Result};
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::{cursor, execute, terminal};
use log::LevelFilter;
use ratatui::prelude::CrosstermBackend;
use ratatui::style::Color;
use ratatui::{DefaultTerminal, Frame, Terminal};
use rustix::termios::{OptionalActions, SpecialCodeIndex, tcgetattr, tcsetattr};

pub struct Screen {
    terminal: DefaultTerminal,
    has_colour: bool,
    log_level: LevelFilter,
}

impl Screen {
    pub fn new() -> Result<Self> {
        // A release build aborts on a panic, and so drops nothing.
        let (report_panic, log_level) = (std::panic::take_hook(), log::max_level());
        std::panic::set_hook(Box::new(move |panic| {
            give_back(log_level);
            report_panic(panic);
        }));
        let terminal = Terminal::new(CrosstermBackend::new(stdout()))?;
        let has_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let screen = Self { terminal, has_colour, log_level };
        take_over()?;
        Ok(screen)
    }

    pub fn draw(&mut self, draw: impl FnOnce(&mut Frame)) -> Result<()> {
        let drawn = self.terminal.draw(|frame| {
            draw(frame);
            if !self.has_colour {
                frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
            }
        });
        drawn.map(drop).context("cannot draw on the terminal")
    }

    /// Lets something else use the terminal meanwhile.
    pub fn lend<T>(&mut self, borrower: impl FnOnce() -> T) -> Result<T> {
        give_back(self.log_level);
        let result = borrower();
        take_over()?;
        // A new one knows nothing of what was on the screen, and so draws all of it.
        self.terminal = Terminal::new(CrosstermBackend::new(stdout()))?;
        Ok(result)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        give_back(self.log_level);
    }
}

fn take_over() -> Result<()> {
    terminal::enable_raw_mode().context("cannot set up the terminal")?;
    // After a sequence that is no key crossterm reads again, which must not wait for the next key.
    let mut modes = tcgetattr(stdin())?;
    modes.special_codes[SpecialCodeIndex::VMIN] = 0;
    tcsetattr(stdin(), OptionalActions::Now, &modes)?;
    // A warning on stderr would land in the middle of the list.
    log::set_max_level(LevelFilter::Off);
    let clear = terminal::Clear(terminal::ClearType::All);
    Ok(execute!(stdout(), terminal::EnterAlternateScreen, clear, EnableBracketedPaste)?)
}

fn give_back(log_level: LevelFilter) {
    _ = execute!(stdout(), DisableBracketedPaste, terminal::LeaveAlternateScreen, cursor::Show);
    _ = terminal::disable_raw_mode();
    log::set_max_level(log_level);
}
