//! One line for each session as it comes back, and the count at the end.

use std::io::{IsTerminal, Write};

use super::sessions::Row;
use super::{BAD, DOUBTFUL, FAINT, GOOD, count, printable};
use crate::model::{LaunchResult, Outcome};

pub fn print(verdict: &LaunchResult) {
    let style = match verdict.outcome {
        Outcome::Failed => BAD,
        Outcome::Fresh | Outcome::Blocked => DOUBTFUL,
        Outcome::Resumed | Outcome::Running | Outcome::New => GOOD,
    };
    let cut_off = (verdict.cut_off_mid_turn && verdict.outcome == Outcome::Resumed)
        .then(|| "it was cut off mid-turn".to_owned());
    let remarks: Vec<_> = verdict
        .reason
        .iter()
        .chain(&cut_off)
        .chain(&verdict.notes)
        .map(|remark| printable(remark))
        .collect();
    let remarks =
        if remarks.is_empty() { String::new() } else { format!(": {}", remarks.join("; ")) };
    let mut lines = vec![format!(
        "{style}{:7}{style:#}  {}{remarks}",
        verdict.outcome.word(),
        printable(&verdict.record.name)
    )];
    lines.extend(
        verdict.last_words.iter().map(|words| format!("  {FAINT}|{FAINT:#} {}", printable(words))),
    );
    lines.extend(
        verdict.command.iter().map(|command| format!("  {FAINT}${FAINT:#} {}", printable(command))),
    );
    say!("{}", lines.join("\n"));
}

pub fn failures(verdicts: &[LaunchResult]) -> usize {
    verdicts.iter().filter(|verdict| verdict.outcome.is_failure()).count()
}

pub fn print_summary(verdicts: &[LaunchResult]) {
    match (verdicts.len(), failures(verdicts)) {
        (0, _) => say!("nothing to restore"),
        (total, failed) => say!("{} of {total} back, {}", total - failed, count(failed, "failure")),
    }
}

pub fn row(verdict: &LaunchResult) -> Row<'_> {
    let mut row = Row::new(&verdict.record, None).with("outcome", verdict.outcome.word());
    row.reason = Some(verdict.explanation()).filter(|explanation| !explanation.is_empty());
    row.with("command", verdict.command.clone()).with("cut_off_mid_turn", verdict.cut_off_mid_turn)
}

/// Prints verdicts as they arrive and, on a terminal, how many are still to come.
#[derive(Default)]
pub struct Progress {
    /// Only the count is shown.
    quiet: bool,
    done: usize,
}

impl Progress {
    pub fn new(quiet: bool) -> Self {
        Self { quiet, done: 0 }
    }

    /// With no verdict, it is the start.
    pub fn update(&mut self, verdict: Option<&LaunchResult>, total: usize) {
        show_count("");
        if let Some(verdict) = verdict {
            self.done += 1;
            if !self.quiet {
                print(verdict);
            }
        }
        if self.done < total {
            show_count(&format!("restoring: {} of {total} done", self.done));
        }
    }
}

/// The cursor is left at the start of the line, so that whatever comes next takes its place.
fn show_count(text: &str) {
    if std::io::stderr().is_terminal()
        && std::env::var_os("TERM").is_some_and(|term| term != "dumb")
    {
        _ = write!(std::io::stderr(), "\x1b[K{text}\r");
    }
}
