//! The files under `~/.stand-in` that switch faults on. `main.rs` lists them.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fs, thread};

use crate::config;

const NEWEST_VERSION: &str = "2.1.358";

pub fn directory() -> PathBuf {
    config::home().join(".stand-in")
}

#[derive(Clone)]
pub struct Switches {
    /// Where to look, the narrowest scope first.
    scopes: Vec<PathBuf>,
}

impl Switches {
    /// The switches for every session, and for those in the current directory.
    pub fn here() -> Self {
        let cwd = env::current_dir().unwrap_or_default();
        let scopes = vec![directory()];
        Self { scopes }.scoped(cwd.file_name().and_then(|name| name.to_str()))
    }

    pub fn scoped(mut self, scope: Option<&str>) -> Self {
        if let Some(scope) = scope {
            self.scopes.insert(0, directory().join(scope));
        }
        self
    }

    pub fn text(&self, name: &str) -> Option<String> {
        let found = self.scopes.iter().find_map(|scope| {
            let once = scope.join(format!("{name}.once"));
            let claimed = fs::read_to_string(&once).and_then(|text| {
                fs::remove_file(&once)?;
                Ok(text)
            });
            claimed.or_else(|_| fs::read_to_string(scope.join(name))).ok()
        });
        found.map(|text| text.trim().to_owned())
    }

    pub fn is_set(&self, name: &str) -> bool {
        self.text(name).is_some()
    }

    /// Sleeps for as many seconds as the switch holds.
    pub fn delay(&self, name: &str) {
        if let Some(text) = self.text(name) {
            let seconds = text.parse().expect("a delay is a number of seconds");
            thread::sleep(Duration::from_secs_f64(seconds));
        }
    }

    pub fn version(&self) -> String {
        self.text("version").unwrap_or(NEWEST_VERSION.into())
    }
}
