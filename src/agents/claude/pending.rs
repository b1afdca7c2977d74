//! The work that ends with a process: its background commands and its scheduled tasks.

use std::collections::HashMap;
use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;

use super::registry::Entry;
use crate::agents::{files, jsonl};
use crate::model::PendingWork;

/// A line that starts or ends such work has one of these.
const SIGNS: &[&str] = &[
    r#""tool_use""#,
    "backgroundTaskId",
    r#""taskId""#,
    r#""isAsync""#,
    "<task-id>",
    "humanSchedule",
    "scheduledFor",
    "session_cron_carry",
];
/// The id under which the one wake-up of a `/loop` is kept.
pub const WAKE_UP: &str = "wake-up";

pub struct Task {
    pub id: String,
    /// What a notice of its loss says.
    pub loss: &'static str,
    pub what: String,
    /// When it started, for a command; when it lapses, for a schedule. In ms.
    pub time: i64,
}

#[derive(Default)]
pub struct Tasks {
    /// The description of each tool call, by the call's id.
    calls: HashMap<String, String>,
    pub commands: Vec<Task>,
    pub schedules: Vec<Task>,
}

impl Tasks {
    fn end(&mut self, id: &Value) {
        self.commands.retain(|task| *id != task.id);
        self.schedules.retain(|task| *id != task.id);
    }

    pub fn read(&mut self, line: &Value) {
        let time = jsonl::time(line).map_or(i64::MAX, Timestamp::as_millisecond);
        for block in files::items(&line["message"]["content"]) {
            if let Some(call) = block["tool_use_id"].as_str() {
                let what = self.calls.remove(call).unwrap_or_default();
                self.read_result(&line["toolUseResult"], what, time);
            } else if block["type"] == "tool_use" {
                self.read_call(block);
            }
        }
        if let Some(id) = line["content"].as_str().and_then(finished_task) {
            self.end(&id.into());
        }
        if line["attachment"]["type"] == "session_cron_carry" {
            for id in files::items(&line["attachment"]["ended"]) {
                self.end(id);
            }
        }
    }

    fn read_call(&mut self, call: &Value) {
        let input = &call["input"];
        match call["name"].as_str().unwrap_or_default() {
            "CronDelete" => self.end(&input["id"]),
            "TaskStop" | "KillShell" => {
                self.end(&input["task_id"]);
                self.end(&input["shell_id"]);
            }
            _ => {
                let keys = ["description", "command", "reason", "prompt"];
                let what = keys.iter().find_map(|key| input[key].as_str());
                if let (Some(id), Some(what)) = (call["id"].as_str(), what) {
                    self.calls.insert(id.into(), files::title(what));
                }
            }
        }
    }

    fn read_result(&mut self, result: &Value, what: String, time: i64) {
        let text = |key: &str| result[key].as_str().map(str::to_owned);
        let monitor = || text("taskId").filter(|_| result["timeoutMs"].is_number());
        let agent = || text("agentId").filter(|_| result["isAsync"] == true);
        let started = [
            (text("backgroundTaskId"), "it lost a background command"),
            (monitor(), "it lost a monitor"),
            (agent(), "it lost a sub-agent"),
        ];
        if let Some((id, loss)) = started.into_iter().find_map(|(id, loss)| Some((id?, loss))) {
            self.commands.push(Task { id, loss, what, time });
        } else if let (Some(id), Some(schedule)) = (text("id"), text("humanSchedule")) {
            let lapses = if result["recurring"] == false {
                result["nextFireAt"].as_i64()
            } else {
                result["maxAgeMs"].as_i64().map(|age| time.saturating_add(age))
            };
            let loss = "it missed a scheduled task";
            let what = format!("{what} ({schedule})");
            self.schedules.push(Task { id, loss, what, time: lapses.unwrap_or(i64::MAX) });
        } else if let Some(time) = result["scheduledFor"].as_i64() {
            self.end(&WAKE_UP.into());
            let loss = "it lost a wake-up, and so its loop";
            self.schedules.push(Task { id: WAKE_UP.into(), loss, what, time });
        }
    }
}

/// The task whose end a notice announces. A monitor's events are notices too, with no status.
pub fn finished_task(notice: &str) -> Option<&str> {
    let (id, rest) = notice.split_once("<task-id>")?.1.split_once("</task-id>")?;
    rest.contains("<status>").then_some(id)
}

/// Parses a line, if it may start or end a task.
pub fn parse_if_about_tasks(bytes: Vec<u8>) -> Option<Value> {
    SIGNS.iter().any(|sign| jsonl::mentions(&bytes, sign)).then(|| jsonl::parse(&bytes))?
}

/// Reads the tasks that a transcript had by that time.
fn read(transcript: &Path, until: Timestamp) -> Tasks {
    let mut tasks = Tasks::default();
    let lines = jsonl::lines(transcript).filter_map(parse_if_about_tasks);
    for line in lines.take_while(|line| jsonl::time(line) <= Some(until)) {
        tasks.read(&line);
    }
    tasks
}

/// Whether a process that began at `started` had work at `typed` about which `/exit` asks first.
pub fn would_ask_at_exit(transcript: &Path, started: Timestamp, typed: Timestamp) -> bool {
    let tasks = read(transcript, typed);
    tasks.commands.iter().any(|task| task.time >= started.as_millisecond())
        || tasks.schedules.iter().any(|task| task.time > typed.as_millisecond())
}

/// Lists the pending work of the process that has this transcript open. Reads the whole of it.
pub fn list(transcript: &Path, entry: &Entry) -> Vec<PendingWork> {
    let tasks = read(transcript, Timestamp::MAX);
    // The registry knows whether a command is running, and the transcript only which one.
    let status = entry.status.as_deref();
    let running = tasks.commands.into_iter().filter(|task| Some(task.time) >= entry.started_at);
    let mut commands: Vec<_> = running.map(|task| task.what).collect();
    if status == Some("idle") {
        commands.clear();
    } else if status == Some("shell") && commands.is_empty() {
        commands.push("a shell command".into());
    }
    let now = Timestamp::now().as_millisecond();
    let schedules = tasks.schedules.into_iter().filter(|task| task.time > now);
    let schedules = schedules.map(|task| PendingWork::ScheduledTask(task.what));
    commands.into_iter().map(PendingWork::BackgroundJob).chain(schedules).collect()
}
