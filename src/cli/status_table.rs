//! The sessions as a person reads them: one line for each, and those that need them first.

use anstyle::Style;
use itertools::Itertools;

use super::output::{BAD, DOUBTFUL, FAINT, GOOD};
use super::table::{self, Cell};
use crate::format::{age, short_path, wrap};
use crate::model::{ProblemKind, State, shell};
use crate::ui::view::{Group, SessionView};

/// The name of each is its heading.
#[derive(Clone, Copy, PartialEq, strum::AsRefStr)]
#[strum(serialize_all = "UPPERCASE")]
enum Column {
    Name,
    State,
    Last,
    Agent,
    Where,
    Memory,
    /// The word "link", which a terminal can open.
    Link,
    #[strum(serialize = "LINK")]
    Address,
    Directory,
    Title,
}

/// Returns the lines for a terminal of that width.
pub fn lines(views: &[SessionView], width: usize) -> Vec<String> {
    let mut views: Vec<_> = views.iter().collect();
    views.sort_by_key(|view| (view.group, view.state == State::Closed, &view.label));
    let columns = columns(&views, width);
    let mut rows = vec![columns.iter().map(|column| Cell::new(column, FAINT)).collect()];
    for view in &views {
        rows.push(columns.iter().map(|column| column.cell(view, &columns)).collect());
    }
    let widths = fit(&columns, table::widths(&rows), width);

    let mut lines = vec![table::line(&rows[0], &widths)];
    for (view, row) in views.iter().zip(&rows[1..]) {
        lines.push(table::line(row, &widths));
        if let Some(question) = &view.question {
            lines.extend(quoted(question, width));
        }
    }
    let remarks = remarks(&views);
    if !remarks.is_empty() {
        lines.push(String::new());
    }
    lines.extend(remarks.iter().flat_map(|remark| wrap(remark, width, "  ")));
    lines
}

fn columns(views: &[&SessionView], width: usize) -> Vec<Column> {
    let sessions = views.iter().filter(|view| !view.is_host);
    let several_agents = !sessions.map(|view| &view.agent).all_equal();
    let any_link = views.iter().any(|view| view.link.is_some());
    let all = [
        (Column::Name, true),
        (Column::State, true),
        (Column::Last, true),
        (Column::Agent, several_agents && width >= 60),
        (Column::Where, views.iter().any(|view| view.place().is_some())),
        (Column::Memory, width >= 60),
        (Column::Link, any_link && (60..160).contains(&width)),
        (Column::Address, any_link && width >= 160),
        (Column::Directory, width >= 100),
        (Column::Title, true),
    ];
    all.into_iter().filter(|(_, is_shown)| *is_shown).map(|(column, _)| column).collect()
}

/// Narrows the columns that can bear it. The name goes last, since it has to be typed.
fn fit(columns: &[Column], mut widths: Vec<usize>, width: usize) -> Vec<usize> {
    for (column, width) in columns.iter().zip(&mut widths) {
        *width = column.least_width().max(*width);
    }
    let steps =
        [(Column::Title, 30), (Column::Directory, 16), (Column::Title, 0), (Column::Name, 6)];
    for (narrowed, least) in steps {
        if let Some(index) = columns.iter().position(|column| *column == narrowed) {
            table::narrow(&mut widths, index, least, width);
        }
        // A few letters of a title say nothing.
        if narrowed == Column::Title && least == 0 {
            widths.pop_if(|title| *title < Column::Title.as_ref().len());
        }
    }
    widths
}

impl Column {
    /// Room for any value that changes from minute to minute, so that the titles do not move.
    fn least_width(self) -> usize {
        match self {
            Self::State => "blocked".len(),
            Self::Memory => "1000 MB".len(),
            _ => 0,
        }
    }

    fn cell(self, view: &SessionView, columns: &[Self]) -> Cell {
        let directory = || short_path(view.cwd.as_ref());
        let link = view.link.as_deref();
        match self {
            _ if view.is_host && !matches!(self, Self::Name | Self::State) => Cell::default(),
            Self::Name if columns.contains(&Self::Memory) => Cell::plain(&view.label),
            Self::Name => Cell::plain(&view.label).linked_to(link),
            Self::State => Cell::new(view.state_word(), style(view)),
            Self::Last => Cell::plain(age(view.last_used)),
            Self::Agent => Cell::plain(&*view.agent),
            Self::Where => {
                Cell::plain(view.place().unwrap_or_default().trim_start_matches("in the "))
            }
            Self::Memory => Cell::plain(view.memory_bytes.map(megabytes).unwrap_or_default()),
            Self::Link => Cell::plain(if link.is_some() { "link" } else { "" }).linked_to(link),
            Self::Address => Cell::plain(link.unwrap_or_default()).linked_to(link),
            Self::Directory => Cell::plain(directory()),
            Self::Title => match &view.title {
                Some(title) => Cell::plain(title),
                None if columns.contains(&Self::Directory) => Cell::default(),
                None => Cell::new(directory(), FAINT),
            },
        }
    }
}

fn megabytes(bytes: u64) -> String {
    format!("{:>4} MB", bytes.div_ceil(1_000_000))
}

fn style(view: &SessionView) -> Style {
    match view.group {
        Group::NeedsYou if view.state == State::Failed => BAD,
        Group::NeedsYou => DOUBTFUL,
        Group::Working => GOOD,
        Group::Idle => Style::new(),
        Group::Parked => FAINT,
    }
}

/// The start of a question, in two lines at most. `okaeri peek` has the rest.
fn quoted(question: &str, width: usize) -> Vec<String> {
    let room = width.min(200).saturating_sub(2);
    let text = question.split_whitespace().join(" ");
    let mut parts = wrap(&text, room, "");
    let rest = parts.split_off(parts.len().min(1)).join(" ");
    parts.extend((!rest.is_empty()).then_some(rest));
    let line = |part| table::line(&[Cell::default(), Cell::new(part, DOUBTFUL)], &[0, room]);
    parts.into_iter().map(line).collect()
}

/// What is wrong, once for all the sessions that have the same trouble.
fn remarks(views: &[&SessionView]) -> Vec<String> {
    let mut troubles = Vec::new();
    for &view in views.iter().filter(|view| view.state != State::Closed) {
        let notices = view.notices.iter().map(|notice| &notice.problem);
        // A question is shown under its session.
        let notices = notices.filter(|problem| problem.kind != ProblemKind::Asking);
        troubles.extend(notices.map(|problem| (&*problem.what, (view, &*problem.fix))));
        if view.problem.is_none() && view.state != State::Parked && !view.restoring {
            troubles.extend(view.reason.as_deref().map(|reason| (reason, (view, ""))));
        }
    }
    let by_what = troubles.iter().copied().into_group_map();
    let mut remarks = Vec::new();
    for what in troubles.iter().map(|(what, _)| *what).unique() {
        let (views, mut fixes): (Vec<_>, Vec<_>) = by_what[what].iter().copied().unzip();
        fixes.dedup();
        let is_restore = |(view, fix): (&&SessionView, &&str)| {
            view.host.is_none() && *fix == shell::okaeri("restore", &view.label, &[])
        };
        let fix = match fixes.len() {
            2.. if views.iter().zip(&fixes).all(is_restore) => "okaeri restore".into(),
            _ => fixes.join("; "),
        };
        let separator = if fix.is_empty() { "" } else { "; " };
        remarks.push(format!("{}: {what}{separator}{fix}", names(&views).trim_end_matches(':')));
    }
    let (outdated, elsewhere): (Vec<_>, Vec<_>) =
        views.iter().copied().filter(|view| view.outdated).partition(|view| view.host.is_none());
    for SessionView { label, .. } in elsewhere {
        let restart = shell::okaeri("restart", label, &["--when-idle"]);
        remarks.push(format!("{label}: old version; {restart}"));
    }
    if !outdated.is_empty() {
        remarks.push(format!("{}: old version; okaeri restart --outdated", names(&outdated)));
    }
    remarks
}

fn names(views: &[&SessionView]) -> String {
    views.iter().map(|view| &*view.label).join(", ")
}

#[cfg(test)]
mod tests {
    use unicode_width::UnicodeWidthStr;

    use super::*;
    use crate::model::samples::session;
    use crate::model::{Activity, Run};

    fn sixteen() -> Vec<SessionView> {
        let view = |number: u64| {
            let mut session = session(&format!("家計簿-{number:02}"));
            session.run = Some(Run::default());
            session.last_used = jiff::Timestamp::now();
            session.title = Some("とても長い会話のタイトル and it goes on ".repeat(4));
            let mut view = SessionView::new(&session, None);
            view.activity = Some(Activity::Idle);
            view.link = Some(format!("https://claude.ai/code/session_{number:024}"));
            view.memory_bytes = Some(number * 1_000_000);
            view
        };
        (0..16).map(view).collect()
    }

    fn plain(views: &[SessionView], width: usize) -> Vec<String> {
        let lines = lines(views, width);
        lines.iter().map(|line| anstream::adapter::strip_str(line).to_string()).collect()
    }

    #[test]
    fn every_width_is_kept_to_and_the_one_that_asks_comes_first() {
        let mut views = sixteen();
        (views[9].activity, views[9].group) = (Some(Activity::Asking), Group::NeedsYou);
        views[9].question = Some("Which\x1b[7m database?\n".repeat(40));
        views[3].agent = "opencode".into();
        for width in 24..=220 {
            let lines = plain(&views, width);
            assert!(lines.iter().all(|line| line.width() <= width), "{width}: {lines:#?}");
            assert_eq!(lines.len(), 1 + 16 + 2, "{width}");
            assert!(lines[1].contains("asking") && lines[2].starts_with("  Which"), "{lines:#?}");
            assert!(width < 26 || lines[1].starts_with("家計簿-09"), "{lines:#?}");
            assert_eq!(width >= 160, lines[1].contains(views[9].link.as_deref().unwrap()));
        }
    }

    #[test]
    fn titles_do_not_move_when_sessions_change_what_they_do() {
        let mut views = sixteen();
        let headings = |views: &[_]| [40, 80, 200].map(|width| plain(views, width).remove(0));
        let before = headings(&views);
        views[0].activity = Some(Activity::Background);
        (views[1].memory_bytes, views[1].outdated) = (Some(3_000_000_000), true);
        (views[2].link, views[2].link_lost) = (None, true);
        assert_eq!(headings(&views), before);
        assert!(before.iter().all(|line| line.ends_with("TITLE")), "{before:?}");
    }
}
