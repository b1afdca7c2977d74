//! Recorded sessions with a turn each, brought back by okaeri or by bare tmux.

use std::collections::HashSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use okaeri_lab::programs::entries;
use okaeri_lab::{Agent, Job, Sandbox, wait_until};

use crate::figure::time;
use crate::usage;

pub struct Fleet {
    pub sandbox: Sandbox,
    /// Each one's name and conversation.
    sessions: Vec<(String, String)>,
}

pub struct Restored {
    /// Until the first verdict is printed.
    pub first: Duration,
    /// Until the command has exited.
    pub all: Duration,
}

impl Fleet {
    pub fn start(sandbox: Sandbox, count: usize) -> Self {
        let mut fleet = Self { sandbox, sessions: Vec::new() };
        fleet.launch((0..count).map(|index| (format!("s{index}"), "hello".into())));
        fleet.wait_until_ready(count);
        let has_answered =
            |row: &&okaeri_lab::Value| row["activity"] == "idle" && row["title"].is_string();
        wait_until("a turn in each", || {
            fleet.sandbox.snapshot().rows().iter().filter(has_answered).count() == count
        });
        let text = |value: &okaeri_lab::Value| value.as_str().unwrap().to_owned();
        fleet.sessions = (fleet.sandbox.snapshot().rows().iter())
            .map(|row| (text(&row["name"]), text(&row["conversation"])))
            .collect();
        fleet
    }

    /// Starts sessions, each with its name and arguments, in one call of tmux. The commands are in
    /// a file, since a command line holds only about a hundred of them.
    fn launch(&self, sessions: impl Iterator<Item = (String, String)>) -> Instant {
        let mut commands = String::new();
        for (name, arguments) in sessions {
            let directory = self.sandbox.project(&name);
            commands += &format!(
                "new-session -d -s {name} -c {} claude --remote-control {name} {arguments}\n",
                directory.display()
            );
        }
        let file = self.sandbox.write("sessions.tmux", commands);
        let mut tmux = self.sandbox.tmux().command();
        let started = Instant::now();
        time(tmux.args(["start-server", ";", "source-file"]).arg(file));
        started
    }

    /// Ready is what okaeri takes it to be: a registry file with a status.
    fn wait_until_ready(&self, count: usize) {
        let (started, mut ready) = (Instant::now(), HashSet::new());
        loop {
            for path in entries(&self.sandbox.path(".claude/sessions")) {
                if !ready.contains(&path)
                    && fs::read_to_string(&path).is_ok_and(|entry| entry.contains("\"status\""))
                {
                    ready.insert(path);
                }
            }
            if ready.len() >= count {
                return;
            }
            assert!(started.elapsed().as_secs() < 120, "{} of {count} are ready", ready.len());
            sleep(Duration::from_millis(1));
        }
    }

    /// tmux tells in whole seconds when a pane last printed, so okaeri reads a screen again until
    /// that second is over.
    pub fn wait_until_screens_are_read(&self) {
        wait_until("the panes to be still", || {
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
            let printed = self.sandbox.tmux().run(&["list-panes", "-aF", "#{window_activity}"]);
            printed.lines().all(|second| second.parse::<u64>().unwrap() < now)
        });
        self.sandbox.snapshot();
    }

    /// Types a letter at each prompt, so that every screen has to be read again.
    pub fn change_every_screen(&self) {
        let keys = self.sessions.iter().map(|(name, _)| format!("send-keys -t ={name}: x\n"));
        let file = self.sandbox.write("keys.tmux", keys.collect::<String>());
        time(self.sandbox.tmux().command().arg("source-file").arg(file));
    }

    pub fn len(&self) -> usize {
        self.sessions.len()
    }

    /// Starts a watcher whose timer has that many seconds, and waits until it has nothing to do.
    pub fn watch(&self, timer: u32) -> Job {
        let mut command = self.sandbox.service_command("okaeri");
        let watcher =
            self.sandbox.spawn(command.arg("watch").env("OKAERI_WATCH_TIMER", timer.to_string()));
        watcher.wait_for_text("watching");
        let is_examined = |record: &okaeri_lab::Value| record["launch"]["examined"] == true;
        wait_until("the sessions' examination", || self.sandbox.stored().iter().all(is_examined));
        usage::wait_until_quiet(watcher.pid(), Duration::from_secs(1));
        watcher
    }

    /// Gives each session that many tool results of 2 kB.
    pub fn add_side_files(&self, each: usize) {
        for agent in self.sandbox.agents() {
            let directory = agent.transcript().unwrap().with_extension("").join("tool-results");
            fs::create_dir_all(&directory).unwrap();
            for index in 0..each {
                fs::write(directory.join(format!("{index}.txt")), format!("{index:02000}"))
                    .unwrap();
            }
        }
    }

    /// The vault's copy of an agent's transcript.
    pub fn copy_of(&self, agent: &Agent) -> PathBuf {
        self.sandbox
            .state_directory()
            .join(format!("vault/claude-{}/0.jsonl", agent.conversation()))
    }

    fn reboot(&self) {
        self.sandbox.reboot();
        _ = fs::remove_dir_all(self.sandbox.path(".claude/sessions"));
    }

    /// The floor: one call of tmux that starts every session, until all are ready.
    pub fn relaunch_bare(&self, count: usize) -> Duration {
        self.reboot();
        let sessions = self.sessions[..count].iter();
        let started =
            self.launch(sessions.map(|(name, id)| (name.clone(), format!("--resume {id}"))));
        self.wait_until_ready(count);
        started.elapsed()
    }

    pub fn restore(&self) -> Restored {
        self.reboot();
        let started = Instant::now();
        let mut child = self
            .sandbox
            .service_command("okaeri")
            .arg("restore")
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let resumed: Vec<_> = lines
            .filter(|line| line.as_ref().unwrap().starts_with("resumed"))
            .map(|_| started.elapsed())
            .collect();
        assert!(child.wait().unwrap().success());
        let all = started.elapsed();
        assert_eq!(resumed.len(), self.sessions.len());
        Restored { first: resumed[0], all }
    }
}
