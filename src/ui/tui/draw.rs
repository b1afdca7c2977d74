//! Lays out the screen: the list, the preview under it, and messages and keys at the bottom.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span, Text};
use unicode_width::UnicodeWidthStr;

use super::session_list;
use super::state::{Dashboard, Mode, Picker};
use super::text::{BOLD, FAINT, fit, fit_name, paragraph, style_of};
use crate::format::printable;
use crate::ui::dashboard::entry::{Action, Entry, Tone};

const HELP: [(&str, &str); 13] = [
    ("↑ ↓ j k", "move; also PgUp PgDn g G"),
    ("Enter", "attach, waking it if parked"),
    ("Space", "read on the whole screen"),
    ("/", "filter; Esc clears it"),
    ("n", "start one in a repository"),
    ("r", "restart, restore or adopt"),
    ("p", "park, or wake"),
    ("x", "stop, after a question"),
    ("c d", "continue its work; dismiss"),
    ("b t", "lost conversation; trust"),
    ("?", "this help"),
    ("q", "quit; the sessions go on"),
    ("Ctrl-C", "quit, from anywhere"),
];
/// With fewer lines than this, all go to the list.
const LEAST_HEIGHT_FOR_PREVIEW: u16 = 10;

/// Also corrects the scroll positions, since only here is the room known.
pub fn draw(frame: &mut Frame, state: &mut Dashboard) {
    let width = usize::from(frame.area().width);
    let footer = footer(state, width);
    let footer_height = footer.len().min(usize::from(frame.area().height / 2).max(1));
    let [body, bottom] =
        Layout::vertical([Constraint::Fill(1), Constraint::Length(footer_height as u16)])
            .areas(frame.area());
    frame.render_widget(Text::from(footer[footer.len() - footer_height..].to_vec()), bottom);

    let preview = state.selected().map(|entry| titled_preview(entry, width)).unwrap_or_default();
    match &mut state.mode {
        Mode::Help(scroll) => show(frame, body, help(), scroll, None),
        Mode::Read(scroll) => show(frame, body, preview, scroll, None),
        Mode::PickRepository(picker) => draw_picker(frame, body, picker),
        Mode::List | Mode::Filter | Mode::Confirm { .. } => draw_list(frame, body, state, preview),
    }
}

fn draw_list(frame: &mut Frame, area: Rect, state: &mut Dashboard, preview: Vec<Line>) {
    let width = usize::from(area.width);
    let (mut lines, selected) = session_list::lines(state, width);
    if lines.is_empty() {
        let is_empty = state.listing.sessions.is_empty();
        let text = if is_empty { "No sessions yet; n starts one." } else { "No session matches." };
        lines = paragraph(text, width, FAINT);
    }
    let least_preview = if area.height < LEAST_HEIGHT_FOR_PREVIEW { 0 } else { area.height / 3 };
    let list_height = (lines.len() + 1).min(usize::from(area.height - least_preview));
    let [top, bottom] =
        Layout::vertical([Constraint::Length(list_height as u16), Constraint::Fill(1)]).areas(area);
    let total = lines.len();
    show(frame, top, lines, &mut state.scroll, Some(selected));
    frame.render_widget(Text::from(preview), bottom);
    if state.scroll + list_height < total {
        frame.render_widget(Line::from(" ↓ more").right_aligned(), bottom);
    }
}

fn draw_picker(frame: &mut Frame, area: Rect, picker: &Picker) {
    let width = usize::from(area.width);
    let mut lines = vec![Line::styled("Start a session in", BOLD)];
    for (index, repository) in picker.visible().into_iter().enumerate() {
        let (mark, style) =
            if index == picker.selected { (">", BOLD.reversed()) } else { (" ", Style::new()) };
        let text = fit_name(&format!("{mark} {}", repository.directory), width);
        lines.push(Line::styled(text, style));
    }
    if lines.len() == 1 {
        lines.push(Line::styled("No repository matches.", FAINT));
    }
    show(frame, area, lines, &mut 0, Some(picker.selected + 1));
}

/// Draws the lines from `scroll` on, moving that as little as will keep one line in sight.
fn show(frame: &mut Frame, area: Rect, lines: Vec<Line>, scroll: &mut usize, keep: Option<usize>) {
    let height = usize::from(area.height);
    if let Some(index) = keep {
        // The line above may be its heading.
        *scroll = (*scroll).min(index.saturating_sub(1)).max((index + 1).saturating_sub(height));
    }
    *scroll = (*scroll).min(lines.len().saturating_sub(height));
    frame.render_widget(lines.into_iter().skip(*scroll).collect::<Text>(), area);
}

fn titled_preview(entry: &Entry, width: usize) -> Vec<Line<'static>> {
    let name = fit_name(&entry.view.label, width.saturating_sub(4)).trim_end().to_owned();
    let rule = "─".repeat(width.saturating_sub(name.width() + 3));
    let title = Line::from(vec!["─ ".dim(), name.bold(), " ".into(), rule.dim()]);
    [vec![title], session_list::preview(entry, width)].concat()
}

fn help() -> Vec<Line<'static>> {
    let line =
        |(keys, what): (&str, &'static str)| Line::from(vec![fit(keys, 9).bold(), what.into()]);
    HELP.map(line).into()
}

/// Warnings, what is under way, verdicts, and last the keys that work now.
fn footer(state: &Dashboard, width: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    let mut say = |text: &str, tone| lines.extend(paragraph(text, width, style_of(tone)));
    for warning in &state.listing.warnings {
        say(warning, Tone::Warn);
    }
    for request in &state.running {
        say(&format!("{} {}…", request.doing(), request.name()), Tone::Busy);
    }
    for verdict in &state.verdicts {
        say(&verdict.text, verdict.tone);
    }
    if state.leaving {
        say("leaving when that is done; Ctrl-C leaves now", Tone::Warn);
    }
    let input = |prompt: &'static str, text: &str| {
        Line::from(vec![prompt.bold(), printable(text).into(), " ".reversed()])
    };
    let keys = match &state.mode {
        Mode::List => {
            if !state.filter.is_empty() {
                say(&format!("filter: {} (Esc clears it)", state.filter), Tone::Quiet);
            }
            list_keys(state)
        }
        Mode::Filter => {
            lines.push(input("/", &state.filter));
            vec![("Enter", "keep"), ("Esc", "clear")]
        }
        Mode::PickRepository(picker) => {
            lines.push(input("filter: ", &picker.filter));
            vec![("Enter", "start"), ("Esc", "cancel")]
        }
        Mode::Confirm { question, .. } => {
            say(question, Tone::Warn);
            vec![("y", "yes"), ("n", "no")]
        }
        Mode::Read(_) | Mode::Help(_) => vec![("Esc", "back"), ("↑↓", "scroll")],
    };
    lines.push(key_line(&keys, width));
    lines
}

/// The most useful first, since a narrow screen shows only some.
fn list_keys(state: &Dashboard) -> Vec<(&'static str, &'static str)> {
    let mut keys = vec![("?", "help"), ("q", "quit")];
    if let Some(entry) = state.selected() {
        if !entry.offers(Action::Restore) {
            keys.push(("Enter", "attach"));
        }
        for action in &entry.offers {
            let key = match action {
                Action::Continue => "c",
                Action::Dismiss => "d",
                Action::Return => "b",
                Action::Trust => "t",
                Action::Restart | Action::Restore | Action::Adopt => "r",
                Action::Park | Action::Wake => "p",
                Action::Stop => "x",
            };
            keys.push((key, action.word()));
        }
    }
    keys.extend([("n", "new"), ("/", "filter"), ("Space", "read")]);
    keys
}

fn key_line(keys: &[(&'static str, &'static str)], width: usize) -> Line<'static> {
    let mut line = Line::default();
    for &(key, what) in keys {
        if line.width() + key.width() + 1 + what.width() > width {
            break;
        }
        line.extend([Span::styled(key, BOLD), Span::styled(format!(" {what}  "), FAINT)]);
    }
    line
}
