//! One line for each session as it comes back, and the count at the end.

use std::io::{IsTerminal, Write};

use serde_json::json;

use super::output::{BAD, DOUBTFUL, FAINT, GOOD};
use super::session_list::{ViewWith, with};
use crate::format::{count, printable};
use crate::model::{LaunchResult, Notice, Outcome};
use crate::ui::view::SessionView;

pub fn print(result: &LaunchResult) {
    let style = match result.outcome {
        Outcome::Failed => BAD,
        Outcome::Fresh | Outcome::Blocked => DOUBTFUL,
        Outcome::Resumed | Outcome::Running | Outcome::New => GOOD,
    };
    let lost: Vec<_> = result.lost.iter().map(Notice::text).collect();
    let remarks: Vec<_> = result
        .reason
        .iter()
        .chain(&lost)
        .chain(&result.remarks())
        .map(|remark| printable(remark))
        .collect();
    let remarks =
        if remarks.is_empty() { String::new() } else { format!(": {}", remarks.join("; ")) };
    let mut lines = vec![format!(
        "{style}{:7}{style:#}  {}{remarks}",
        result.outcome.to_string(),
        printable(&result.session.label())
    )];
    lines.extend(
        result.last_words.iter().map(|words| format!("  {FAINT}|{FAINT:#} {}", printable(words))),
    );
    let mut remedies: Vec<_> = result
        .lost
        .iter()
        .filter(|lost| lost.fix != Notice::DISMISS)
        .map(|lost| lost.remedy(&result.session.label()))
        .collect();
    remedies.dedup();
    let named = result.differences().iter().filter(|found| !found.problem.fix.is_empty());
    lines.extend(
        named.map(|found| format!("  {FAINT}fix:{FAINT:#} {}", printable(&found.problem.fix))),
    );
    lines.extend(
        result
            .command
            .iter()
            .chain(&remedies)
            .map(|command| format!("  {FAINT}${FAINT:#} {}", printable(command))),
    );
    say!("{}", lines.join("\n"));
}

pub fn failures(results: &[LaunchResult]) -> usize {
    results.iter().filter(|result| result.outcome.is_failure()).count()
}

pub fn print_summary(results: &[LaunchResult]) {
    match (results.len(), failures(results)) {
        (0, _) => say!("nothing to restore"),
        (total, failed) => say!("{} of {total} back, {}", total - failed, count(failed, "failure")),
    }
}

pub fn row(result: &LaunchResult) -> ViewWith {
    let mut row = SessionView::new(&result.session, None);
    row.reason = Some(result.explanation()).filter(|explanation| !explanation.is_empty());
    let LaunchResult { outcome, command, cut_off_mid_turn, .. } = result;
    with(row, json!({"outcome": outcome, "command": command, "cut_off_mid_turn": cut_off_mid_turn}))
}

/// Prints results as they arrive and, on a terminal, how many are still to come.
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

    /// With no result, it is the start.
    pub fn update(&mut self, result: Option<&LaunchResult>, total: usize) {
        show_count("");
        if let Some(result) = result {
            self.done += 1;
            if !self.quiet {
                print(result);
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
