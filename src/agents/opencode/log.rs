//! `log/opencode.log`, to which every OpenCode appends lines of `key=value` fields. They carry no
//! pid, only a `run` that each process draws for itself.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};

use crate::agents::jsonl;
use crate::host::Process;
use crate::model::is_valid_id;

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

    fn is_in(&self, directory: &Path) -> bool {
        self.field("directory").is_some_and(|logged| Path::new(logged) == directory)
    }

    /// The session that this line says was made, and whether for a sub-agent.
    fn created(&self) -> Option<(&str, bool)> {
        let id = self.field("id").filter(|_| self.field("message") == Some("created"))?;
        Some((id, self.field("parentID")? != "undefined"))
    }
}

/// Last first, from the offset `end` back to the time `since`.
fn lines(path: &Path, end: u64, since: Timestamp) -> impl Iterator<Item = Line> + use<> {
    jsonl::lines_before(path, end, u64::MAX)
        .map(|bytes| Line(String::from_utf8_lossy(&bytes).into()))
        .take_while(move |line| line.time().is_none_or(|time| time >= since))
}

/// The latest sessions that people began in a directory.
pub fn sessions_in(path: &Path, directory: &Path, since: Option<Timestamp>) -> Vec<String> {
    let lines = lines(path, u64::MAX, since.unwrap_or_default());
    let begun = lines.filter_map(|line| match line.created()? {
        (id, false) if line.is_in(directory) => Some(id.to_owned()),
        _ => None,
    });
    begun.take(MOST_CANDIDATES).collect()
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
    pub fn find(process: &Process, path: &Path) -> Option<Self> {
        let path = path.canonicalize().ok()?;
        let started = process.started();
        let Some(end) = process.offsets_in(&path).into_iter().max() else {
            return Self::only_one_started(path, &process.cwd()?, started);
        };
        let id = lines(&path, end, Timestamp::MIN)
            .find_map(|line| line.field("run").map(str::to_owned))?;
        Some(Self { path, id, started, end })
    }

    /// For a system that does not tell offsets.
    fn only_one_started(path: PathBuf, directory: &Path, started: Timestamp) -> Option<Self> {
        let mut ids: Vec<_> = lines(&path, u64::MAX, started)
            .filter(|line| {
                line.field("message") == Some("creating instance") && line.is_in(directory)
            })
            .filter(|line| line.time().is_some_and(|time| time < started + START_UP))
            .filter_map(|line| line.field("run").map(str::to_owned))
            .collect();
        ids.dedup();
        let [id] = ids.try_into().ok()?;
        Some(Self { path, id, started, end: u64::MAX })
    }

    /// The session that it was last prompted in, which a sub-agent's is not.
    pub fn last_work(&self) -> Option<Work> {
        let own = |line: &Line| line.field("run") == Some(&self.id);
        // Latest first: each session's last sign of life, until one proves to be a person's.
        let mut seen: Vec<Work> = Vec::new();
        let mut of_sub_agents = Vec::new();
        for line in lines(&self.path, self.end, self.started).filter(own) {
            let (session, goes_on, is_sub_agents) = match (line.field("message"), line.created()) {
                (_, Some((id, has_parent))) => (Some(id), false, Some(has_parent)),
                (Some("loop"), _) => (line.field("session.id"), true, None),
                (Some("exiting loop" | "cancel"), _) => (line.field("session.id"), false, None),
                (Some("process"), _) => {
                    (line.field("session.id"), line.field("level") != Some("ERROR"), None)
                }
                // Titles and summaries are written by primary agents, for any session.
                (Some("stream"), _) => match (line.field("agent"), line.field("mode")) {
                    (Some("title" | "compaction" | "summary"), _) => continue,
                    (_, Some("primary")) => (line.field("session.id"), true, Some(false)),
                    (_, mode) => {
                        (line.field("session.id"), true, (mode == Some("subagent")).then_some(true))
                    }
                },
                _ => continue,
            };
            let Some(session) = session.filter(|id| is_valid_id(id)) else {
                continue;
            };
            if !seen.iter().any(|work| work.session == session) {
                seen.push(Work { session: session.into(), at: line.time()?, goes_on });
            }
            if is_sub_agents == Some(true) {
                of_sub_agents.push(session.to_owned());
            }
            let latest = seen.iter().find(|work| !of_sub_agents.contains(&work.session));
            if is_sub_agents == Some(false) && latest.is_some_and(|work| work.session == session) {
                break;
            }
        }
        seen.into_iter().find(|work| !of_sub_agents.contains(&work.session))
    }
}

#[cfg(test)]
mod tests {
    use tempfile::NamedTempFile;

    use super::*;

    /// Each line is a run and its fields, a second after the one before.
    fn log(lines: &[&str]) -> NamedTempFile {
        let file = NamedTempFile::new().unwrap();
        let stamp = |(second, line)| {
            let time = Timestamp::from_second(second).unwrap();
            format!("timestamp={time} level=INFO run={line}\n")
        };
        std::fs::write(&file, (0..).zip(lines).map(stamp).collect::<String>()).unwrap();
        file
    }

    fn last_work(lines: &[&str]) -> Option<(String, bool)> {
        let file = log(lines);
        let run = ProcessLog {
            path: file.path().into(),
            id: "a".into(),
            started: Timestamp::UNIX_EPOCH,
            end: u64::MAX,
        };
        run.last_work().map(|work| (work.session, work.goes_on))
    }

    #[test]
    fn a_run_is_in_the_session_that_it_was_prompted_in_last() {
        let lines = [
            "a message=init",
            "a message=stream session.id=ses_1 agent=build mode=primary",
            "a message=\"exiting loop\" session.id=ses_1",
            "b message=created id=ses_2 parentID=undefined",
            "a message=loop session.id=ses_3 step=0",
            "a message=cancel session.id=ses_3",
        ];
        assert_eq!(last_work(&lines[..1]), None);
        assert_eq!(last_work(&lines[..2]), Some(("ses_1".into(), true)));
        assert_eq!(last_work(&lines[..4]), Some(("ses_1".into(), false)));
        assert_eq!(last_work(&lines[..5]), Some(("ses_3".into(), true)));
        assert_eq!(last_work(&lines), Some(("ses_3".into(), false)));
    }

    #[test]
    fn a_sub_agents_session_is_never_taken_for_the_conversation() {
        let lines = [
            "a message=stream session.id=ses_1 agent=build mode=primary",
            "a message=created id=ses_2 parentID=ses_1",
            "a message=loop session.id=ses_2 step=0",
            "a message=stream session.id=ses_2 agent=mine mode=all",
            "a message=stream session.id=ses_2 agent=compaction mode=primary",
            "a message=\"exiting loop\" session.id=ses_2",
        ];
        for count in 1..=lines.len() {
            assert_eq!(last_work(&lines[..count]), Some(("ses_1".into(), true)), "{count}");
        }
    }

    #[test]
    fn without_offsets_a_run_is_known_only_if_it_started_alone() {
        let file = log(&[
            "a message=\"creating instance\" directory=/app",
            "b message=\"creating instance\" directory=/app",
            "c message=\"creating instance\" directory=\"/my site\"",
        ]);
        let run_in = |directory: &str| {
            ProcessLog::only_one_started(
                file.path().into(),
                directory.as_ref(),
                Timestamp::UNIX_EPOCH,
            )
            .map(|run| run.id)
        };
        assert_eq!(run_in("/my site").as_deref(), Some("c"));
        assert_eq!(run_in("/app"), None);
    }
}
