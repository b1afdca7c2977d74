//! Waits until an agent is ready, blocked or dead.

use std::cell::Cell;
use std::collections::HashMap;
use std::fmt;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::menu;
use crate::agents::Agent;
use crate::config;
use crate::host::{Process, Processes, wait};
use crate::model::{Activity, LiveAgent, PaneId, ProcessId, Session, WaitStatus};
use crate::scan::discover::{self, PaneReader};
use crate::scan::tmux_servers;
use crate::store::masking::Secrets;
use crate::tmux::{Pane, Tmux};

/// Most starts are over before the screen is first read, which spares tmux the call.
const SCREEN_INTERVAL: Duration = Duration::from_millis(350);
/// An agent may draw its prompt first, and its mode or the trust dialog within this time.
const DIALOG_DELAY: Duration = Duration::from_secs(3);

/// How long a server that has connected gets to open the sessions that it had.
const SERVED_DELAY: Duration = Duration::from_secs(10);

pub enum Readiness {
    Ready(Box<LiveAgent>),
    /// Alive, and not ready for the reason given.
    Blocked(Option<Box<LiveAgent>>, String),
    Dead(Exit),
}

#[derive(Clone, Debug)]
pub struct Exit {
    pub last_words: Vec<String>,
    pub status: Option<WaitStatus>,
}

impl Exit {
    /// Whether something else ended it, so that it says nothing about the conversation.
    pub fn was_killed(&self) -> bool {
        self.status.is_none_or(|status| status.signal().is_some())
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.status.filter(|_| !self.was_killed()) {
            Some(status) => status.fmt(f),
            None => f.write_str("was killed"),
        }
    }
}

/// A pane in which an agent is starting.
pub struct Starting<'a> {
    pub agent: &'static dyn Agent,
    /// As it will be if all goes well, with no run.
    pub session: &'a Session,
    pub tmux: &'a Tmux,
    pub server: &'a ProcessId,
    pub pane: &'a Pane,
    pub screens: &'a SharedScreens,
    /// Called when the agent takes prompts, and only its mode is left to read.
    pub on_up: &'a dyn Fn(),
}

pub fn wait(starting: &Starting, config: &config::Restore, notes: &mut Vec<String>) -> Readiness {
    let Starting { agent, session, tmux, pane, .. } = *starting;
    let root_start = Process::find(pane.pid).map(|root| root.start);
    let next_capture = Cell::new(Instant::now() + SCREEN_INTERVAL);
    let (may_capture, captured) = (Cell::new(false), Cell::new(false));
    let screen = || {
        let began = Instant::now();
        captured.set(may_capture.get());
        if !captured.get() {
            return None;
        }
        let text = tmux.screen(&pane.id).ok();
        // On a slow machine, looking must not take the time that the agents need to start.
        next_capture.set(Instant::now() + SCREEN_INTERVAL.max(began.elapsed() * 4));
        text
    };
    let reader = PaneReader {
        has_pane: true,
        title: &|| Some(tmux.pane(&pane.id).ok()?.title),
        screen: &screen,
        styled_screen: &|| {
            (starting.on_up)();
            starting.screens.get(tmux, &pane.id)
        },
        activity: i64::MAX,
    };
    let (mut latest, mut last_dialog, mut first_prompt) = (None, None, None);
    // Reading the pane's processes again at every look would take time from the starting agents.
    let mut with_agent: Option<Processes> = None;

    let timeout = config.timeout.0;
    let result = wait::poll(timeout, || {
        may_capture.set(Instant::now() >= next_capture.get());
        let known = with_agent.take().filter(|known| !may_capture.get() && known.are_unchanged());
        let processes = known.or_else(|| Processes::below(pane.pid).ok())?;
        let Some(root) = processes.get(pane.pid).filter(|root| Some(root.start) == root_start)
        else {
            let status = tmux.wait_status(&pane.id);
            let last_words = last_words(tmux, &pane.id, session);
            return Some(Readiness::Dead(Exit { last_words, status }));
        };
        captured.set(false);
        // What looked like the agent may have been a wrapper, which has become something else.
        latest = None;
        let found = discover::agents_below(root, &processes, &[agent], &|_| None).pop()?;
        let mut live = Box::new(found.read(Some(session), &reader));
        live.location =
            Some(tmux_servers::location(tmux, starting.server, pane, found.launcher.pid));
        with_agent = (!found.process.is_shell()).then_some(processes);
        let menu_open = live.report.activity == Some(Activity::Dialog);
        if live.report.ready && !menu_open {
            let mut is_within =
                |delay| first_prompt.get_or_insert_with(Instant::now).elapsed() < delay;
            let may_be_covered =
                captured.get() && is_within(DIALOG_DELAY) && agent.will_ask_for_trust(session);
            let awaits_mode =
                session.mode.is_some() && live.report.mode.is_none() && is_within(DIALOG_DELAY);
            let mut served_before = session.conversation.served().into_iter().flatten();
            let awaits_sessions = served_before
                .any(|one| !live.report.conversation.serves(&one.id))
                && is_within(SERVED_DELAY);
            return (!may_be_covered && !awaits_mode && !awaits_sessions)
                .then_some(Readiness::Ready(live));
        }
        if captured.get() {
            let dialog = live.dialog.clone().or_else(|| menu_open.then(|| "a dialog".into()));
            if dialog.is_some()
                && let Some(note) = menu::answer(agent, config.resume_menu, tmux, &pane.id)
            {
                notes.push(note);
                last_dialog = None;
                return None;
            }
            // Twice, since an old conversation that is being redrawn may quote a dialog.
            if let Some(dialog) = dialog.as_ref().filter(|_| dialog == last_dialog) {
                return Some(Readiness::Blocked(Some(live), format!("it is waiting at {dialog}")));
            }
            last_dialog = dialog;
        }
        latest = Some(live);
        None
    });
    result
        .unwrap_or_else(|| Readiness::Blocked(latest, format!("it is not ready after {timeout:?}")))
}

/// The end of what a pane shows, less tmux's own notice, which may be glued to the last line.
pub fn last_words(tmux: &Tmux, pane: &PaneId, session: &Session) -> Vec<String> {
    let text = Secrets::of(session).hide_in(&tmux.scrollback(pane, 100).unwrap_or_default());
    let lines = text.lines().filter_map(|line| Some(line.split("Pane is dead").next()?.trim()));
    let mut words: Vec<_> =
        lines.filter(|line| line.chars().any(char::is_alphanumeric)).map(str::to_owned).collect();
    words.drain(..words.len().saturating_sub(6));
    words
}

/// Reads the screens of agents that come up at about the same time with one run of tmux.
#[derive(Default)]
pub struct SharedScreens {
    requested: Mutex<Vec<PaneId>>,
    /// When tmux was last run, and the screens that their threads have yet to take.
    read: Mutex<(Option<Instant>, HashMap<PaneId, String>)>,
}

impl SharedScreens {
    /// A run that soon follows another waits until no request has come for this long…
    const QUIET: Duration = Duration::from_millis(12);
    /// …but begins no later than this after the one before.
    const LONGEST_GAP: Duration = Duration::from_millis(150);

    /// A pane's styled screen, as it was at some time after this call began.
    fn get(&self, tmux: &Tmux, pane: &PaneId) -> Option<String> {
        let requested = || self.requested.lock();
        requested().push(pane.clone());
        let (last_run, screens) = &mut *self.read.lock();
        if requested().contains(pane) {
            let mut gathered = 0;
            while last_run.is_some_and(|at| at.elapsed() < Self::LONGEST_GAP)
                && requested().len() > gathered
            {
                gathered = requested().len();
                std::thread::sleep(Self::QUIET);
            }
            let panes = std::mem::take(&mut *requested());
            screens.extend(tmux.styled_screens(&panes).unwrap_or_default());
            *last_run = Some(Instant::now());
        }
        // The run fails as a whole if any of the panes has gone.
        screens.remove(pane).or_else(|| tmux.styled_screen(pane).ok())
    }
}
