//! What the dashboard holds between two keys.

use crate::model::SessionId;
use crate::ui::dashboard::action::{Request, Verdict};
use crate::ui::dashboard::entry::{Entry, Tone};
use crate::ui::dashboard::feed::Listing;
use crate::ui::dashboard::repositories::Repository;

/// The first line that is on the screen.
type Scroll = usize;

#[derive(Default)]
pub enum Mode {
    #[default]
    List,
    /// Keys go to the filter.
    Filter,
    Confirm {
        request: Request,
        question: String,
    },
    PickRepository(Picker),
    /// The selected session's text on the whole screen.
    Read(Scroll),
    Help(Scroll),
}

pub struct Picker {
    pub all: Vec<Repository>,
    pub filter: String,
    pub selected: usize,
}

impl Picker {
    pub fn visible(&self) -> Vec<&Repository> {
        self.all.iter().filter(|found| matches(&self.filter, &[&found.directory])).collect()
    }
}

#[derive(Default)]
pub struct Dashboard {
    pub listing: Listing,
    pub mode: Mode,
    pub filter: String,
    /// By id, so that it stays on its session when the order changes.
    selected: Option<SessionId>,
    /// A session that has been started, and is to be selected once it is listed.
    expected: Option<SessionId>,
    pub scroll: Scroll,
    pub running: Vec<Request>,
    /// Shown until the next key.
    pub verdicts: Vec<Verdict>,
    /// The user has asked to leave, and an action has yet to finish.
    pub leaving: bool,
}

impl Dashboard {
    pub fn visible(&self) -> Vec<&Entry> {
        let is_wanted = |entry: &&Entry| {
            let title = entry.view.title.as_deref().unwrap_or_default();
            matches(&self.filter, &[&entry.view.label, &entry.directory, title, entry.status])
        };
        self.listing.sessions.iter().filter(is_wanted).collect()
    }

    pub fn selected(&self) -> Option<&Entry> {
        self.visible().get(self.position()).copied()
    }

    fn position(&self) -> usize {
        let is_selected = |entry: &&Entry| Some(&entry.view.id) == self.selected.as_ref();
        self.visible().iter().position(is_selected).unwrap_or_default()
    }

    fn select_position(&mut self, position: usize) {
        let visible = self.visible();
        let entry = visible.get(position).or(visible.last());
        self.selected = entry.map(|entry| entry.view.id.clone());
    }

    pub fn move_by(&mut self, steps: isize) {
        self.expected = None;
        self.select_position(self.position().saturating_add_signed(steps));
    }

    pub fn select_when_listed(&mut self, id: SessionId) {
        if self.visible().iter().any(|entry| entry.view.id == id) {
            self.selected = Some(id);
        } else {
            self.expected = Some(id);
        }
    }

    /// If the selected session has gone, the one that is now in its place is selected.
    pub fn set_listing(&mut self, listing: Listing) {
        let position = self.position();
        self.listing = listing;
        if !self.visible().iter().any(|entry| Some(&entry.view.id) == self.selected.as_ref()) {
            self.select_position(position);
        }
        if let Some(id) = self.expected.take() {
            self.select_when_listed(id);
        }
    }

    pub fn complain(&mut self, text: String) {
        self.verdicts.push(Verdict::new(Tone::Bad, text));
    }
}

/// Whether every word of a filter is in one of the texts, in any letter case.
fn matches(filter: &str, texts: &[&str]) -> bool {
    let all = texts.join(" ").to_lowercase();
    filter.to_lowercase().split_whitespace().all(|word| all.contains(word))
}
