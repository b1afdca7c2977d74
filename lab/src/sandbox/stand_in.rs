//! The stand-in's switches and log, which `lab/stand-in/main.rs` describes.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, from_value};

use super::Sandbox;

/// One start of the stand-in, whether or not it lived.
#[derive(Clone, Debug)]
pub struct Launch {
    pub pid: u32,
    /// Without the program.
    pub arguments: Vec<String>,
    pub cwd: PathBuf,
    pub environment: HashMap<String, String>,
}

impl Launch {
    /// The conversation it was asked to resume.
    pub fn resumes(&self) -> Option<&str> {
        let mut rest = self.arguments.iter().skip_while(|argument| *argument != "--resume");
        rest.nth(1).map(String::as_str)
    }
}

impl Sandbox {
    /// Sets a switch: `switch("slow-start", "2")`, or `switch("app/die", "boom")` for one session.
    pub fn switch(&self, name: &str, content: &str) {
        self.write(Path::new(".stand-in").join(name), content);
    }

    #[track_caller]
    pub fn switch_off(&self, name: &str) {
        fs::remove_file(self.path(".stand-in").join(name)).expect("the switch was set");
    }

    /// The whole log, oldest first.
    pub fn stand_in_log(&self) -> Vec<Value> {
        let log = self.read(".stand-in/log.jsonl");
        log.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The log's events of one kind: `launch`, `ready`, `prompt`, `key`, `chose` or `overlap`.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        self.stand_in_log().into_iter().filter(|event| event["event"] == kind).collect()
    }

    pub fn launches(&self) -> Vec<Launch> {
        let launch = |mut event: Value| Launch {
            pid: from_value(event["pid"].take()).unwrap(),
            arguments: from_value::<Vec<_>>(event["argv"].take()).unwrap().split_off(1),
            cwd: from_value(event["cwd"].take()).unwrap(),
            environment: from_value(event["env"].take()).unwrap(),
        };
        self.events("launch").into_iter().map(launch).collect()
    }

    /// Empties the log, so that it holds only what happens next.
    pub fn clear_stand_in_log(&self) {
        self.write(".stand-in/log.jsonl", "");
    }
}
