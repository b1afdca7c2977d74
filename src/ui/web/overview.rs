//! All that the page shows, shared between the threads that renew it and the requests that wait
//! for it to change.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use parking_lot::{Condvar, Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::tasks::Tasks;
use crate::host;
use crate::ui::dashboard::entry::{Entry, Tone};
use crate::ui::dashboard::feed::{Feed, Listing};
use crate::ui::dashboard::last_boot::{self, LastBoot};
use crate::ui::dashboard::reboot::{self, Reboot};

/// How long a request waits for a change. The page gives up a little later.
const LONG_POLL: Duration = Duration::from_secs(5);
/// How long a request waits for the first list.
const FIRST_LIST: Duration = Duration::from_secs(15);
/// With no request for this long, nobody is looking, and nothing is renewed.
const VIEWER_GONE: Duration = Duration::from_secs(30);
/// How often the reboot verdict is renewed while no session changes. The page withdraws one that
/// is much older.
const CHECK_INTERVAL: Duration = Duration::from_secs(8);
/// A check runs the login shell and the agents' own programs, so it is not run back to back.
const CHECK_PAUSE: Duration = Duration::from_secs(2);
const ERROR_PAUSE: Duration = Duration::from_secs(3);

pub struct Overview {
    state: Mutex<Latest>,
    /// Wakes the threads.
    state_changed: Condvar,
    /// Wakes the requests. It starts at random, so that no version outlives the process.
    version: watch::Sender<u64>,
}

#[derive(Default)]
struct Latest {
    /// Nothing while nobody is looking.
    listing: Option<Listing>,
    last_boot: Option<LastBoot>,
    reboot: Option<Reboot>,
    /// Counts the reasons to doubt the reboot verdict.
    doubts: u64,
    /// The count when the last check began, and when it ended.
    checked: Option<(u64, Instant)>,
    tasks: Tasks,
    last_request: Option<Instant>,
}

impl Latest {
    fn has_viewer(&self) -> bool {
        self.last_request.is_some_and(|at| at.elapsed() < VIEWER_GONE)
    }

    /// "Safe" is withdrawn until it has been checked again; a warning can stay meanwhile.
    fn doubt_reboot(&mut self) {
        self.doubts += 1;
        self.reboot.take_if(|reboot| reboot.tone == Tone::Good);
    }

    fn needs_check(&self) -> bool {
        let is_current =
            |(doubts, at): (u64, Instant)| doubts == self.doubts && at.elapsed() < CHECK_INTERVAL;
        self.has_viewer() && self.listing.is_some() && !self.checked.is_some_and(is_current)
    }
}

impl Overview {
    /// Starts the two threads that keep it true while somebody is looking at the page.
    pub fn start() -> Result<Arc<Self>> {
        let overview = Arc::new(Self {
            state: Mutex::default(),
            state_changed: Condvar::new(),
            version: watch::Sender::new(fastrand::u64(..1 << 62)),
        });
        let feed = Feed::new(|config| if config.web.hosts { &config.hosts } else { &[] })?;
        let (lister, checker) = (overview.clone(), overview.clone());
        thread::spawn(move || lister.keep_listing(feed));
        thread::spawn(move || checker.keep_checking());
        Ok(overview)
    }

    /// The overview as JSON, as soon as it differs from the version that the caller has.
    pub async fn newer_than(&self, known: Option<u64>) -> Option<Value> {
        let mut versions = self.version.subscribe();
        {
            let mut state = self.state.lock();
            state.last_request = Some(Instant::now());
            if known.is_none() {
                state.doubt_reboot();
            }
        }
        self.state_changed.notify_all();
        let wait = async {
            while self.state.lock().listing.is_none() || Some(*self.version.borrow()) == known {
                _ = versions.changed().await;
            }
        };
        _ = tokio::time::timeout(if known.is_some() { LONG_POLL } else { FIRST_LIST }, wait).await;
        self.to_json()
    }

    fn to_json(&self) -> Option<Value> {
        let state = self.state.lock();
        let mut answer = json!(state.listing.as_ref()?);
        answer["version"] = json!(self.version.borrow().to_string());
        answer["now"] = json!(Timestamp::now());
        answer["host"] = json!(host::hostname());
        answer["reboot"] = json!(state.reboot);
        answer["reboot_age_ms"] = json!(state.checked.map(|(_, at)| at.elapsed().as_millis()));
        answer["last_boot"] = json!(state.last_boot);
        answer["tasks"] = json!(state.tasks);
        Some(answer)
    }

    /// Lists the sessions whenever they may have changed.
    fn keep_listing(&self, mut feed: Feed) {
        loop {
            self.wait_for_viewer(&mut feed);
            let shown = feed.list().and_then(|listing| {
                self.set_sessions(listing, last_boot::read()?);
                feed.wait()
            });
            if let Err(error) = shown {
                let warnings = vec![format!("the sessions cannot be listed: {error:#}")];
                self.set_sessions(Listing { warnings, ..Listing::default() }, None);
                thread::sleep(ERROR_PAUSE);
            }
        }
    }

    /// Blocks while nobody is looking, and drops what would be stale by the time somebody is.
    fn wait_for_viewer(&self, feed: &mut Feed) {
        let mut state = self.state.lock();
        while !state.has_viewer() {
            (state.listing, state.reboot, state.checked) = (None, None, None);
            feed.rest();
            self.state_changed.wait(&mut state);
        }
    }

    fn set_sessions(&self, listing: Listing, last_boot: Option<LastBoot>) {
        let mut state = self.state.lock();
        if json!((&state.listing, &state.last_boot)) == json!((&listing, &last_boot)) {
            return;
        }
        let summary = |listing: &Listing| {
            let summarize = |entry: &Entry| (entry.view.id.clone(), entry.status);
            (listing.sessions.iter().map(summarize).collect::<Vec<_>>(), listing.warnings.clone())
        };
        if state.listing.as_ref().map(summary) != Some(summary(&listing)) {
            state.doubt_reboot();
        }
        (state.listing, state.last_boot) = (Some(listing), last_boot);
        self.publish();
    }

    /// Renews the reboot verdict whenever it is due.
    fn keep_checking(&self) {
        loop {
            let mut state = self.state.lock();
            self.state_changed.wait_while(&mut state, |state| !state.needs_check());
            let doubts = state.doubts;
            let reboot = MutexGuard::unlocked(&mut state, reboot::check);
            state.checked = Some((doubts, Instant::now()));
            let is_doubtful = reboot.tone == Tone::Good && state.doubts != doubts;
            state.reboot = if is_doubtful { None } else { Some(reboot) };
            self.publish();
            drop(state);
            thread::sleep(CHECK_PAUSE);
        }
    }

    pub fn edit_tasks<T>(&self, change: impl FnOnce(&mut Tasks) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state.tasks);
        self.publish();
        result
    }

    /// Blocks until no action is under way.
    pub fn wait_for_tasks(&self) {
        let is_busy = |state: &mut Latest| state.tasks.running().next().is_some();
        if is_busy(&mut self.state.lock()) {
            log::info!("waiting for the actions that are under way");
        }
        self.state_changed.wait_while(&mut self.state.lock(), is_busy);
    }

    fn publish(&self) {
        self.version.send_modify(|version| *version += 1);
        self.state_changed.notify_all();
    }
}
