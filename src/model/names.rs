//! What sessions are called, and which of them a word on the command line means.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, bail};
use itertools::Itertools;
use jiff::Timestamp;

use super::event::{Event, EventKind};
use super::ids::SessionId;
use super::os_text::OsText;
use super::records::Records;
use super::session::{Session, Subname};

/// What to type for each session: its label, or `name@id` where that means another too.
pub fn labels(records: &Records) -> HashMap<&SessionId, String> {
    let open = records.sessions.iter().filter(|session| !session.is_closed());
    let uses = open.flat_map(|s| std::iter::once(s.name.clone()).chain(with_subname(s))).counts();
    let mut labels = HashMap::new();
    for session in &records.sessions {
        let (label, own) = (session.label(), usize::from(!session.is_closed()));
        let is_shared = uses.get(&label).is_some_and(|&count| count > own);
        labels.insert(&session.id, if is_shared { session.full_name() } else { label });
    }
    labels
}

/// `shop/review`, which stays valid when the other agents in `shop` have gone.
fn with_subname(session: &Session) -> Option<String> {
    Some(format!("{}/{}", session.name, session.subname.as_ref()?.text))
}

/// The sessions that a word means: those that are not closed, or else the last that was closed.
pub fn find<'r>(records: &'r Records, word: &str) -> Result<Vec<&'r Session>> {
    let matches = |s: &&Session| {
        s.name == word
            || s.id == word
            || s.full_name() == word
            || with_subname(s).is_some_and(|label| label == word)
    };
    let (closed, open): (Vec<_>, Vec<_>) =
        records.sessions.iter().filter(matches).partition(|session| session.is_closed());
    if !open.is_empty() {
        return Ok(open);
    }
    if let Some(latest) = closed.into_iter().max_by_key(|session| session.since()) {
        return Ok(vec![latest]);
    }
    let likeness = |session: &&Session| match &session.subname {
        Some(subname) if subname.text == word => 1000,
        _ => (strsim::jaro_winkler(word, &session.label()) * 1000.0) as u32,
    };
    match records.sessions.iter().filter(|session| likeness(session) > 800).max_by_key(likeness) {
        Some(near) => bail!("no session is named {word}; did you mean {}?", near.label()),
        None => bail!("no session is named {word}; `okaeri status --all` lists them"),
    }
}

/// The one session that a word means, a live one first.
pub fn find_one<'r>(records: &'r Records, word: &str) -> Result<&'r Session> {
    let mut found = find(records, word)?;
    if found.iter().any(|session| session.is_live()) {
        found.retain(|session| session.is_live());
    }
    if let [only] = found[..] {
        return Ok(only);
    }
    let (labels, mut choices) = (labels(records), String::new());
    for session in found {
        let about = session.title.clone().unwrap_or_else(|| session.cwd.to_string());
        let about = about.replace('\n', " ");
        choices += &format!("\n  {}  {about}  ({})", labels[&session.id], session.full_name());
    }
    bail!("{word} means several sessions; name one:{choices}")
}

/// The ids of all the sessions that these words mean.
pub fn find_ids(records: &Records, words: &[String]) -> Result<Vec<SessionId>> {
    let found: Vec<_> = words.iter().map(|word| find(records, word)).flatten_ok().try_collect()?;
    Ok(found.into_iter().map(|session| session.id.clone()).sorted().dedup().collect())
}

/// `name`, or the first of `name-2`, `name-3`… that is free.
pub fn first_free(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let variants = (2..).map(|number| format!("{name}-{number}"));
    let mut names = std::iter::once(name.to_owned()).chain(variants);
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

/// A directory's name, without what tmux would change or a command would take for an option.
pub fn of_directory(directory: &OsText) -> String {
    let stem = directory.file_name().trim_start_matches(['.', '-']).chars().take(40);
    let name: String =
        stem.map(|c| if c.is_alphanumeric() || c == '-' { c } else { '_' }).collect();
    if name.is_empty() { "agent".into() } else { name }
}

/// A name for a session in that directory that no open session has.
pub fn free_for(records: &Records, directory: &OsText) -> String {
    let is_taken = |name: &str| {
        records.sessions.iter().any(|session| session.name == name && !session.is_closed())
    };
    first_free(&of_directory(directory), is_taken)
}

/// Renames each session that is parked from outside tmux, and whose name one in tmux has taken.
/// okaeri chose that name itself, and the session may be folded out of sight.
pub fn make_way(records: &mut Records, now: Timestamp) -> Vec<Event> {
    let in_tmux = records.sessions.iter().filter(|s| s.is_live() && s.outside().is_none());
    let taken = HashSet::<_>::from_iter(in_tmux.map(|session| session.name.clone()));
    let is_in_the_way = |s: &Session| s.is_parked_from_outside() && taken.contains(&s.name);
    let mut events = Vec::new();
    while let Some(index) = records.sessions.iter().position(is_in_the_way) {
        let name = free_for(records, &records.sessions[index].cwd);
        let session = &mut records.sessions[index];
        let why = format!("from {} to {name}, since a tmux session has its name", session.name);
        session.name = name;
        events.push(session.event(EventKind::Renamed, why, now));
    }
    events
}

/// Gives a subname to each session that shares its name with another. `given` returns the names
/// that the user gave to a session elsewhere, such as its window's, the best first.
pub fn assign_subnames(records: &mut Records, given: impl Fn(&Session) -> Vec<String>) {
    let mut open: Vec<_> = records.sessions.iter_mut().filter(|s| !s.is_closed()).collect();
    open.sort_by(|a, b| a.name.cmp(&b.name));
    for group in open.chunk_by_mut(|a, b| a.name == b.name) {
        if group.len() > 1 {
            group
                .sort_by_key(|session| (session.created, session.place.window, session.place.pane));
            tell_apart(group, &given);
        } else if let Some(subname) = &mut group[0].subname {
            subname.needed = false;
        }
    }
}

/// Each source of names is tried on all the sessions before the next. So a name changes only for
/// one that the user gave, and never because a neighbour came or went.
fn tell_apart(group: &mut [&mut Session], given: impl Fn(&Session) -> Vec<String>) {
    let each = |source: &dyn Fn(&Session) -> Vec<String>| -> Vec<Vec<String>> {
        group.iter().map(|session| source(session)).collect()
    };
    let typeable = |session: &Session, names: Vec<String>| {
        let words = names.iter().map(|name| as_one_word(name));
        words.filter(|word| !word.is_empty() && *word != session.name).collect()
    };
    let present = |s: &Session| s.subname.iter().map(|subname| subname.text.clone()).collect();
    let is_chosen = |s: &Session| s.subname.as_ref().is_some_and(|subname| subname.chosen);
    let sources = [
        each(&|s| if is_chosen(s) { present(s) } else { Vec::new() }),
        // A parked session keeps its name, though a new window may be called the same.
        each(&|s| if s.is_live() { Vec::new() } else { present(s) }),
        only_unique(each(&|s| typeable(s, given(s)))),
        each(&present),
        only_unique(each(&|s| typeable(s, vec![s.cwd.file_name().into(), s.agent.to_string()]))),
    ];
    let (mut texts, mut taken) = (vec![None; group.len()], HashSet::new());
    for source in sources {
        for (text, candidates) in texts.iter_mut().zip(source) {
            if text.is_none() {
                *text = candidates.into_iter().find(|candidate| taken.insert(candidate.clone()));
            }
        }
    }
    let mut numbers = (1..).map(|number: u32| number.to_string()).filter(|n| !taken.contains(n));
    for (session, text) in group.iter_mut().zip(texts) {
        let text = text.or_else(|| numbers.next()).unwrap_or_default();
        let chosen = session.subname.as_ref().is_some_and(|old| old.chosen && old.text == text);
        session.subname = Some(Subname { text, chosen, needed: true });
    }
}

/// Drops the candidates that several sessions have, since they do not say which is which.
fn only_unique(mut candidates: Vec<Vec<String>>) -> Vec<Vec<String>> {
    candidates.iter_mut().for_each(Vec::dedup);
    let uses = candidates.iter().flatten().cloned().counts();
    candidates.iter_mut().for_each(|own| own.retain(|text| uses[text] == 1));
    candidates
}

/// A short form of a name that needs no quotes in a shell: `fix the $PATH` becomes `fix-the-PATH`.
fn as_one_word(name: &str) -> String {
    let words = name.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c));
    let joined = words.filter(|word| !word.is_empty()).join("-");
    joined.chars().take(24).collect::<String>().trim_end_matches('-').into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::run::Run;
    use crate::model::samples::session;
    use crate::model::wish::{Want, Wish};

    /// Three running sessions in the tmux session `shop`.
    fn shop() -> Records {
        let mut sessions = ["a", "b", "c"].map(session);
        for session in &mut sessions {
            session.name = "shop".into();
            session.run = Some(Run::default());
        }
        Records { sessions: sessions.into(), ..Records::default() }
    }

    fn assign(records: &mut Records, windows: [&str; 3]) -> Vec<String> {
        let ids: Vec<_> = records.sessions.iter().map(|session| session.id.clone()).collect();
        assign_subnames(records, |session| {
            vec![windows[ids.iter().position(|id| *id == session.id).unwrap()].into()]
        });
        let labels = labels(records);
        for (id, label) in &labels {
            assert_eq!(find_one(records, label).unwrap().id, **id, "{label}");
        }
        ids.iter().map(|id| labels[id].clone()).collect()
    }

    #[test]
    fn a_subname_comes_from_the_window_or_else_the_agent_or_a_number() {
        assert_eq!(
            assign(&mut shop(), ["code review!", "同じ", "同じ"]),
            ["shop/code-review", "shop/1", "shop/2"]
        );
        let mut records = shop();
        records.sessions[0].agent = "codex".into();
        records.sessions[1].cwd = "/work/返金".into();
        assert_eq!(assign(&mut records, ["", "", "1"]), ["shop/codex", "shop/返金", "shop/1"]);
    }

    #[test]
    fn a_subname_stays_when_neighbours_go_and_is_not_taken_from_a_parked_session() {
        let mut records = shop();
        assign(&mut records, ["review", "", ""]);
        let now = Default::default();
        (records.sessions[0].run, records.sessions[1].run) = (None, None);
        records.sessions[0].set_wish(Wish::new(Want::Parked, ""), now);
        records.sessions[1].set_wish(Wish::new(Want::Closed, ""), now);
        assert_eq!(assign(&mut records, ["", "", "review"]), ["shop/review", "shop/1", "shop/2"]);
        records.sessions[0].set_wish(Wish::new(Want::Closed, ""), now);
        assert_eq!(assign(&mut records, ["", "", ""]), ["shop/review", "shop/1", "shop"]);
        assert_eq!(find_one(&records, "shop/2").unwrap().id, records.sessions[2].id);
    }
}
