//! The sessions of other hosts, as they are shown here. Nothing that a host sends is trusted.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use regex::{Captures, Regex};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::view::{Group, NoticeView, SessionView};
use crate::config::Config;
use crate::format::key;
use crate::model::{Launch, Problem, ProblemKind, Records, Session, State, is_valid_id, shell};
use crate::remote::ssh::{self, Connection};
use crate::remote::wire::Call;
use crate::store::{Store, files};

/// In bytes, of any one text in an answer.
const LONGEST_TEXT: usize = 8000;

/// How long `okaeri ls` waits for a host.
fn list_limit() -> Duration {
    let seconds = std::env::var("OKAERI_HOST_WAIT").ok().and_then(|seconds| seconds.parse().ok());
    seconds.map_or(Duration::from_millis(2500), Duration::from_secs)
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HostList {
    /// Each with its last answer, for a dashboard.
    pub sessions: Vec<(SessionView, Option<String>)>,
    pub warnings: Vec<String>,
    /// Why the host has not answered.
    pub problem: Option<Problem>,
}

/// The host and the name in `HOST:NAME`, if the config has that host.
pub fn split<'w>(config: &Config, word: &'w str) -> Option<(&'w str, &'w str)> {
    let names = config.hosts.iter().filter_map(|host| {
        Some((word.get(..host.0.len())?, word.strip_prefix(&host.0)?.strip_prefix(':')?))
    });
    names.max_by_key(|(host, _)| host.len())
}

/// Puts the host before a session's name, in the okaeri commands of a text.
pub fn qualify(text: &str, host: &str, name: &str) -> String {
    if !text.contains("okaeri ") {
        return text.into();
    }
    let own = regex::escape(&shell::last_argument(name));
    let command =
        Regex::new(&format!(r"(okaeri [a-z]+(?: --[a-z-]+(?: [\w-]{{8,}})?)* ){own}($|[ ;,`])"));
    let there = |found: &Captures| {
        format!("{}{}{}", &found[1], shell::last_argument(&format!("{host}:{name}")), &found[2])
    };
    command.map_or(text.into(), |command| command.replace_all(text, there).into())
}

/// The same for these names and for every name that ends an okaeri command, in a host's output.
pub fn qualify_all(text: &str, host: &str, names: &[String]) -> String {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        let verbs = "adopt|attach|continue|dismiss|park|peek|restart|restore|show|stop|trust|wake";
        let command = format!(r"okaeri (?:{verbs})(?: --[a-z-]+)* ([^`;,]+)");
        Regex::new(&command).expect("it is a pattern")
    });
    let name = |found: Captures| match shlex::split(&found[1])?.as_slice() {
        [name] if !name.starts_with('-') => Some(name.clone()),
        [dashes, name] if dashes == "--" => Some(name.clone()),
        _ => None,
    };
    let found = COMMAND.captures_iter(text).filter_map(name);
    let own = found.filter(|name| !name.starts_with(&format!("{host}:")));
    let all = names.iter().cloned().chain(own).unique();
    all.fold(text.into(), |text, name| qualify(&text, host, &name))
}

/// A host's remedy, as one that works here, or else with the words that it is for that host.
pub fn remedy(fix: &str, host: &str, name: &str) -> String {
    let (qualified, start) =
        (qualify(fix, host, name), fix.strip_suffix(&shell::last_argument(name)));
    let is_plain = start.is_some_and(|start| {
        start.starts_with("okaeri ")
            && start.chars().all(|c| c.is_ascii_alphanumeric() || " -_".contains(c))
    });
    if fix.is_empty() || is_plain && qualified != fix {
        qualified
    } else {
        format!("on {host}: {fix}")
    }
}

/// Makes the commands in a host's problem name that host's session, and not a namesake here.
pub fn relabel_problem(problem: &mut Problem, host: &str, name: &str) {
    // The text of a failure ends in its own remedy.
    problem.what = qualify(&problem.what, host, name);
    problem.fix = remedy(&problem.fix, host, name);
}

/// Makes a host's view of its session into one for here.
pub fn relabel(view: &mut SessionView, host: &str) {
    let problems =
        view.notices.iter_mut().map(|notice| &mut notice.problem).chain(&mut view.problem);
    for problem in problems.chain(view.differences.iter_mut().map(|found| &mut found.problem)) {
        relabel_problem(problem, host, &view.label);
    }
    view.reason = view.reason.take().map(|reason| qualify(&reason, host, &view.label));
    view.label = format!("{host}:{:.300}", view.label);
    view.id = format!("{host}:{}", view.id).into();
    (view.host, view.on_this_machine) = (Some(host.into()), false);
    view.link.take_if(|link| !link.starts_with("https://claude.ai/"));
    view.memory_bytes.take_if(|bytes| *bytes > 1 << 50);
}

/// Makes a call whose answer is to be shown, and cuts that to length.
pub fn call<T: DeserializeOwned>(
    host: &str,
    call: Call,
    arguments: &impl Serialize,
    limit: Duration,
) -> Result<T> {
    Connection::call(host, call, arguments, limit).and_then(read_shortened)
}

fn read_shortened<T: DeserializeOwned>(mut answer: Value) -> Result<T> {
    shorten(&mut answer);
    serde_json::from_value(answer).map_err(|_| ssh::incompatible("").into())
}

pub fn problem_of(error: anyhow::Error) -> Problem {
    error.downcast().unwrap_or_else(|error| {
        Problem::new(ProblemKind::Host, format!("its okaeri says: {error:#}"), "")
    })
}

impl HostList {
    pub fn ask(store: &Store, host: &str, all: bool) -> Self {
        Self::of_answer(store, host, Connection::call(host, Call::List, &all, list_limit()))
    }

    /// What to show after a host's answer, or after the lack of one. It is remembered for next time.
    pub fn of_answer(store: &Store, host: &str, answer: Result<Value>) -> Self {
        let list = answer.and_then(read_shortened).map(|mut list: Self| {
            // With a shared HOME, a host also has the records of other machines.
            list.sessions.retain(|(view, _)| view.on_this_machine && is_valid_id(&view.id));
            list.sessions.iter_mut().for_each(|(view, _)| relabel(view, host));
            let warnings = list.warnings.iter().take(10).map(|text| format!("{host}: {text}"));
            Self { sessions: list.sessions, warnings: warnings.collect(), problem: None }
        });
        let list = list.unwrap_or_else(|error| Self {
            problem: Some(problem_of(error)),
            ..Self::last_known(store, host)
        });
        let open =
            list.sessions.iter().filter(|(view, _)| view.state != State::Closed && !view.folded);
        let kept = Self {
            sessions: open.map(|(view, _)| (view.clone(), None)).collect(),
            warnings: Vec::new(),
            problem: list.problem.clone(),
        };
        let write = || {
            let file = tempfile::NamedTempFile::new_in(store.directory("hosts")?)?;
            fs::write(&file, serde_json::to_vec(&kept)?)?;
            anyhow::Ok(file.persist(path(store, host))?)
        };
        _ = write();
        if list.problem.is_some() { list.into_stale(host) } else { list }
    }

    pub fn last_known(store: &Store, host: &str) -> Self {
        files::read_json(&path(store, host)).unwrap_or_default()
    }

    /// Marks its sessions as stale, and adds a row for the host.
    pub fn into_stale(mut self, host: &str) -> Self {
        for (view, _) in &mut self.sessions {
            (view.stale, view.group, view.restoring, view.outdated) =
                (true, Group::Parked, false, false);
            (view.question, view.problem, view.reason, view.memory_bytes, view.notices) =
                Default::default();
        }
        let (name, now) = (format!("{host}:"), Timestamp::now());
        let session =
            Session::new(name.clone().into(), &name, "claude".into(), Launch::default(), now);
        let mut row = SessionView::new(&session, None);
        (row.host, row.is_host, row.on_this_machine, row.reason) =
            (Some(host.into()), true, false, None);
        if let Some(problem) = self.problem.clone() {
            (row.group, row.notices) =
                (Group::NeedsYou, vec![NoticeView { problem: problem.clone(), since: now }]);
            row.problem = Some(problem);
        }
        self.sessions.push((row, None));
        self
    }
}

fn path(store: &Store, host: &str) -> PathBuf {
    store.root().join(format!("hosts/{}.json", key(host)))
}

/// Cuts each text and each list to a length that can be shown.
fn shorten(value: &mut Value) {
    match value {
        Value::String(text) => text.truncate(text.floor_char_boundary(LONGEST_TEXT)),
        Value::Array(items) => {
            items.truncate(2 * Records::MAX_SESSIONS);
            items.iter_mut().for_each(shorten);
        }
        Value::Object(fields) => fields.values_mut().for_each(shorten),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_malformed_answer_is_put_down_to_the_version() {
        let error = read_shortened::<bool>("yes".into()).unwrap_err();
        assert_eq!(problem_of(error), ssh::incompatible(""));
    }
}
