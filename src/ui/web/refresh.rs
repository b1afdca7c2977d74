//! The two threads that keep the overview true while somebody is looking at the page.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::overview::Overview;
use crate::ui::dashboard::feed::{Feed, Listing};
use crate::ui::dashboard::{last_boot, reboot};

/// A check runs the login shell and the agents' own programs, so it is not run back to back.
const CHECK_PAUSE: Duration = Duration::from_secs(2);
const ERROR_PAUSE: Duration = Duration::from_secs(3);

pub fn start() -> Result<Arc<Overview>> {
    let overview = Arc::new(Overview::new());
    let mut feed = Feed::new(|config| config.web.hosts)?;
    let shared = overview.clone();
    thread::spawn(move || {
        loop {
            shared.wait_for_viewer(|| feed.rest());
            if let Err(error) = show_sessions(&mut feed, &shared) {
                let warnings = vec![format!("the sessions cannot be listed: {error:#}")];
                shared.set_sessions(Listing { warnings, ..Listing::default() }, None);
                thread::sleep(ERROR_PAUSE);
            }
        }
    });
    let shared = overview.clone();
    thread::spawn(move || {
        loop {
            shared.renew_reboot(reboot::check);
            thread::sleep(CHECK_PAUSE);
        }
    });
    Ok(overview)
}

/// Lists the sessions, and returns when they may have changed.
fn show_sessions(feed: &mut Feed, overview: &Overview) -> Result<()> {
    overview.set_sessions(feed.list()?, last_boot::read()?);
    feed.wait()
}
