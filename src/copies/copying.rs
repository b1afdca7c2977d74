//! Keeps conversations from being lost: brings the vault's copies up to date, and renews the times
//! of the agent's files, so that its sweep does not delete them.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::size;
use super::stored::{Stored, TranscriptCopy, copied_paths, current, everything, parts_of};
use crate::agents::{self, Members, Side};
use crate::context::Context;
use crate::host;
use crate::model::lifecycle::windows::DAY;
use crate::model::{Problem, ProblemKind, Records, Session};
use crate::store::files;

/// No agent keeps files for less than a day, so younger ones need no look at its settings.
const SURELY_FRESH: Duration = Duration::from_secs(6 * 3600);

/// Why a conversation is copied.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    /// The session is in it.
    Current,
    /// A fresh start has replaced it, and the user may want it back.
    Displaced,
    /// It was the last that the session left, and may have had turns since it was copied.
    JustLeft,
}

/// Copies and renews the conversations of this machine's sessions.
pub fn back_up_all(context: &Context, records: &Records) {
    let just_closed = Timestamp::now() - SignedDuration::from_mins(2);
    host::parallel::map_in_shares(&records.sessions, |session| {
        if session.machine == context.machine
            && (!session.is_closed() || session.since() > just_closed)
        {
            back_up(context, session);
        }
    });
    report("cannot erase the copies of session-env".into(), context.store.erase_copied_secrets());
    context.store.clear_staging();
}

/// Copies all that is new, and renews what the agent's sweep would soon take.
pub fn back_up(context: &Context, session: &Session) {
    for (stored, usage) in to_copy(context, session) {
        if usage != Use::JustLeft && !session.is_closed() {
            let failure = format!("cannot keep {} from its agent's sweep", session.label());
            report(failure, renew(&stored));
        }
        copy(&stored, usage, None);
    }
}

/// Copies what is new in the transcript, and in those side files and directories that are in
/// `changed`. Paths that are not the session's are ignored.
pub fn back_up_changed(context: &Context, session: &Session, changed: &[PathBuf]) {
    for (stored, usage) in to_copy(context, session) {
        // Nothing has told of the files that are older than the first copy.
        copy(&stored, usage, stored.entry.exists().then_some(changed));
    }
}

/// The files and directories of a session's open conversations. They may not exist yet.
pub fn paths_to_watch(session: &Session) -> Vec<PathBuf> {
    let Ok(agent) = agents::named(&session.agent) else { return Vec::new() };
    let all = current(session).filter_map(|conversation| agent.files(session, conversation));
    all.flat_map(|of| copied_paths(&of)).collect()
}

/// Finds a file of the session that is too large to copy, or cannot be read.
pub fn copy_problem(context: &Context, session: &Session) -> Option<Problem> {
    let check = |root: PathBuf| {
        files::walk(&root).try_for_each(|found| {
            let (relative, metadata) = found?;
            files::check_size(&files::join(&root, &relative), metadata.len())
        })
    };
    if !context.config.vault.enabled {
        return None;
    }
    let conversations = to_copy(context, session).filter(|(_, usage)| *usage == Use::Current);
    let mut paths = conversations.flat_map(|(stored, _)| copied_paths(&stored.files));
    let error = paths.try_for_each(check).err()?;
    let fix = match error.kind() {
        io::ErrorKind::FileTooLarge => "move the file away, or start a new conversation",
        _ => "make the file readable",
    };
    Some(Problem::new(ProblemKind::Vault, format!("it is not all in the vault: {error}"), fix))
}

fn to_copy<'a>(
    context: &'a Context,
    session: &'a Session,
) -> impl Iterator<Item = (Stored<'a>, Use)> {
    let mut chosen = Vec::new();
    // A snapshot may be the last that saw it unprompted, so one that has died is looked at too.
    if !(session.conversation.is_unprompted() && session.is_live()) {
        chosen.extend(current(session).map(|conversation| (conversation, Use::Current)));
    }
    let previous = &session.previous_conversations;
    let displaced = previous.iter().filter(|conversation| conversation.displaced);
    chosen.extend(displaced.map(|conversation| (conversation, Use::Displaced)));
    let just_left = previous.last().filter(|last| !last.displaced && last.transcript.is_some());
    chosen.extend(just_left.map(|conversation| (conversation, Use::JustLeft)));
    let agent = agents::named(&session.agent).ok();
    chosen.into_iter().filter_map(move |(conversation, usage)| {
        Some((Stored::find(context, agent?, session, conversation)?, usage))
    })
}

fn copy(stored: &Stored, usage: Use, changed: Option<&[PathBuf]>) {
    let Stored { context, session, .. } = stored;
    let is_expired = || size::is_too_old(context, &stored.files.transcript);
    if !context.config.vault.enabled || (usage == Use::JustLeft && is_expired()) {
        return;
    }
    let is_open = usage == Use::Current
        && session.live_run().is_some_and(|run| run.process.boot == *host::boot_id());
    let result = update(stored, is_open, changed);
    report(format!("cannot copy the conversation of {}", session.label()), result);
}

/// Updates the copies, all of them or those of `changed`. One that fails stops no other.
pub fn update(stored: &Stored, is_open: bool, changed: Option<&[PathBuf]>) -> io::Result<()> {
    let mut result = match stored.transcript() {
        TranscriptCopy::Lines(copy) => copy.update(is_open),
        TranscriptCopy::Whole(mirror) => mirror.update(&everything(), is_open),
    };
    for side in stored.sides() {
        let parts = changed.map_or_else(|| parts_of(side), |paths| changed_parts(side, paths));
        if !parts.is_empty() {
            result = result.and(stored.mirror(side).update(&parts, is_open));
        }
    }
    result
}

/// The parts of a side directory that hold these paths, none inside another.
fn changed_parts(side: &Side, changed: &[PathBuf]) -> Vec<PathBuf> {
    // A short list is looked at whole, since the transcript may have just added to it.
    if matches!(side.members, Members::Only(_))
        || changed.iter().any(|path| side.directory.starts_with(path))
    {
        return parts_of(side);
    }
    let below = changed.iter().filter_map(|path| path.strip_prefix(&side.directory).ok());
    below.sorted().dedup_by(|earlier, later| later.starts_with(earlier)).map_into().collect()
}

/// Renews each file that has used up a quarter of its time. One that fails stops no other.
fn renew(stored: &Stored) -> io::Result<()> {
    let limit = LazyCell::new(|| stored.retention().map(|period| period.min(DAY * 30) / 4));
    let sides = stored.files.side.iter().map(|side| (&side.directory, parts_of(side)));
    let (mut due, mut result) = (BTreeSet::new(), Ok(()));
    for (root, parts) in sides.chain([(&stored.files.transcript, everything())]) {
        for top in parts.iter().map(|part| files::join(root, part)) {
            for found in files::walk(&top) {
                let (relative, metadata) = match found {
                    Ok(found) => found,
                    Err(error) => {
                        result = Err(error);
                        continue;
                    }
                };
                let age = metadata.modified()?.elapsed().unwrap_or_default();
                if age > SURELY_FRESH && limit.is_some_and(|limit| age > limit) {
                    // The sweep judges a directory of side files by its own time.
                    due.extend(relative.ancestors().map(|path| files::join(&top, path)));
                }
            }
        }
    }
    for path in due {
        let renewed = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        result = result.and(files::if_found(renewed).map(drop).map_err(files::naming(&path)));
    }
    result
}

/// Warns of a failure, unless this process last gave the same warning about it. The watcher would
/// else repeat it at every turn.
fn report(failure: String, result: io::Result<()>) {
    static LAST: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let Err(error) = result else { return };
    let mut last = LAST.lock();
    let cause = error.to_string();
    if last.get(&failure) != Some(&cause) {
        log::warn!("{failure}: {cause}");
        last.insert(failure, cause);
    }
}
