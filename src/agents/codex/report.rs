//! From a process, its open files and its pane to what okaeri wants to know.

use std::path::PathBuf;

use super::arguments::{self, DIRECTORY, NO_DAEMON};
use super::permissions::{AS_STARTED, Permissions};
use super::shown::{Candidate, Pane, Shown};
use super::threads::{self, Thread};
use super::{rollout, screen};
use crate::agents::probe::Probe;
use crate::model::{Activity, Conversation, ConversationState, OsText, Report};

pub fn report(probe: &Probe) -> Report {
    let home = probe.home();
    let args = probe.args();
    let own = threads::open_in(probe.process);
    let requested = arguments::requested_conversation(probe.description, args);
    let is_client = own.is_empty() && !probe.has_option(&[NO_DAEMON]);
    let open = if is_client && !arguments::is_remote(probe.description, args) {
        threads::open_in_daemon(&home)
    } else {
        own
    };
    // The input line is drawn before there is a thread behind it.
    let age = probe.process.age().as_secs();
    if open.is_empty() && !is_client {
        let is_overdue = age > 60 && probe.ready_session().is_none() && probe.is_ready();
        let drift = is_overdue.then(|| "it holds no lock that names a thread".into());
        return Report { drift, ..probe.not_ready(requested.as_deref()) };
    }
    let has_thread = !open.is_empty() || age > 20;
    if !has_thread || !probe.is_ready() {
        return probe.not_ready(requested.as_deref());
    }
    let title = (probe.title)().unwrap_or_default();
    let (activity, title) = screen::title(&title);
    let mut cwd = probe.process.cwd().unwrap_or_default();
    cwd.extend(probe.description.options.value(args, DIRECTORY));
    if let [only] = open.as_slice()
        && !is_client
    {
        return thread_report(probe, only, cwd, activity);
    }

    let candidates: Vec<_> =
        open.into_iter().filter_map(|thread| Candidate::read(&home, thread)).collect();
    let known = probe.ready_session().and_then(|session| Some(&**session.conversation.id()?));
    let pane = Pane { title, cwd: &cwd, expected: known.or(requested.as_deref()), is_client };
    let has_title = probe.has_pane || !is_client;
    let shown = if has_title {
        pane.shown(&candidates)
    } else {
        pane.without_title(probe.started(), &candidates)
    };
    let conversation = match shown {
        Shown::Thread(thread) => return thread_report(probe, thread, cwd, activity),
        // A resume that the daemon has yet to answer.
        Shown::Nothing if requested.is_some() && probe.ready_session().is_none() => {
            return Report::default();
        }
        Shown::Nothing => ConversationState::NoneYet,
        Shown::OneOf(ids) if !has_title => ConversationState::ambiguous(
            "it runs behind Codex's shared daemon, and its title cannot be read outside tmux",
            "quit it, and start it again with `codex resume --no-daemon`",
            ids,
        ),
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
        activity: Some(activity),
        mode: if conversation.is_unprompted() { unprompted_mode(probe) } else { None },
        conversation,
        ready: true,
        cwd: Some(OsText::new(cwd)),
        ..Report::default()
    }
}

/// `shown` is the activity in the pane's title.
fn thread_report(probe: &Probe, thread: &Thread, given_cwd: PathBuf, shown: Activity) -> Report {
    let path = thread.rollout.as_deref();
    // A turn that an earlier process left unfinished is not going on.
    let own_turn = path.and_then(rollout::last_turn).filter(|turn| turn.at >= probe.started());
    let last_used = own_turn.as_ref().map(|turn| turn.at);
    let settings = path.and_then(rollout::settings);
    let unchanged = probe.session_in(&thread.id).filter(|session| {
        !session.conversation.is_unprompted()
            && last_used.is_none_or(|used| used == session.last_used)
    });
    let cwd = match (unchanged, &settings) {
        (Some(session), _) => session.cwd.clone(),
        (None, Some(settings)) => OsText::new(&settings.cwd),
        (None, None) => OsText::new(given_cwd),
    };
    let activity = match &own_turn {
        _ if shown == Activity::Asking => Activity::Asking,
        Some(turn) if !turn.is_over => Activity::Busy,
        _ => Activity::Idle,
    };
    let has_answered = own_turn.is_some_and(|turn| turn.was_completed);
    let is_unprompted = path.is_none() && !probe.is_known_prompted(&thread.id);
    let conversation = Conversation::at(&thread.id, path);
    Report {
        conversation: ConversationState::identified(conversation, is_unprompted),
        ready: true,
        activity: Some(activity),
        cwd: Some(cwd),
        title: path.and_then(|_| threads::name(&probe.home(), &thread.id)),
        drift: (has_answered && settings.is_none())
            .then(|| "its thread has had a turn, and does not say with which permissions".into()),
        mode: match settings {
            Some(settings) => Some(settings.permissions.to_string()),
            None if is_unprompted => unprompted_mode(probe),
            None => None,
        },
        used: last_used.is_some(),
        last_used,
        ..Report::default()
    }
}

/// The mode of a thread that has no file yet: what was chosen on the screen, or else what the
/// process was started with, since a new thread does not inherit the choices of the last.
fn unprompted_mode(probe: &Probe) -> Option<String> {
    let was_unprompted =
        probe.ready_session().is_some_and(|session| session.conversation.is_unprompted());
    let chosen = probe.changed_screen().as_deref().and_then(screen::chosen_permissions);
    if chosen.is_none() && was_unprompted {
        return None;
    }
    let given = || Permissions::in_arguments(&probe.description.options.parse(probe.args()));
    Some(chosen.or_else(given).map_or(AS_STARTED.into(), |mode| mode.to_string()))
}
