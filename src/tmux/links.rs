//! Chooses one session for each window that is in several, by a link or a group.

use std::collections::{HashMap, HashSet};

use super::pane::{Link, Pane};
use crate::model::TmuxSessionId;

/// Sessions are numbered in the order in which they were made.
fn age_order(session: &TmuxSessionId) -> Option<u32> {
    session.get(1..)?.parse().ok()
}

/// Sorts panes by session, and keeps the order of the panes of a window.
pub fn sort(panes: &mut [Pane]) {
    panes.sort_by_key(|pane| (age_order(&pane.session), pane.window_index));
}

/// Turns tmux's rows, which have a pane once for each session that shows it, into one for each pane.
///
/// tmux does not say where a window was made. A session that gathers the windows of others has more
/// shared windows than they have, so the one with the fewest is chosen.
pub(super) fn merge(mut rows: Vec<Pane>) -> Vec<Pane> {
    sort(&mut rows);
    let mut seen = HashSet::new();
    if rows.iter().all(|row| seen.insert(&row.id)) {
        return rows;
    }

    let mut leaders = HashMap::new();
    let mut links: HashMap<String, Vec<Link>> = HashMap::new();
    for window in rows.chunk_by(|a, b| (&a.session, a.window_index) == (&b.session, b.window_index))
    {
        let row = &window[0];
        let leader = leaders.entry(&row.session_group).or_insert(&row.session);
        let is_follower = !row.session_group.is_empty() && **leader != row.session;
        let link = Link { leader: is_follower.then(|| leader.clone()), ..row.link() };
        links.entry(row.window.clone()).or_default().push(link);
    }
    // By session: its shared windows, and all of them.
    let mut counts: HashMap<TmuxSessionId, (usize, usize)> = HashMap::new();
    for links in links.values() {
        let is_shared = links.iter().filter(|link| link.leader.is_none()).count() > 1;
        for link in links {
            let (shared, all) = counts.entry(link.session.clone()).or_default();
            (*shared, *all) = (*shared + usize::from(is_shared), *all + 1);
        }
    }
    for links in links.values_mut() {
        links.sort_by_key(|link| (link.leader.is_some(), counts[&link.session]));
    }

    let attached = rows.iter().filter(|row| row.session_attached).map(|row| row.window.clone());
    let attached: HashSet<_> = attached.collect();
    rows.retain_mut(|row| {
        let [own, others @ ..] = &links[&row.window][..] else { return true };
        row.session_attached = attached.contains(&row.window);
        row.links = others.to_vec();
        (&own.session, own.window_index) == (&row.session, row.window_index)
    });
    rows
}

impl Pane {
    fn link(&self) -> Link {
        Link {
            session: self.session.clone(),
            session_name: self.session_name.clone(),
            session_is_temporary: self.session_is_temporary,
            leader: None,
            window_index: self.window_index,
            window_active: self.window_active,
        }
    }

    /// Lists the pane under another of the sessions that show its window, unless that one only
    /// follows a group's leader.
    pub fn list_under(&mut self, session: &TmuxSessionId) {
        let own = self.link();
        let is_it = |link: &&mut Link| link.session == *session && link.leader.is_none();
        if let Some(link) = self.links.iter_mut().find(is_it).filter(|_| own.session != *session) {
            let link = std::mem::replace(link, own);
            (self.session, self.session_name) = (link.session, link.session_name);
            (self.window_index, self.window_active) = (link.window_index, link.window_active);
            self.session_is_temporary = link.session_is_temporary;
        }
    }

    /// The id and the name of each session that shows it.
    pub fn sessions(&self) -> impl Iterator<Item = (&TmuxSessionId, &String)> {
        let others = self.links.iter().map(|link| (&link.session, &link.session_name));
        std::iter::once((&self.session, &self.session_name)).chain(others)
    }
}
