//! `sessions/<pid>.json`: one file for each running process, deleted when it exits tidily.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use crate::host::Process;
use crate::model::{Link, Session, is_valid_id};

const MAX_BYTES: u64 = 1 << 20;

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub pid: u32,
    pub session_id: String,
    pub cwd: Option<String>,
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
    pub parked_job_id: Option<String>,
}

pub enum Lookup {
    Found(Box<Entry>),
    Absent,
    /// Says which file, and what is wrong with it.
    Unreadable(String),
    /// The same, for a file with nothing in it.
    Empty(String),
}

impl Entry {
    /// `claude -p` calls itself interactive too, but has another entry point.
    pub fn is_interactive(&self) -> bool {
        self.kind.as_deref().is_none_or(|kind| kind == "interactive")
            && self.entrypoint.as_deref().is_none_or(|entrypoint| entrypoint == "cli")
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
    pub fn is_of(&self, process: &Process) -> bool {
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

pub fn of(home: &Path, process: &Process) -> Lookup {
    let under = |pid: u32| match read(&directory(home).join(format!("{pid}.json"))) {
        Lookup::Found(entry) if !entry.is_of(process) => Lookup::Absent,
        found => found,
    };
    match under(process.pid) {
        Lookup::Absent => match process.inner_pid() {
            same if same == process.pid => Lookup::Absent,
            inner => under(inner),
        },
        found => found,
    }
}

/// The file that the record's dead process did not get to delete.
pub fn left_by(home: &Path, session: &Session) -> Option<Entry> {
    let run = session.run()?;
    let is_its = |entry: &Entry| entry.fits(run.process.start, || run.started.as_millisecond());
    if session.launch.sandbox.is_some() {
        return entries(home).find(|entry| entry.start().is_some() && is_its(entry));
    }
    match read(&directory(home).join(format!("{}.json", run.process.pid))) {
        Lookup::Found(entry) => Some(*entry).filter(is_its),
        // A power cut can leave it empty; that it is there says enough.
        Lookup::Unreadable(_) | Lookup::Empty(_) => Some(Entry::default()),
        Lookup::Absent => None,
    }
}

pub fn entries(home: &Path) -> impl Iterator<Item = Entry> + use<> {
    let files = fs::read_dir(directory(home)).into_iter().flatten().flatten();
    files.filter_map(|file| {
        file.file_name().to_str()?.strip_suffix(".json")?.parse::<u32>().ok()?;
        match read(&file.path()) {
            Lookup::Found(entry) => Some(*entry),
            _ => None,
        }
    })
}

/// The file is rewritten in place, so one that does not parse is read again before it is given up.
fn read(path: &Path) -> Lookup {
    let (mut problem, mut is_empty) = (String::new(), false);
    for attempt in 0..3 {
        std::thread::sleep(Duration::from_millis(attempt));
        let mut bytes = Vec::with_capacity(1024);
        problem = match File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Lookup::Absent,
            Err(error) => error.to_string(),
            Ok(length) if length as u64 > MAX_BYTES => "it is over the limit of 1 MiB".into(),
            Ok(_) => match parse(&bytes) {
                Ok(entry) => return Lookup::Found(Box::new(entry)),
                Err(error) => error,
            },
        };
        is_empty = bytes.is_empty();
    }
    let problem = format!("cannot read {}: {problem}", path.display());
    if is_empty { Lookup::Empty(problem) } else { Lookup::Unreadable(problem) }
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
