//! Which of the open threads a pane shows.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use super::rollout;
use super::threads::{self, Thread};

/// A thread that a person has prompted.
#[derive(Debug, Default)]
pub struct Candidate {
    thread: Thread,
    name: Option<String>,
    cwd: PathBuf,
    forked_from: Option<String>,
    begun: Option<Timestamp>,
    /// When it was begun, or had its last turn.
    used: Option<Timestamp>,
}

impl Candidate {
    pub fn read(home: &Path, thread: Thread) -> Option<Self> {
        let path = thread.rollout.as_ref()?;
        let head = rollout::head(path);
        if head.as_ref().is_some_and(|head| !head.is_started_by_user()) {
            return None;
        }
        let begun = head.as_ref().map(|head| head.timestamp);
        let (cwd, forked_from) =
            head.map(|head| (head.cwd, head.forked_from_id)).unwrap_or_default();
        let used = rollout::last_turn(path).map(|turn| turn.at).max(begun);
        Some(Self { name: threads::name(home, &thread.id), cwd, forked_from, begun, used, thread })
    }

    fn is_called(&self, shown: &str) -> bool {
        let is_cut =
            |name: &str| shown.strip_suffix("...").is_some_and(|start| name.starts_with(start));
        self.name.as_deref().is_some_and(|name| name == shown || is_cut(name))
    }
}

pub struct Pane<'a> {
    /// `name | project`, or only the project before the first prompt.
    pub title: &'a str,
    pub cwd: &'a Path,
    /// The thread that it was launched on, or showed last time.
    pub expected: Option<&'a str>,
    /// The threads are the daemon's, and so those of other panes too.
    pub is_client: bool,
}

pub enum Shown<'a> {
    Thread(&'a Thread),
    /// A thread that has had no prompt.
    Nothing,
    OneOf(Vec<String>),
}

impl Pane<'_> {
    pub fn shown<'c>(&self, candidates: &'c [Candidate]) -> Shown<'c> {
        let title = self.title;
        let is_in = |cwd: &Path, project: &str| cwd.iter().any(|part| part == project);
        let nearby: Vec<_> =
            candidates.iter().filter(|c| !self.is_client || c.cwd == self.cwd).collect();
        let mut named = Vec::new();
        if let Some((name, project)) = title.rsplit_once(" | ") {
            named.extend(candidates.iter().filter(|candidate| candidate.is_called(name)));
            if named.len() > 1 && named.iter().any(|candidate| is_in(&candidate.cwd, project)) {
                named.retain(|candidate| is_in(&candidate.cwd, project));
            }
        } else if is_in(self.cwd, title) && nearby.iter().all(|candidate| candidate.name.is_some())
        {
            return Shown::Nothing;
        }
        let is_told = !named.is_empty() || !self.is_client;
        let possible = if named.is_empty() { nearby } else { named };
        let mut expected = possible.iter().find(|c| Some(c.thread.id.as_str()) == self.expected);
        // A fork has the name of its parent, which stays open for a minute.
        let is_kin = |one: &Candidate, other: &Candidate| {
            one.forked_from.as_ref() == Some(&other.thread.id)
                || other.forked_from.as_ref() == Some(&one.thread.id)
        };
        if !self.is_client && possible.iter().any(|a| possible.iter().any(|b| is_kin(a, b))) {
            expected = possible.iter().max_by_key(|candidate| candidate.used);
        } else if let Some(one) = expected
            && possible.iter().any(|other| is_kin(one, other) && other.used > one.used)
        {
            // Behind the daemon, it may have been forked in this pane or in another.
            expected = None;
        }
        match (possible.as_slice(), expected) {
            ([], _) if is_told => Shown::Nothing,
            ([only], _) if is_told => Shown::Thread(&only.thread),
            (_, Some(expected)) => Shown::Thread(&expected.thread),
            _ => Shown::OneOf(possible.iter().map(|c| c.thread.id.clone()).collect()),
        }
    }

    /// The thread of a client of the daemon whose title cannot be read. A client begins a thread as
    /// it starts, so the only one in its directory since then is its own.
    pub fn without_title<'c>(&self, started: Timestamp, candidates: &'c [Candidate]) -> Shown<'c> {
        let is_expected = |candidate: &Candidate| Some(&*candidate.thread.id) == self.expected;
        let is_possible =
            |c: &&Candidate| is_expected(c) || c.cwd == self.cwd && c.used >= Some(started);
        let at_start = started..started + SignedDuration::from_secs(30);
        match candidates.iter().filter(is_possible).collect::<Vec<_>>()[..] {
            [] => Shown::Nothing,
            [only] if is_expected(only) || only.begun.is_some_and(|at| at_start.contains(&at)) => {
                Shown::Thread(&only.thread)
            }
            ref several => Shown::OneOf(several.iter().map(|c| c.thread.id.clone()).collect()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn candidate((id, name, cwd): (&str, &str, &str)) -> Candidate {
        let thread = Thread { id: id.into(), rollout: None };
        Candidate { thread, name: Some(name.into()), cwd: cwd.into(), ..Candidate::default() }
    }

    fn shown(title: &str, expected: Option<&str>) -> String {
        let long = "a name that is too long to be shown whole in a title";
        let candidates = [
            ("1", "fix the tests", "/git/app"),
            ("2", "hello", "/git/app"),
            ("3", "hello", "/git/app"),
            ("4", "hello", "/git/site"),
            ("5", long, "/git/site"),
        ]
        .map(candidate);
        let pane = Pane { title, cwd: Path::new("/git/app"), expected, is_client: true };
        match pane.shown(&candidates) {
            Shown::Thread(thread) => thread.id.clone(),
            Shown::Nothing => "nothing".into(),
            Shown::OneOf(ids) => format!("one of {}", ids.join(" ")),
        }
    }

    #[test]
    fn a_title_that_fits_one_thread_ties_the_pane_to_it() {
        assert_eq!(shown("fix the tests | app", None), "1");
        assert_eq!(shown("fix the tests | app", Some("2")), "1");
        assert_eq!(shown("hello | site", None), "4");
        assert_eq!(shown("a name that is too long... | site", None), "5");
        assert_eq!(shown("app", Some("1")), "nothing");
    }

    #[test]
    fn a_title_that_fits_several_or_none_leaves_doubt() {
        assert_eq!(shown("hello | app", None), "one of 2 3");
        assert_eq!(shown("hello | app", Some("1")), "one of 2 3");
        assert_eq!(shown("the tests | app", None), "one of 1 2 3");
        assert_eq!(shown("my-host", None), "one of 1 2 3");
    }

    #[test]
    fn a_fork_takes_over_from_its_parent_but_behind_the_daemon_leaves_doubt() {
        let candidates =
            [("parent", None, 1), ("fork", Some("parent"), 2)].map(|(id, from, used)| Candidate {
                forked_from: from.map(From::from),
                used: Timestamp::from_second(used).ok(),
                ..candidate((id, "hello", "/app"))
            });
        let shown = |is_client| {
            let cwd = Path::new("/app");
            Pane { title: "hello | app", cwd, expected: Some("parent"), is_client }
                .shown(&candidates)
        };
        assert!(matches!(shown(false), Shown::Thread(thread) if thread.id == "fork"));
        assert!(matches!(shown(true), Shown::OneOf(ids) if ids.len() == 2));
    }

    #[test]
    fn a_namesake_that_comes_later_does_not_undo_a_tie() {
        assert_eq!(shown("hello | app", Some("3")), "3");
    }
}
