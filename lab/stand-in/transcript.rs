//! A conversation and its file, `projects/<encoded directory>/<id>.jsonl`.

use std::collections::HashMap;
use std::env;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use uuid::Uuid;

use crate::{config, log};

const LONGEST_PROJECT_NAME: usize = 200;

pub struct Transcript {
    pub id: String,
    pub path: PathBuf,
    pub prompts: Vec<String>,
    /// The last message, which the next one names as its parent.
    leaf: Option<String>,
    pub title: Option<String>,
    pub model: String,
    pub mode: String,
    pub worktree: Option<PathBuf>,
    opened_at: i64,
    first_opened_at: i64,
    /// For how many milliseconds earlier processes had it open.
    earlier_duration: i64,
}

pub fn new_id() -> String {
    Uuid::new_v4().to_string()
}

/// The folder for the transcripts of the current directory.
pub fn project() -> PathBuf {
    let cwd = env::current_dir().unwrap_or_default();
    let name: String = (cwd.to_string_lossy().encode_utf16())
        .map(|unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric))
        .map(|byte| byte.map_or('-', char::from))
        .take(LONGEST_PROJECT_NAME)
        .collect();
    config::directory().join("projects").join(name)
}

/// Looks here first. An id that is in two other projects counts as not found.
pub fn find(id: &str) -> Option<PathBuf> {
    let name = format!("{id}.jsonl");
    Some(project().join(&name)).filter(|path| path.exists()).or_else(|| {
        let mut found = config::children(&config::directory().join("projects"))
            .map(|project| project.join(&name))
            .filter(|path| path.exists());
        found.next().filter(|_| found.next().is_none())
    })
}

/// The conversation that `--continue` opens.
pub fn newest_here() -> Option<String> {
    let newest = config::children(&project())
        .filter(|path| path.extension().is_some_and(|extension| extension == "jsonl"))
        .max_by_key(|path| path.metadata().and_then(|metadata| metadata.modified()).ok())?;
    Some(newest.file_stem()?.to_str()?.to_owned())
}

impl Transcript {
    /// An empty conversation. It has no file until its first message.
    pub fn new(id: &str) -> Self {
        Self {
            id: id.to_owned(),
            path: project().join(format!("{id}.jsonl")),
            prompts: Vec::new(),
            leaf: None,
            title: None,
            model: "claude-opus-5-6".into(),
            mode: config::default_mode(),
            opened_at: log::now_ms(),
            first_opened_at: log::now_ms(),
            earlier_duration: 0,
            worktree: None,
        }
    }

    /// Reads the chain of messages that ends in the last one. Damaged lines are skipped.
    pub fn load(id: &str) -> Option<Self> {
        let mut transcript = Self { path: find(id)?, ..Self::new(id) };
        let mut messages = HashMap::new();
        for line in BufReader::new(File::open(&transcript.path).ok()?).split(b'\n') {
            let Ok(line) = serde_json::from_slice::<Value>(&line.ok()?) else {
                continue;
            };
            let text = |pointer| line.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
            transcript.title = text("/customTitle").or(transcript.title);
            transcript.model = text("/message/model").unwrap_or(transcript.model);
            if let (Some(start), Some(duration)) =
                (line["startTime"].as_i64(), line["totalDuration"].as_i64())
            {
                (transcript.first_opened_at, transcript.earlier_duration) = (start, duration);
            }
            transcript.worktree =
                text("/worktreeSession/worktreePath").map(PathBuf::from).or(transcript.worktree);
            if let Some(uuid) = text("/uuid") {
                let prompt = text("/message/content").filter(|text| !text.starts_with('<'));
                messages.insert(uuid.clone(), (text("/parentUuid"), prompt));
                transcript.leaf = Some(uuid);
            }
        }
        let mut next = transcript.leaf.clone();
        while let Some((parent, prompt)) = next.and_then(|uuid| messages.remove(&uuid)) {
            transcript.prompts.extend(prompt);
            next = parent;
        }
        transcript.prompts.reverse();
        transcript.end_torn_line().ok()?;
        Some(transcript)
    }

    fn end_torn_line(&self) -> io::Result<()> {
        let mut file = OpenOptions::new().read(true).append(true).open(&self.path)?;
        let mut last = [b'\n'];
        file.read_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
        if last != [b'\n'] && self.has_messages() {
            file.write_all(b"\n")?;
        }
        Ok(())
    }

    pub fn has_messages(&self) -> bool {
        self.leaf.is_some()
    }

    /// Goes on under a new id, and so in a new file.
    pub fn fork(&mut self, id: &str) {
        self.id = id.to_owned();
        self.path = Self::new(id).path;
        self.leaf = None;
        (self.opened_at, self.first_opened_at) = (log::now_ms(), log::now_ms());
        self.earlier_duration = 0;
    }

    /// Writes the turns that a fork has inherited, if it has not done so yet.
    pub fn write_inherited(&mut self) -> io::Result<()> {
        if !self.has_messages() {
            for prompt in self.prompts.clone() {
                self.add_user(prompt.into())?;
            }
        }
        Ok(())
    }

    pub fn add_user(&mut self, content: Value) -> io::Result<()> {
        let message = json!({"role": "user", "content": content});
        self.add_message(json!({"type": "user", "message": message, "permissionMode": self.mode}))
    }

    pub fn add_assistant(&mut self, block: Value, stop_reason: &str) -> io::Result<()> {
        let message = json!({
            "role": "assistant",
            "type": "message",
            "model": self.model,
            "content": [block],
            "stop_reason": stop_reason,
        });
        self.add_message(json!({"type": "assistant", "message": message}))
    }

    /// A slash command, which is kept as a tagged message from the user.
    pub fn add_command(&mut self, name: &str, argument: &str) -> io::Result<()> {
        self.write_inherited()?;
        let gap = "\n            ";
        self.add_user(Value::from(format!(
            "<command-name>/{name}</command-name>{gap}<command-message>{name}</command-message>\
             {gap}<command-args>{argument}</command-args>"
        )))
    }

    pub fn add_message(&mut self, mut line: Value) -> io::Result<()> {
        let uuid = new_id();
        line["parentUuid"] = self.leaf.replace(uuid.clone()).into();
        line["uuid"] = uuid.into();
        line["isSidechain"] = false.into();
        line["timestamp"] = format!("{:.3}", jiff::Timestamp::now()).into();
        line["cwd"] = env::current_dir().unwrap_or_default().to_string_lossy().into();
        self.add_line(line)
    }

    /// The lines that are not messages. On their own they do not resume.
    pub fn add_metadata(&self) -> io::Result<()> {
        if let Some(prompt) = self.prompts.last() {
            self.add_line(
                json!({"type": "last-prompt", "lastPrompt": prompt, "leafUuid": self.leaf}),
            )?;
        }
        if let Some(title) = &self.title {
            self.add_line(json!({"type": "custom-title", "customTitle": title}))?;
            self.write_side_file("custom-title.json", json!({"customTitle": title}).to_string())?;
        }
        if let Some(path) = &self.worktree {
            let session = json!({"worktreePath": path.to_string_lossy()});
            self.add_line(json!({"type": "worktree-state", "worktreeSession": session}))?;
        }
        self.add_line(json!({"type": "mode", "mode": "normal"}))?;
        self.add_line(json!({"type": "permission-mode", "permissionMode": self.mode}))
    }

    /// The line that a process writes, twice, as it leaves a conversation tidily.
    pub fn add_cost(&self) -> io::Result<()> {
        let total = self.earlier_duration + log::now_ms() - self.opened_at;
        self.add_line(
            json!({"type": "cost-state", "startTime": self.first_opened_at, "totalDuration": total}),
        )
    }

    /// Opens the file anew for each line, so a deleted transcript returns with the new turns only.
    pub fn add_line(&self, mut line: Value) -> io::Result<()> {
        line["sessionId"] = self.id.clone().into();
        log::append(&self.path, &line)
    }

    pub fn write_side_file(&self, name: &str, content: impl AsRef<[u8]>) -> io::Result<()> {
        let path = self.path.with_extension("").join(name);
        fs::create_dir_all(path.parent().unwrap_or(Path::new(".")))?;
        fs::write(path, content)
    }

    /// Moves the file and its side files to the project of the current directory.
    pub fn follow_directory(&mut self) -> io::Result<()> {
        let path = Self::new(&self.id).path;
        fs::create_dir_all(project())?;
        // Either may not exist yet.
        let _ = fs::rename(self.path.with_extension(""), path.with_extension(""));
        let _ = fs::rename(&self.path, &path);
        self.path = path;
        Ok(())
    }
}
