//! Follows the tie that compares the screen with the stored conversations.

use std::cmp::Reverse;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::finding::Finding;
use super::screen::Screen;
use super::shown::{self, Candidate, Shown};
use super::store::{self, Store};
use crate::agents::files;
use crate::agents::pattern::PathPattern;
use crate::agents::probe::Probe;
use crate::model::Activity;

/// Of the conversations that were not written since the process started, this many are compared.
const OLDER_COMPARED: usize = 30;
const BYTES_COMPARED: u64 = 128 << 10;
/// Until then the screen may still show what an earlier agent left in the pane.
const FIRST_DRAW: Duration = Duration::from_secs(5);

pub struct ScreenTie<'a> {
    pub store: &'a Store<'a>,
    pub key: &'a str,
    pub file: Option<&'a PathPattern>,
}

struct Stored {
    id: String,
    file: PathBuf,
    modified: Option<Timestamp>,
}

impl ScreenTie<'_> {
    pub fn follow(&self, probe: &Probe, screen: &Screen) -> io::Result<Finding> {
        let known = probe.session.and_then(|session| session.conversation.id()).map(|id| &**id);
        let started = probe.started();
        let is_recent = |one: &Stored| one.modified >= Some(started) || known == Some(&one.id);
        let (recent, older): (Vec<_>, _) = self.newest_first()?.into_iter().partition(is_recent);
        let mut candidates = self.read(&recent)?;
        let letters = shown::Screen::new(&screen.text);
        let own = candidates.iter().find(|candidate| known == Some(&candidate.id));
        let is_plain = own.is_some_and(|own| letters.shows_plainly(own));

        let mut shown = letters.identify(&candidates, known);
        if screen.is_empty() && !matches!(shown, Shown::One(_)) {
            return Ok(Finding::Empty);
        }
        // The user may have opened an older conversation, which may also be the better match.
        if !is_plain && (known.is_some() || probe.process.age() > FIRST_DRAW) {
            candidates.extend(self.read(&older[..older.len().min(OLDER_COMPARED)])?);
            shown = letters.identify(&candidates, known);
        }
        let mut possible = match shown {
            Shown::One(id) => return Ok(Finding::One(id)),
            Shown::Unclear(possible) => possible,
        };
        let has_no_rival = known.is_some() && possible.iter().all(|id| known == Some(id));
        let is_being_launched = probe.session.is_some_and(|session| !session.is_live());
        if known.is_some() && is_being_launched
            || has_no_rival && cannot_have_changed(probe, screen)
        {
            return Ok(Finding::Unchanged);
        }
        let is_idle = screen.activity() == Some(Activity::Idle);
        if is_idle
            && !probe.description.empty.is_empty()
            && !candidates.iter().any(Candidate::has_messages)
        {
            let (key, store) = (self.key, self.store.pattern.source());
            return Ok(Finding::Absent(format!("no conversation in {store} has the key `{key}`")));
        }
        // Those of an earlier doubt stay, or a menu that covers the screen would lose them.
        possible.extend(known.map(str::to_owned));
        if let Some(doubt) = probe.session.and_then(|session| session.conversation.doubt()) {
            possible.extend(doubt.candidates.iter().map(ToString::to_string));
        }
        let why = "its screen does not show the end of exactly one stored conversation";
        Ok(Finding::doubt(why, "send it a prompt, and let it answer", possible))
    }

    fn newest_first(&self) -> io::Result<Vec<Stored>> {
        let mut all = Vec::new();
        for found in self.store.all()? {
            let file = self.file.map_or(found.path.clone(), |file| found.path.join(file.source()));
            all.extend(found.id.map(|id| Stored { id, modified: files::modified(&file), file }));
        }
        all.sort_by_key(|stored| Reverse(stored.modified));
        Ok(all)
    }

    fn read(&self, stored: &[Stored]) -> io::Result<Vec<Candidate>> {
        let read = |stored: &Stored| {
            let json = store::tail(&stored.file, BYTES_COMPARED)?;
            Ok(Candidate::from_json(stored.id.clone(), &json, self.key))
        };
        stored.iter().map(read).collect()
    }
}

/// Whether the user has had no chance to switch: okaeri has opened the conversation and nobody has
/// used it since, or the turn that was last seen in it goes on.
fn cannot_have_changed(probe: &Probe, screen: &Screen) -> bool {
    let Some(session) = probe.session else { return false };
    let is_untouched = session.live_run().is_some_and(|run| run.by_okaeri && !run.used);
    is_untouched || session.mid_turn && screen.activity().is_some_and(Activity::is_mid_turn)
}
