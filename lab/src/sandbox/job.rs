//! Running a command with a deadline, and looking at what it said.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::Ordering;

use serde_json::Value;

use super::{Sandbox, Signal, power};
use crate::{programs, wait_for, wait_until};

/// How many of the latest commands a failing test shows, besides every watcher.
const JOBS_SHOWN: usize = 6;

impl Sandbox {
    /// Runs a command made by [`Self::command`] or [`Self::service_command`] to its end.
    #[track_caller]
    pub fn run(&self, command: &mut Command) -> Output {
        self.spawn(command).wait()
    }

    /// Starts a command. Its output goes to files, so a daemon it leaves cannot hold up the test.
    pub fn spawn(&self, command: &mut Command) -> Job {
        let number = self.jobs.fetch_add(1, Ordering::Relaxed);
        let directory = self.root.join(format!("jobs/{number:06}"));
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        self.write(directory.join("command"), &line);
        command.stdout(File::create(directory.join("stdout")).unwrap());
        command.stderr(File::create(directory.join("stderr")).unwrap());
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot run {line}: {error}"));
        Job { child, line, directory }
    }

    pub(super) fn print_jobs(&self) {
        let mut jobs: Vec<_> = programs::entries(&self.root.join("jobs")).collect();
        jobs.sort();
        // Polling would crowd out the rest.
        jobs.dedup_by_key(|job| self.read(job.join("command")) + &self.read(job.join("stderr")));
        for (index, job) in jobs.iter().enumerate() {
            let [line, stdout, stderr] =
                ["command", "stdout", "stderr"].map(|name| self.read(job.join(name)));
            if index + JOBS_SHOWN >= jobs.len() || line.ends_with(" watch") {
                eprintln!("--- {line}\n{stdout:.2000}{stderr}");
            }
        }
    }
}

/// A running command. It ends with its sandbox at the latest.
pub struct Job {
    child: Child,
    line: String,
    directory: PathBuf,
}

impl Job {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    pub fn has_open(&self, file_name: &str) -> bool {
        let mut descriptors = programs::entries(format!("/proc/{}/fd", self.pid()).as_ref());
        descriptors.any(|link| link.read_link().is_ok_and(|file| file.ends_with(file_name)))
    }

    pub fn stdout(&self) -> String {
        self.read("stdout")
    }

    pub fn stderr(&self) -> String {
        self.read("stderr")
    }

    /// Waits for the text on either stream.
    #[track_caller]
    pub fn wait_for_text(&self, text: &str) {
        let what = format!("`{}` to say {text:?}", self.line);
        wait_until(&what, || self.stdout().contains(text) || self.stderr().contains(text));
    }

    pub fn signal(&mut self, signal: Signal) {
        if self.is_running() {
            power::send(self.pid(), signal);
        }
    }

    #[track_caller]
    pub fn stop(mut self, signal: Signal) -> Output {
        self.signal(signal);
        self.wait()
    }

    #[track_caller]
    pub fn wait(mut self) -> Output {
        let status =
            wait_for(&format!("`{}` to end", self.line), || self.child.try_wait().unwrap());
        Output {
            code: status.code().or(status.signal().map(|signal| 128 + signal)).unwrap(),
            stdout: self.stdout(),
            stderr: self.stderr(),
        }
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.directory.join(name)).unwrap()).into_owned()
    }
}

#[derive(Debug)]
pub struct Output {
    /// As a shell gives it: 128 and the number of a fatal signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "wrong exit code\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout holds the text.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no {text:?} on stdout: {self:#?}");
        self
    }

    /// Asserts that stderr holds the text.
    #[track_caller]
    pub fn warns(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no {text:?} on stderr: {self:#?}");
        self
    }

    /// Asserts that one of the streams holds the text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(said, "no {text:?} in the output: {self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// The `sessions` of okaeri's JSON output.
    #[track_caller]
    pub fn rows(&self) -> Vec<Value> {
        self.json()["sessions"].as_array().expect("a list of sessions").clone()
    }

    /// The one row of that name.
    #[track_caller]
    pub fn row(&self, name: &str) -> Value {
        let mut rows = self.rows();
        rows.retain(|row| row["name"] == name);
        assert_eq!(rows.len(), 1, "rows named {name:?} in {}", self.stdout);
        rows.remove(0)
    }
}
