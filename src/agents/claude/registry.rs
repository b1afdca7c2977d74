//! `sessions/<pid>.json`: one file for each running process, deleted when it exits tidily.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;

use super::transcript;
use crate::agents::files;
use crate::host::Process;
use crate::model::{Conversation, Link, OsText, Session, is_valid_id};

const MAX_BYTES: u64 = 1 << 20;
/// How long a process may take from its start to its first entry.
const START_UP_MS: i64 = 5_000;
/// How far two estimates of the time of one boot may be apart.
const SAME_BOOT_MS: u64 = 60_000;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub pid: u32,
    pub session_id: String,
    pub cwd: Option<OsText>,
    pub started_at: Option<i64>,
    proc_start: Option<String>,
    pub version: Option<String>,
    kind: Option<String>,
    entrypoint: Option<String>,
    tmux: Option<String>,
    pub name: Option<String>,
    pub name_source: Option<String>,
    /// Written only once a start has succeeded.
    pub status: Option<String>,
    pub waiting_for: Option<String>,
    pub status_updated_at: Option<i64>,
    pub prompted_at: Option<i64>,
    bridge_session_id: Option<String>,
    pub job_id: Option<String>,
    /// The job to which ← has moved this process's conversation.
    pub parked_job_id: Option<String>,
    /// When it left the conversation that it started in.
    pub session_since: Option<i64>,
    /// It is a worker that the daemon keeps ready, and has no job yet.
    #[serde(default)]
    spare: bool,
    /// It is a worker that no terminal shows.
    #[serde(default)]
    pub unwatched: bool,
}

pub struct Unreadable {
    /// Says which file, and what is wrong with it.
    pub problem: String,
    pub is_empty: bool,
}

impl Entry {
    /// `claude -p` calls itself interactive too, but has another entry point.
    pub fn is_interactive(&self) -> bool {
        self.kind.as_deref().is_none_or(|kind| kind == "interactive")
            && self.entrypoint.as_deref().is_none_or(|entrypoint| entrypoint == "cli")
    }

    /// Whether it is a background worker with a conversation.
    pub fn is_worker(&self) -> bool {
        self.kind.as_deref() == Some("bg") && !self.spare
    }

    /// Where the transcript of its conversation is, or else belongs.
    pub fn transcript(&self, home: &Path) -> PathBuf {
        let cwd = self.cwd.clone().unwrap_or_default();
        transcript::locate(home, &cwd, &Conversation::new(&self.session_id))
    }

    /// Its process, if that is alive.
    pub fn process(&self) -> Option<Process> {
        Process::find(self.pid).filter(|process| self.is_of(process))
    }

    pub fn started(&self) -> Option<Timestamp> {
        Timestamp::from_millisecond(self.started_at?).ok()
    }

    pub fn prompted(&self) -> Option<Timestamp> {
        Timestamp::from_millisecond(self.prompted_at?).ok()
    }

    /// About when the machine was started that it ran on, in ms. The kernel counts in 10 ms.
    fn booted_at(&self) -> Option<i64> {
        self.started_at?.checked_sub(i64::try_from(self.start()?).ok()?.checked_mul(10)?)
    }

    /// Whether the two ran between the same two boots, as far as can be told.
    pub fn shares_boot_with(&self, other: &Self) -> bool {
        let boots = self.booted_at().zip(other.booted_at());
        boots.is_none_or(|(own, other)| own.abs_diff(other) < SAME_BOOT_MS)
    }

    /// Whether a tool of `other` started this one: it is in the same pane, and began while `other`
    /// was at work. Nothing else tells, once both are dead.
    pub fn is_child_of(&self, other: &Self) -> bool {
        let was_working = other.status.as_deref().is_some_and(|status| status != "idle");
        let worked_until = other.status_updated_at.map(|at| at.saturating_add(START_UP_MS));
        self.tmux.is_some()
            && self.tmux == other.tmux
            && self.session_id != other.session_id
            && self.started_at > other.started_at
            && self.shares_boot_with(other)
            && (was_working || self.started_at < worked_until)
    }

    pub fn link(&self) -> Link {
        let id = self.bridge_session_id.as_ref().filter(|id| !id.is_empty());
        id.map_or(Link::None, |id| Link::Connected(format!("https://claude.ai/code/{id}")))
    }

    /// The kernel's start time, which only Linux builds write as a number.
    pub fn start(&self) -> Option<u64> {
        self.proc_start.as_ref()?.parse().ok().filter(|_| cfg!(target_os = "linux"))
    }

    /// A file outlives a crash, and its pid may be in use again.
    fn is_of(&self, process: &Process) -> bool {
        self.fits(process.start, || process.started().as_millisecond())
    }

    fn fits(&self, start: u64, started_ms: impl Fn() -> i64) -> bool {
        match self.start() {
            Some(own) => own == start,
            None => self.started_at.is_some_and(|at| at >= started_ms() - 2000),
        }
    }

    /// From `name:@window.%pane`, where the name may hold colons.
    pub fn session_name(&self) -> Option<&str> {
        let (name, _) = self.tmux.as_ref()?.rsplit_once(':')?;
        self.is_interactive().then_some(name)
    }
}

pub fn directory(home: &Path) -> PathBuf {
    home.join("sessions")
}

pub fn of(home: &Path, process: &Process) -> Result<Option<Entry>, Unreadable> {
    let under = |pid: u32| {
        Ok(read(&directory(home).join(format!("{pid}.json")))?.filter(|entry| entry.is_of(process)))
    };
    if let Some(entry) = under(process.pid)? {
        return Ok(Some(entry));
    }
    let inner_pid = process.inner_pid();
    if inner_pid == process.pid { Ok(None) } else { under(inner_pid) }
}

/// The file that the record's dead process did not get to delete.
pub fn left_by(home: &Path, session: &Session) -> Option<Entry> {
    let run = session.run.as_ref()?;
    let is_its = |entry: &Entry| entry.fits(run.process.start, || run.started.as_millisecond());
    if session.launch.sandbox.is_some() {
        return entries(home).find(|entry| entry.start().is_some() && is_its(entry));
    }
    match read(&directory(home).join(format!("{}.json", run.process.pid))) {
        Ok(entry) => entry.filter(is_its),
        // A power cut can leave it empty; that it is there says enough.
        Err(_) => Some(Entry::default()),
    }
}

pub fn entries(home: &Path) -> impl Iterator<Item = Entry> + use<> {
    files::list_or_warn(&directory(home)).into_iter().filter_map(|file| {
        files::name(&file).strip_suffix(".json")?.parse::<u32>().ok()?;
        read(&file).ok()?
    })
}

/// The file is rewritten in place, so one that does not parse is read again before it is given up.
fn read(path: &Path) -> Result<Option<Entry>, Unreadable> {
    let (mut problem, mut is_empty) = (String::new(), false);
    for attempt in 0..3 {
        std::thread::sleep(Duration::from_millis(attempt));
        let mut bytes = Vec::with_capacity(1024);
        problem = match File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => error.to_string(),
            Ok(length) if length as u64 > MAX_BYTES => "it is over the limit of 1 MiB".into(),
            Ok(_) => match parse(&bytes) {
                Ok(entry) => return Ok(Some(entry)),
                Err(error) => error,
            },
        };
        is_empty = bytes.is_empty();
    }
    Err(Unreadable { problem: format!("cannot read {}: {problem}", path.display()), is_empty })
}

/// A torn read is the whole new text with the tail of the old after it, so the first value counts.
fn parse(bytes: &[u8]) -> Result<Entry, String> {
    let first = serde_json::Deserializer::from_slice(bytes).into_iter::<Entry>().next();
    let entry = first.ok_or("it is empty")?.map_err(|error| error.to_string())?;
    if !is_valid_id(&entry.session_id) {
        return Err("its sessionId is not a conversation id".into());
    }
    Ok(entry)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_torn_read_gives_the_new_contents() {
        let torn = br#"{"pid":5,"sessionId":"a","status":"idle"}02,"waitingFor":"dialog open"}"#;
        let entry = parse(torn).unwrap();
        assert_eq!((entry.status.as_deref(), entry.waiting_for), (Some("idle"), None));
    }

    #[test]
    fn what_is_not_an_entry_is_refused() {
        for text in ["", "[]", r#"{"pid":5"#, r#"{"pid":5,"sessionId":"../x"}"#] {
            assert!(parse(text.as_bytes()).is_err(), "{text}");
        }
    }

    #[test]
    fn the_session_name_is_split_from_the_right() {
        let entry = parse(br#"{"pid":5,"sessionId":"a","tmux":"a:b:@1.%1"}"#).unwrap();
        assert_eq!(entry.session_name(), Some("a:b"));
    }
}
