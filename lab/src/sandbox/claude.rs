//! Claude Code in the sandbox, whether the real one or the stand-in.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Pane, Sandbox, Tmux, power};
use crate::mock_api::{self, MockApi};
use crate::{programs, wait_until};

const MADE_UP_KEY: &str = "made-up-key-for-the-mock-api";

/// A live Claude Code with a registry file.
#[derive(Clone, Debug)]
pub struct Agent {
    pub pid: u32,
    pub argv: Vec<String>,
    pub cwd: PathBuf,
    pub environment: HashMap<String, String>,
    pub config_directory: PathBuf,
    pub registry_file: PathBuf,
    /// What the registry file held.
    pub entry: Value,
}

impl Agent {
    pub fn conversation(&self) -> String {
        self.entry["sessionId"].as_str().unwrap_or_default().to_owned()
    }

    /// The arguments after the program, without `--resume ID`, and without the
    /// `--permission-mode auto` by which okaeri spells out the default.
    pub fn flags(&self) -> Vec<String> {
        let mut flags = self.argv[1..].to_vec();
        if let Some(index) = flags.iter().position(|flag| flag == "--resume") {
            flags.drain(index..index + 2);
        }
        if let Some(index) = flags.windows(2).position(|two| two == ["--permission-mode", "auto"]) {
            flags.drain(index..index + 2);
        }
        flags
    }

    pub fn transcript(&self) -> Option<PathBuf> {
        find_transcript(&self.config_directory, &self.conversation())
    }

    pub(super) fn is_in(&self, tmux: &Tmux) -> bool {
        let socket = format!("{},", tmux.socket.display());
        self.environment.get("TMUX").is_some_and(|value| value.starts_with(&socket))
    }
}

impl Sandbox {
    /// Starts `claude --remote-control NAME` by hand, in `~/git/NAME` and a tmux session of that
    /// name, and waits until it is ready.
    #[track_caller]
    pub fn start(&self, name: &str) -> Pane<'_> {
        self.start_in(name, &self.project(name), &["--remote-control", name])
    }

    /// Starts `claude ARGUMENTS` by hand in a new tmux session, and waits until it is ready.
    #[track_caller]
    pub fn start_in(&self, name: &str, cwd: &Path, arguments: &[&str]) -> Pane<'_> {
        let pane = self.tmux().open(name, cwd, &[&["claude"], arguments].concat());
        pane.agent();
        pane
    }

    pub fn agents(&self) -> Vec<Agent> {
        let agents =
            self.processes().into_iter().filter_map(|power::Process { pid, environment }| {
                let config_directory = match environment.get("CLAUDE_CONFIG_DIR") {
                    Some(directory) => PathBuf::from(directory),
                    None => Path::new(&environment["HOME"]).join(".claude"),
                };
                let registry_file = config_directory.join(format!("sessions/{pid}.json"));
                // A torn read is a whole entry followed by the tail of the one before.
                let text = fs::read(&registry_file).ok()?;
                let entry = serde_json::Deserializer::from_slice(&text).into_iter().next()?.ok()?;
                let cwd = fs::read_link(format!("/proc/{pid}/cwd")).ok()?;
                let argv = power::words(pid, "cmdline");
                Some(Agent { pid, argv, cwd, environment, config_directory, registry_file, entry })
            });
        agents.collect()
    }

    /// The file of a conversation under `~/.claude`.
    #[track_caller]
    pub fn transcript(&self, conversation: &str) -> PathBuf {
        find_transcript(&self.path(".claude"), conversation).expect("the transcript exists")
    }

    /// Leaves only the metadata lines, as a session does that ends after its transcript was swept.
    #[track_caller]
    pub fn reduce_to_stub(&self, conversation: &str) {
        let lines = [
            json!({"type": "last-prompt", "lastPrompt": "lost", "sessionId": conversation}),
            json!({"type": "mode", "mode": "normal", "sessionId": conversation}),
            json!({"type": "permission-mode", "permissionMode": "auto", "sessionId": conversation}),
        ];
        self.write(self.transcript(conversation), lines.map(|line| format!("{line}\n")).concat());
    }

    /// Makes `claude` the real Claude Code of that version, as an install or an upgrade would.
    pub fn install_claude(&self, version: &str) {
        self.link(".local/bin/claude", programs::real_agent("claude", version));
        if self.api.set(mock_api::start()).is_ok() {
            self.configure_claude(None);
        }
    }

    #[track_caller]
    pub fn api(&self) -> &MockApi {
        self.api.get().expect("only a real agent has an API")
    }

    /// Answers the first-run questions and trusts `~/git`, in HOME or in a `CLAUDE_CONFIG_DIR`.
    pub fn configure_claude(&self, config_directory: Option<&Path>) {
        let git = self.project("").components().as_path().display().to_string();
        let state = json!({
            "hasCompletedOnboarding": true,
            "hasSeenAutoDefaultNudge": true,
            "customApiKeyResponses": {"approved": [MADE_UP_KEY[MADE_UP_KEY.len() - 20..]]},
            "projects": {git: {"hasTrustDialogAccepted": true}},
        });
        self.write(config_directory.unwrap_or(&self.home).join(".claude.json"), state.to_string());
        if let Some(api) = self.api.get() {
            // In the settings, so that a session started at boot finds the mock too.
            let settings = json!({"env": {
                "ANTHROPIC_BASE_URL": api.url(),
                "ANTHROPIC_API_KEY": MADE_UP_KEY,
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            }});
            let directory = config_directory.unwrap_or(Path::new(".claude"));
            self.write(directory.join("settings.json"), settings.to_string());
        }
    }

    /// Sets one key in `~/.claude/settings.json`.
    pub fn set_claude_setting(&self, key: &str, value: impl Into<Value>) {
        let mut settings: Value =
            serde_json::from_str(&self.read(".claude/settings.json")).unwrap_or_default();
        settings[key] = value.into();
        self.write(".claude/settings.json", settings.to_string());
    }

    /// Replaces the API key with a made-up claude.ai login that ends at that time. The real
    /// Claude Code takes it for a subscription, and still talks to the mock only.
    pub fn log_in_until(&self, end: Timestamp) {
        let login = json!({"claudeAiOauth": {
            "accessToken": "made-up-access-token",
            "refreshToken": "made-up-refresh-token",
            "expiresAt": (Timestamp::now() + SignedDuration::from_hours(8)).as_millisecond(),
            "refreshTokenExpiresAt": end.as_millisecond(),
            "scopes": ["user:inference", "user:profile"],
            "subscriptionType": "max",
        }});
        self.write(".claude/.credentials.json", login.to_string());
        if let Some(api) = self.api.get() {
            let env = json!({
                "ANTHROPIC_BASE_URL": api.url(),
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            });
            self.set_claude_setting("env", env);
        }
    }

    /// Gives or withdraws trust in a directory. Do it while no real agent is starting.
    pub fn set_trust(&self, directory: &Path, trusted: bool) {
        let mut state: Value = serde_json::from_str(&self.read(".claude.json")).unwrap();
        state["projects"][directory.to_str().unwrap()]["hasTrustDialogAccepted"] = trusted.into();
        self.write(".claude.json", state.to_string());
    }

    /// Lets `SLOW` turns end, now and from now on.
    pub fn release_turns(&self) {
        self.switch("release", "");
        if let Some(api) = self.api.get() {
            api.release();
        }
    }

    /// The real agent shows an answer a moment before it writes it; the stand-in does not.
    #[track_caller]
    pub(super) fn wait_until_written(&self, agent: &Agent, answer: &str) {
        if self.api.get().is_some() {
            let quoted = Value::from(answer).to_string();
            wait_until("the answer to reach the transcript", || {
                agent.transcript().is_some_and(|path| self.read(path).contains(&quoted))
            });
        }
    }
}

fn find_transcript(config_directory: &Path, conversation: &str) -> Option<PathBuf> {
    programs::entries(&config_directory.join("projects"))
        .map(|project| project.join(format!("{conversation}.jsonl")))
        .find(|path| path.exists())
}
