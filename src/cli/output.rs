//! Results go to stdout, in these colours. All else goes to stderr, through the logger.

use anstyle::{AnsiColor, Style};

use crate::format::printable;

/// Prints a line of results. A reader that has gone away stops nothing: a restore goes on.
macro_rules! say {
    ($($argument:tt)*) => {{
        use std::io::Write as _;
        _ = writeln!(anstream::stdout(), $($argument)*);
    }};
}

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const FAINT: Style = Style::new().dimmed();

/// A line that belongs to the one above it, such as a command after a `$`.
pub fn detail(mark: &str, text: &str) -> String {
    format!("  {FAINT}{mark}{FAINT:#} {}", printable(text))
}
