//! Which of the open threads a pane shows.

use std::path::{Path, PathBuf};

use super::arguments::{self, DIRECTORY, NO_DAEMON};
use super::rollout;
use super::threads::{self, Thread};
use crate::agents::probe::Probe;
use crate::model::{Activity, Conversation, ConversationState, OsText, Report};

pub fn report(probe: &Probe) -> Report {
    let home = probe.home();
    let args = probe.args();
    let own = threads::open_in(probe.process);
    let requested = arguments::requested_conversation(probe.description, args);
    let is_client = own.is_empty() && !probe.description.options.has(args, &[NO_DAEMON]);
    let open = if is_client && !arguments::is_remote(probe.description, args) {
        threads::open_in_daemon(&home)
    } else {
        own
    };
    // The input line is drawn before there is a thread behind it.
    let has_thread = !open.is_empty() || (is_client && probe.process.age().as_secs() > 20);
    if !has_thread || !probe.is_ready() {
        return probe.not_ready(requested.as_deref());
    }
    let mut cwd = probe.process.cwd().unwrap_or_default();
    cwd.extend(probe.description.options.value(args, DIRECTORY));
    if let [only] = open.as_slice()
        && !is_client
    {
        return thread_report(probe, &home, only, cwd);
    }

    let candidates: Vec<_> =
        open.into_iter().filter_map(|thread| Candidate::read(&home, thread)).collect();
    let known = probe.ready_session().and_then(|session| Some(&**session.conversation.id()?));
    let pane = Pane {
        title: &(probe.title)().unwrap_or_default(),
        cwd: &cwd,
        expected: known.or(requested.as_deref()),
        is_client,
    };
    let conversation = match pane.shown(&candidates) {
        Shown::Thread(thread) => return thread_report(probe, &home, thread, cwd),
        // A resume that the daemon has yet to answer.
        Shown::Nothing if requested.is_some() && probe.ready_session().is_none() => {
            return Report::default();
        }
        Shown::Nothing => ConversationState::NoneYet,
        Shown::OneOf(ids) if is_client => ConversationState::ambiguous(
            "it runs behind Codex's shared daemon, and its title does not single out one thread",
            "give the thread a name of its own with /rename, or start it again with `codex resume --no-daemon`",
            ids,
        ),
        Shown::OneOf(ids) => ConversationState::ambiguous(
            "it has several threads open, and its title does not single out one",
            "wait a minute, or give the thread a name of its own with /rename",
            ids,
        ),
    };
    Report {
        activity: Some(if pane.title.starts_with(is_spinner) {
            Activity::Busy
        } else {
            Activity::Idle
        }),
        conversation,
        ready: true,
        cwd: Some(OsText::new(cwd)),
        ..Report::default()
    }
}

fn thread_report(probe: &Probe, home: &Path, thread: &Thread, given_cwd: PathBuf) -> Report {
    let path = thread.rollout.as_deref();
    let turn = path.and_then(rollout::last_turn);
    // A turn that an earlier process left unfinished is not going on.
    let own_turn = turn.as_ref().filter(|turn| turn.at >= probe.process.started());
    let last_used = own_turn.map(|turn| turn.at);
    let session = probe.session_in(&thread.id);
    let unchanged = session.filter(|session| {
        !session.conversation.is_unprompted()
            && last_used.is_none_or(|used| used == session.last_used)
    });
    let cwd = unchanged.map(|session| session.cwd.clone()).unwrap_or_else(|| {
        OsText::new(path.and_then(rollout::settings).map_or(given_cwd, |settings| settings.cwd))
    });
    let is_busy = own_turn.is_some_and(|turn| !turn.is_over);
    Report {
        conversation: ConversationState::identified(
            Conversation::at(&thread.id, path),
            path.is_none() && !probe.is_known_prompted(&thread.id),
        ),
        ready: true,
        activity: Some(if is_busy { Activity::Busy } else { Activity::Idle }),
        cwd: Some(cwd),
        title: path.and_then(|_| threads::name(home, &thread.id)),

        used: last_used.is_some(),
        last_used,
        ..Report::default()
    }
}

/// A thread that a person has prompted.
#[derive(Debug, Default)]
struct Candidate {
    thread: Thread,
    name: Option<String>,
    cwd: PathBuf,
}

impl Candidate {
    fn read(home: &Path, thread: Thread) -> Option<Self> {
        let head = rollout::head(thread.rollout.as_ref()?);
        head.as_ref().is_none_or(rollout::Head::is_started_by_user).then(|| Self {
            name: threads::name(home, &thread.id),
            cwd: head.map(|head| head.cwd).unwrap_or_default(),
            thread,
        })
    }

    fn is_called(&self, shown: &str) -> bool {
        let is_cut =
            |name: &str| shown.strip_suffix("...").is_some_and(|start| name.starts_with(start));
        self.name.as_deref().is_some_and(|name| name == shown || is_cut(name))
    }
}

struct Pane<'a> {
    /// `name | project`, or only the project before the first prompt. A spinner may come first.
    title: &'a str,
    cwd: &'a Path,
    /// The thread that it was launched on, or showed last time.
    expected: Option<&'a str>,
    /// The threads are the daemon's, and so those of other panes too.
    is_client: bool,
}

enum Shown<'a> {
    Thread(&'a Thread),
    /// A thread that has had no prompt.
    Nothing,
    OneOf(Vec<String>),
}

fn is_spinner(c: char) -> bool {
    ('\u{2800}'..='\u{28ff}').contains(&c)
}

impl Pane<'_> {
    fn shown<'c>(&self, candidates: &'c [Candidate]) -> Shown<'c> {
        let title = self.title.trim_start_matches(is_spinner).trim();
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
        let expected = possible.iter().find(|c| Some(c.thread.id.as_str()) == self.expected);
        match (possible.as_slice(), expected) {
            ([], _) if is_told => Shown::Nothing,
            ([only], _) if is_told => Shown::Thread(&only.thread),
            (_, Some(expected)) => Shown::Thread(&expected.thread),
            _ => Shown::OneOf(possible.iter().map(|c| c.thread.id.clone()).collect()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(title: &str, expected: Option<&str>) -> String {
        let long = "a name that is too long to be shown whole in a title";
        let candidates = [
            ("1", "fix the tests", "/git/app"),
            ("2", "hello", "/git/app"),
            ("3", "hello", "/git/app"),
            ("4", "hello", "/git/site"),
            ("5", long, "/git/site"),
        ]
        .map(|(id, name, cwd)| Candidate {
            thread: Thread { id: id.into(), rollout: None },
            name: Some(name.into()),
            cwd: cwd.into(),
        });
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
        assert_eq!(shown("⠙ fix the tests | app", Some("2")), "1");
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
    fn a_namesake_that_comes_later_does_not_undo_a_tie() {
        assert_eq!(shown("hello | app", Some("3")), "3");
    }
}
