//! `log/opencode.log`, to which every OpenCode appends lines of `key=value` fields. They carry no
//! pid, only a `run` that each process draws for itself.

#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use crate::agents::jsonl;
use crate::host::Process;
use crate::model::is_valid_id;

pub const FILE: &str = "log/opencode.log";
/// A process has written its first line by this age.
const START_UP: SignedDuration = SignedDuration::from_secs(60);
const MOST_CANDIDATES: usize = 5;

struct Line(String);

impl Line {
    /// The first field of that name, since later ones may be part of a quoted text.
    fn field(&self, key: &str) -> Option<&str> {
        let value = self.0.split_once(&format!(" {key}="))?.1;
        match value.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => value.split(' ').next(),
        }
    }

    fn time(&self) -> Option<Timestamp> {
        self.0.strip_prefix("timestamp=")?.split(' ').next()?.parse().ok()
    }

    fn is_start(&self) -> bool {
        self.field("message") == Some("creating instance")
    }

    fn is_in(&self, directory: &Path) -> bool {
        self.field("directory").is_some_and(|logged| Path::new(logged) == directory)
    }

    /// The session that this line says was made, and whether for a sub-agent.
    fn created(&self) -> Option<(&str, bool)> {
        let id = self.field("id").filter(|_| self.field("message") == Some("created"))?;
        Some((id, self.field("parentID")? != "undefined"))
    }

    fn step(&self) -> Option<Step<'_>> {
        if let Some((session, has_parent)) = self.created() {
            let step =
                Step { session, begins: true, goes_on: false, is_sub_agents: Some(has_parent) };
            return is_valid_id(session).then_some(step);
        }
        let session = self.field("session.id").filter(|id| is_valid_id(id))?;
        let mut step = Step { session, begins: false, goes_on: true, is_sub_agents: None };
        match self.field("message")? {
            "loop" => step.begins = self.field("step") == Some("0"),
            "exiting loop" | "cancel" => step.goes_on = false,
            "process" => step.goes_on = self.field("level") != Some("ERROR"),
            // Titles and summaries are written by primary agents, for any session.
            "stream" => match (self.field("agent"), self.field("mode")) {
                (Some("title" | "compaction" | "summary"), _) => return None,
                (_, Some("primary")) => step.is_sub_agents = Some(false),
                (_, Some("subagent")) => step.is_sub_agents = Some(true),
                _ => {}
            },
            _ => return None,
        }
        Some(step)
    }
}

/// What a line says of the work on a session.
struct Step<'a> {
    session: &'a str,
    /// The session is new, or has been prompted.
    begins: bool,
    goes_on: bool,
    is_sub_agents: Option<bool>,
}

/// Last first, from the offset `end` back to the time `since`.
fn lines(path: &Path, end: u64, since: Timestamp) -> impl Iterator<Item = Line> + use<> {
    jsonl::lines_before(path, end, u64::MAX)
        .map(|bytes| Line(String::from_utf8_lossy(&bytes).into()))
        .take_while(move |line| line.time().is_none_or(|time| time >= since))
}

/// The latest sessions that people began in a directory.
pub fn sessions_in(path: &Path, directory: &Path) -> Vec<String> {
    let begun = lines(path, u64::MAX, Timestamp::MIN).filter_map(|line| match line.created()? {
        (id, false) if line.is_in(directory) => Some(id.to_owned()),
        _ => None,
    });
    begun.take(MOST_CANDIDATES).collect()
}

/// Whether a process that started in a directory since then has worked on any session, new or old.
pub fn shows_work_in(path: &Path, directory: &Path, since: Timestamp) -> bool {
    let mut have_worked = HashSet::new();
    lines(path, u64::MAX, since).any(|line| {
        let run = line.field("run").unwrap_or_default();
        if line.created().is_some() || line.field("message") == Some("loop") {
            have_worked.insert(run.to_owned());
        }
        line.is_in(directory) && have_worked.contains(run)
    })
}

/// Whether the log has lines, and the last of them say nothing of a run.
pub fn has_unknown_format(path: &Path) -> bool {
    let last: Vec<_> = lines(path, u64::MAX, Timestamp::MIN).take(200).collect();
    !last.is_empty() && last.iter().all(|line| line.field("run").is_none())
}

/// One process's part of the log.
pub struct ProcessLog {
    path: PathBuf,
    id: String,
    started: Timestamp,
    end: u64,
}

#[derive(Debug, PartialEq)]
pub struct Work {
    pub session: String,
    pub at: Timestamp,
    pub goes_on: bool,
}

impl ProcessLog {
    /// A process's offset in the file is the end of the last line that it wrote itself.
    pub fn find(process: &Process, started: Timestamp, path: &Path) -> Option<Self> {
        let path = path.canonicalize().ok()?;
        let Some(end) = process.offsets_in(&path).into_iter().max() else {
            return Self::only_one_started(path, &process.cwd()?, started);
        };
        let id = lines(&path, end, Timestamp::MIN)
            .find_map(|line| line.field("run").map(str::to_owned))?;
        Some(Self { path, id, started, end })
    }

    /// For a system that does not tell offsets.
    fn only_one_started(path: PathBuf, directory: &Path, started: Timestamp) -> Option<Self> {
        let ids = lines(&path, u64::MAX, started)
            .filter(|line| line.is_start() && line.is_in(directory))
            .filter(|line| line.time().is_some_and(|time| time < started + START_UP))
            .filter_map(|line| line.field("run").map(str::to_owned));
        let id = ids.dedup().exactly_one().ok()?;
        Some(Self { path, id, started, end: u64::MAX })
    }

    /// Its own lines, last first. The clock may have stepped, so their time alone does not end them.
    fn own_lines(&self) -> impl Iterator<Item = Line> {
        let is_own = |line: &Line| line.field("run") == Some(&self.id);
        let mut may_be_first = false;
        let since_start = lines(&self.path, self.end, Timestamp::MIN).take_while(move |line| {
            if is_own(line) {
                may_be_first = line.is_start();
                return true;
            }
            !may_be_first || line.time().is_none_or(|time| time >= self.started)
        });
        since_start.filter(move |line| is_own(line))
    }

    /// The session that it was last prompted in or has made, which a sub-agent's is not. A turn in
    /// the session that it has left may go on.
    pub fn last_work(&self) -> Option<Work> {
        // All latest first: each session's last sign of life, and the sessions in which work began.
        let mut seen: Vec<Work> = Vec::new();
        let mut begun = Vec::new();
        let mut is_sub_agents = HashMap::new();
        let mut chosen = None;
        for line in self.own_lines() {
            let Some(step) = line.step() else { continue };
            if !seen.iter().any(|work| work.session == step.session) {
                let at = line.time()?;
                seen.push(Work { session: step.session.into(), at, goes_on: step.goes_on });
            }
            is_sub_agents.extend(step.is_sub_agents.map(|is| (step.session.to_owned(), is)));
            begun.extend(step.begins.then(|| step.session.to_owned()));
            chosen = begun.iter().find(|id| is_sub_agents.get(*id) != Some(&true)).cloned();
            if chosen.as_ref().is_some_and(|id| is_sub_agents.contains_key(id)) {
                break;
            }
        }
        seen.retain(|work| is_sub_agents.get(&work.session) != Some(&true));
        let goes_on = seen.iter().any(|work| work.goes_on);
        let work =
            seen.into_iter().find(|work| chosen.as_ref().is_none_or(|id| *id == work.session))?;
        Some(Work { goes_on, ..work })
    }
}
