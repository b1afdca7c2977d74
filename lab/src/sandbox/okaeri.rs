//! Running okaeri, and reading what it keeps.

use std::fs::File;
use std::path::PathBuf;

use serde_json::Value;

use super::power::words;
use super::{Job, Output, Pane, Sandbox};
use crate::{wait_for, wait_until};

impl Sandbox {
    /// Runs okaeri as the user would.
    #[track_caller]
    pub fn okaeri(&self, arguments: &[&str]) -> Output {
        self.run(self.command("okaeri").args(arguments))
    }

    /// Runs okaeri from a login shell, which has the variables that some agents need.
    #[track_caller]
    pub fn okaeri_in_login(&self, arguments: &[&str]) -> Output {
        self.run(
            self.command("bash").args(["-l", "-c", r#"exec okaeri "$@""#, "bash"]).args(arguments),
        )
    }

    /// Runs okaeri in the bare environment of a service.
    #[track_caller]
    pub fn service(&self, arguments: &[&str]) -> Output {
        self.run(self.service_command("okaeri").args(arguments))
    }

    #[track_caller]
    pub fn snapshot(&self) -> Output {
        self.okaeri(&["snapshot", "--json"]).success()
    }

    /// `restore --json` as a service would run it.
    #[track_caller]
    pub fn restore(&self) -> Output {
        self.service(&["restore", "--json"])
    }

    /// Starts a watcher as a service, and waits until it is watching. If nothing is waiting, that
    /// includes the end of its first restore, which would bring back what a test kills too soon.
    #[track_caller]
    pub fn watch(&self) -> Job {
        self.watch_with(&[])
    }

    /// The same, with more variables.
    #[track_caller]
    pub fn watch_with(&self, variables: &[(&str, &str)]) -> Job {
        let mut command = self.service_command("okaeri");
        let watcher = self.spawn(command.arg("watch").envs(variables.iter().copied()));
        watcher.wait_for_text("watching");
        let restores = |pid| words(pid, "cmdline").ends_with(&["chore".into(), "boot".into()]);
        let is_restoring = || self.pids().into_iter().any(restores);
        let any_waiting = || self.stored().iter().any(|record| record["state"] == "waiting");
        wait_until("the watcher's first restore", || !is_restoring() || any_waiting());
        watcher
    }

    /// Sets one dotted key in `config.toml`: `configure("watch.close_after", "1s")`.
    pub fn configure(&self, key: &str, value: impl Into<Value>) {
        let mut settings = self.settings.lock().unwrap();
        settings.insert(key.into(), value.into());
        // JSON's strings, numbers, booleans and arrays are TOML's too.
        let lines: Vec<_> =
            settings.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
        self.write(self.config_file(), lines.concat());
    }

    pub fn config_file(&self) -> PathBuf {
        self.path(".config/okaeri/config.toml")
    }

    pub fn state_directory(&self) -> PathBuf {
        self.path(".local/state/okaeri")
    }

    pub fn records_file(&self) -> PathBuf {
        self.state_directory().join("records.json")
    }

    /// Keeps every okaeri from changing the records, until the file is dropped.
    pub fn lock_records(&self) -> File {
        let lock = File::open(self.state_directory().join("records.lock")).unwrap();
        lock.lock().unwrap();
        lock
    }

    /// `status --all --json`, whatever its exit code.
    #[track_caller]
    pub fn status(&self) -> Output {
        self.okaeri(&["status", "--all", "--json"])
    }

    /// Waits until `status` shows the session in that state, and returns its row.
    #[track_caller]
    pub fn wait_for_state(&self, name: &str, state: &str) -> Value {
        wait_for(&format!("{name} to be {state}"), || {
            self.status()
                .rows()
                .into_iter()
                .find(|row| row["name"] == name && row["state"] == state)
        })
    }

    /// The records on disk, each with its `state` added. `status` may be ahead of them, since it looks for itself.
    pub fn stored(&self) -> Vec<Value> {
        let turns = self.read(self.state_directory().join("turns.jsonl"));
        let state: Value =
            serde_json::from_str(&self.read(self.records_file())).unwrap_or_default();
        let mut sessions = state["sessions"].as_array().cloned().unwrap_or_default();
        for turn in turns.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
            let is_its = |session: &&mut Value| session["id"] == turn["id"];
            if let Some(session) = sessions.iter_mut().find(is_its)
                && turn["base"][0] == state["saved"]
            {
                for (key, value) in turn["state"].as_object().unwrap() {
                    if !["used", "screen_read"].contains(&key.as_str()) {
                        session[key] = value.clone();
                    } else if let Some(run) = session.get_mut("run") {
                        run[key] = value.clone();
                    }
                }
            }
        }
        for session in sessions.iter_mut().filter(|session| session["want"].is_string()) {
            session["state"] = state_of(session).to_owned().into();
        }
        sessions
    }

    /// Adds copies of a closed session to the records, named `copy-0` and so on.
    pub fn copy_closed_session(&self, name: &str, count: usize) {
        let mut state: Value = self.read(self.records_file()).parse().unwrap();
        let sessions = state["sessions"].as_array_mut().unwrap();
        let mut copy = sessions.iter().find(|session| session["name"] == name).unwrap().clone();
        for number in 0..count {
            (copy["id"], copy["name"]) =
                (format!("{number:08}").into(), format!("copy-{number}").into());
            copy["place"]["workspace"] = copy["id"].clone();
            sessions.push(copy.clone());
        }
        self.write(self.records_file(), state.to_string());
    }

    /// Waits until a record of that name is on disk and passes the test.
    #[track_caller]
    pub fn wait_for_record(&self, name: &str, test: impl Fn(&Value) -> bool) -> Value {
        wait_for(&format!("the record of {name}"), || {
            self.stored().into_iter().find(|record| record["name"] == name && test(record))
        })
    }

    /// Waits until a session has a notice of that kind on record, and returns it as `status` shows it.
    #[track_caller]
    pub fn wait_for_notice(&self, name: &str, kind: &str) -> Value {
        let find = |holder: &Value| {
            holder["notices"].as_array()?.iter().find(|notice| notice["kind"] == kind).cloned()
        };
        self.wait_for_record(name, |record| find(record).is_some());
        find(&self.status().row(name)).expect("`status` shows what is on record")
    }

    /// Pastes the remedy of a session's notice into a shell, and asserts that the notice goes.
    #[track_caller]
    pub fn apply_remedy(&self, name: &str, kind: &str) {
        let notice = self.wait_for_notice(name, kind);
        let fix = notice["fix"].as_str().unwrap();
        self.run(self.command("bash").args(["-l", "-c", fix])).success();
        wait_until(&format!("`{fix}` to clear the notice"), || {
            let row = self.status().row(name);
            row["notices"].as_array().unwrap().iter().all(|notice| notice["kind"] != kind)
        });
    }

    /// The pane that a row of okaeri's JSON output names.
    #[track_caller]
    pub fn pane_of(&self, row: &Value) -> Pane<'_> {
        let field = |key: &str| row[key].as_str().unwrap_or_else(|| panic!("no {key} in {row}"));
        self.tmux_at(field("tmux_socket")).pane_with_id(field("pane"))
    }
}

fn state_of(record: &Value) -> &str {
    let (run, failure) = (&record["run"], &record["failure"]);
    match record["want"].as_str().unwrap() {
        _ if run.is_object() && run["ending"].is_null() && run["blocked"].is_null() => "running",
        _ if run.is_object() && run["ending"].is_null() => "blocked",
        "up" if failure["may_pass"] == false && record["request"].is_null() => "failed",
        "up" => "waiting",
        other => other,
    }
}
