//! One line for each session as it comes back, and the count at the end.

use std::io::{IsTerminal, Write};

use itertools::Itertools;
use serde_json::json;

use super::output::{BAD, DOUBTFUL, GOOD, detail};
use super::session_list::ViewWith;
use crate::format::{count, printable};
use crate::model::{LaunchResult, Notice, Outcome};
use crate::ui::view::SessionView;

pub fn print(result: &LaunchResult) {
    let style = match result.outcome {
        Outcome::Failed => BAD,
        Outcome::Fresh | Outcome::Blocked => DOUBTFUL,
        Outcome::Resumed | Outcome::Running | Outcome::New => GOOD,
    };
    let mut remarks = Vec::from_iter(result.reason.clone());
    remarks.extend(result.lost.iter().map(Notice::text));
    remarks.extend(result.remarks());
    let headline = with_remarks(&result.session.label(), &remarks);
    let mut lines = vec![format!("{style}{:7}{style:#}  {headline}", result.outcome.to_string())];
    lines.extend(result.last_words.iter().map(|words| detail("|", words)));
    let fixable = result.lost.iter().filter(|lost| lost.fix != Notice::DISMISS);
    let remedies = fixable.map(|lost| lost.remedy(&result.session.label())).dedup().collect_vec();
    let named = result.differences().iter().filter(|found| !found.problem.fix.is_empty());
    lines.extend(named.map(|found| detail("fix:", &found.problem.fix)));
    lines.extend(result.command.iter().chain(&remedies).map(|command| detail("$", command)));
    say!("{}", lines.join("\n"));
}

/// "shop", or "shop: one remark; another".
pub fn with_remarks(label: &str, remarks: &[String]) -> String {
    let separator = if remarks.is_empty() { "" } else { ": " };
    printable(&format!("{label}{separator}{}", remarks.join("; ")))
}

pub fn print_summary(results: &[LaunchResult]) {
    let failed = results.iter().filter(|result| result.outcome.is_failure()).count();
    match results.len() {
        0 => say!("nothing to restore"),
        total => say!("{} of {total} back, {}", total - failed, count(failed, "failure")),
    }
}

pub fn row(result: &LaunchResult) -> ViewWith {
    let mut view = SessionView::new(&result.session, None);
    view.reason = Some(result.explanation()).filter(|explanation| !explanation.is_empty());
    let LaunchResult { outcome, command, cut_off_mid_turn, .. } = result;
    let more =
        json!({"outcome": outcome, "command": command, "cut_off_mid_turn": cut_off_mid_turn});
    ViewWith { view, more }
}

/// Prints results as they arrive, unless `quiet`, and on a terminal how many are still to come. A
/// call with no result is the start.
pub fn progress(quiet: bool) -> impl FnMut(Option<&LaunchResult>, usize) {
    let mut done = 0;
    move |result, total| {
        show_count("");
        if let Some(result) = result {
            done += 1;
            if !quiet {
                print(result);
            }
        }
        if done < total {
            show_count(&format!("restoring: {done} of {total} done"));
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
