//! The list of sessions, and the text about the selected one.

use jiff::Timestamp;
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use unicode_width::UnicodeWidthStr;

use super::state::Dashboard;
use super::text::{BOLD, FAINT, fit, fit_name, paragraph, style_of};
use crate::format::{age, printable};
use crate::model::ProblemKind;
use crate::ui::dashboard::entry::{Entry, Tone};
use crate::ui::view::Group;

/// Enough for "restarting".
const STATUS_WIDTH: usize = 10;
const AGE_WIDTH: usize = 4;
/// A column of text is left out if it would be narrower than this.
const LEAST_TEXT_WIDTH: usize = 16;

struct Widths {
    name: usize,
    directory: usize,
    context: usize,
}

impl Widths {
    fn new(entries: &[Entry], total: usize) -> Self {
        let widest = |text: fn(&Entry) -> &str| {
            entries.iter().map(|entry| printable(text(entry)).width()).max().unwrap_or_default()
        };
        let room = total.saturating_sub(2 + 1 + STATUS_WIDTH + AGE_WIDTH + 1);
        let name = widest(|entry| &entry.view.label).min((total / 4).max(22)) + 1;
        let rest = room.saturating_sub(name);
        if rest < LEAST_TEXT_WIDTH {
            return Self { name: room, directory: 0, context: 0 };
        }
        let directory = widest(|entry| &entry.directory).min(28) + 2;
        let directory = if rest >= directory + 3 * LEAST_TEXT_WIDTH { directory } else { 0 };
        Self { name, directory, context: rest - directory }
    }
}

/// The list's lines, and the index of the selected one.
pub fn lines(state: &Dashboard, width: usize) -> (Vec<Line<'static>>, usize) {
    let widths = Widths::new(&state.listing.sessions, width);
    let selected_id = state.selected().map(|entry| &entry.view.id);
    let (mut lines, mut selected) = (Vec::new(), 0);
    for group in state.visible().chunk_by(|a, b| a.view.group == b.view.group) {
        let heading = match group[0].view.group {
            Group::NeedsYou => "Needs you",
            Group::Working => "Working",
            Group::Idle => "Idle",
            Group::Parked => "Parked",
        };
        lines.push(Line::from(vec![heading.bold(), format!(" {}", group.len()).dim()]));
        for entry in group {
            let is_selected = Some(&entry.view.id) == selected_id;
            if is_selected {
                selected = lines.len();
            }
            lines.push(row(state, entry, &widths, is_selected));
        }
    }
    (lines, selected)
}

fn row(state: &Dashboard, entry: &Entry, widths: &Widths, is_selected: bool) -> Line<'static> {
    let running = state.running.iter().find(|request| request.session() == Some(&entry.view.id));
    let (status, tone) =
        running.map_or((entry.status, entry.tone), |request| (request.doing(), Tone::Busy));
    let mut cells = vec![
        (if is_selected { "> " } else { "  " }.to_owned(), Style::new()),
        (fit_name(&entry.view.label, widths.name) + " ", Style::new()),
        (fit(status, STATUS_WIDTH), style_of(tone)),
        (format!("{:>AGE_WIDTH$} ", age_in_minutes(entry.view.since)), FAINT),
    ];
    if widths.directory > 0 {
        cells.push((format!(" {} ", fit_name(&entry.directory, widths.directory - 2)), FAINT));
    }
    if widths.context > 0 {
        cells.push((format!(" {}", fit(context(entry), widths.context - 1)), FAINT));
    }
    let span =
        |(text, style)| Span::styled(text, if is_selected { BOLD.reversed() } else { style });
    cells.into_iter().map(span).collect()
}

/// Seconds are not shown, so that nothing has to be drawn while nothing changes.
fn age_in_minutes(since: Timestamp) -> String {
    if Timestamp::now().duration_since(since).as_secs() < 60 { "now".into() } else { age(since) }
}

/// The one line that says most about a session.
fn context(entry: &Entry) -> &str {
    let view = &entry.view;
    let problem = view.problem.as_ref().map(|problem| &problem.what);
    let difference = view.differences.first().map(|found| &found.problem.what);
    let text = view.question.as_ref().or(problem).or(difference).or(view.title.as_ref());
    text.and_then(|text| text.lines().next()).unwrap_or_default()
}

/// A session's directory and link, its problem and differences, and its open question or else its last answer.
pub fn preview(entry: &Entry, width: usize) -> Vec<Line<'static>> {
    let view = &entry.view;
    let facts: Vec<_> = [&entry.directory].into_iter().chain(&entry.remarks).cloned().collect();
    let mut parts = vec![(facts.join(" · "), FAINT)];
    for notice in view.notices.iter().filter(|notice| notice.problem.kind != ProblemKind::Asking) {
        parts.push((notice.problem.what.clone(), style_of(entry.tone)));
        parts.push((format!("fix: {}", notice.problem.fix), Style::new()));
    }
    match (&view.question, &entry.answer) {
        (Some(question), _) => parts.push((question.clone(), style_of(Tone::Warn))),
        (None, Some(answer)) => parts.push((answer.clone(), Style::new())),
        (None, None) => {}
    }
    parts.extend(view.link.clone().map(|link| (link, FAINT)));
    parts.iter().flat_map(|(text, style)| paragraph(text, width, *style)).collect()
}
