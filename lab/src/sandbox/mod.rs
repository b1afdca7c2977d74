//! A throwaway machine: its own HOME, tmux sockets, environment, service manager and boot id.
//!
//! ```no_run
//! let sandbox = okaeri_lab::Sandbox::new();
//! sandbox.start("app").ask("apple");
//! sandbox.okaeri(&["snapshot"]).success();
//! sandbox.reboot();
//! sandbox.service(&["restore"]).success();
//! assert_eq!(sandbox.pane("app").ask("banana"), "turns=2 seen=[apple|banana]");
//! ```
//!
//! Its methods are grouped by subject, one to a file. They panic on failure, and a sandbox that is
//! dropped by a panic prints its panes, logs and records.

mod claude;
mod job;
mod okaeri;
mod pane;
mod power;
mod stand_in;
mod tmux;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicUsize;
use std::sync::{Mutex, OnceLock};
use std::thread;

use serde_json::Value;
use tempfile::TempDir;

use crate::mock_api::MockApi;
use crate::programs;

pub use claude::Agent;
pub use job::{Job, Output};
pub use pane::Pane;
pub use power::{Signal, is_alive, send};
pub use stand_in::Launch;
pub use tmux::Tmux;

pub struct Sandbox {
    root: PathBuf,
    home: PathBuf,
    system: PathBuf,
    /// Started along with the first real agent.
    api: OnceLock<MockApi>,
    settings: Mutex<BTreeMap<String, Value>>,
    boots: AtomicUsize,
    jobs: AtomicUsize,
    _deleted_on_drop: TempDir,
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    /// A sandbox whose `claude` is the stand-in.
    pub fn new() -> Self {
        Self::with_home_named("home")
    }

    /// A sandbox whose `claude` is the real one, talking to the mock API.
    pub fn with_claude(version: &str) -> Self {
        let sandbox = Self::new();
        sandbox.install_claude(version);
        sandbox
    }

    pub fn with_home_named(name: &str) -> Self {
        // Not under TMPDIR, which may be long: the path of a socket is limited to about 100 bytes.
        let directory = tempfile::Builder::new().prefix("ok").tempdir_in("/tmp").unwrap();
        let root = directory.path().canonicalize().unwrap();
        let sandbox = Self {
            home: root.join(name),
            root,
            system: programs::system_directory(),
            api: OnceLock::new(),
            settings: Mutex::default(),
            boots: AtomicUsize::new(0),
            jobs: AtomicUsize::new(0),
            _deleted_on_drop: directory,
        };
        // /etc/profile resets PATH, so a login shell needs this to keep to the sandbox.
        let path = shlex::try_quote(&sandbox.user_path()).unwrap().into_owned();
        sandbox.write(".profile", format!("export PATH={path} LANG=C.UTF-8\nPS1='$ '\n"));
        sandbox.link(sandbox.bin("tmux"), programs::tmux());
        sandbox.link(sandbox.bin("okaeri"), programs::okaeri());
        sandbox.link(".local/bin/claude", programs::stand_in());
        sandbox.configure_claude(None);
        sandbox.shim_systemd();
        // A test's network has no default route to wait for.
        sandbox.configure("restore.network_wait", 0);
        sandbox.boot();
        sandbox
    }

    /// The directory that holds HOME and everything else.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// A path relative to HOME. Here and below, an absolute path is taken as it is.
    pub fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.home.join(path)
    }

    /// Makes `~/git/NAME`, where agents start without asking for trust.
    pub fn project(&self, name: impl AsRef<Path>) -> PathBuf {
        let directory = self.path("git").join(name);
        fs::create_dir_all(&directory).unwrap();
        directory
    }

    /// Replaces a file in one step, making its directory if need be.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(path);
        let draft = tempfile::NamedTempFile::new_in(&self.root).unwrap();
        fs::write(&draft, content).unwrap();
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        draft.persist(&path).unwrap();
        path
    }

    /// The text of a file; empty if there is none.
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&fs::read(self.path(path)).unwrap_or_default()).into_owned()
    }

    /// Makes or retargets a symbolic link.
    pub fn link(&self, path: impl AsRef<Path>, target: impl AsRef<Path>) {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let _ = fs::remove_file(&path);
        symlink(target, path).unwrap();
    }

    /// Writes an executable `sh` script.
    pub fn script(&self, path: impl AsRef<Path>, body: &str) -> PathBuf {
        let path = self.write(path, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(&path, Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// Puts a script in the place of a program, for the user and the service alike.
    pub fn shim(&self, name: &str, body: &str) {
        self.script(self.bin(name), body);
    }

    /// The path of a program that even a service finds. Agents are in `~/.local/bin` instead.
    pub fn bin(&self, name: &str) -> PathBuf {
        self.root.join("bin").join(name)
    }

    /// A command in the bare environment of a service: no locale, no TERM, no `~/.local/bin`.
    pub fn service_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.home)
            .stdin(Stdio::null())
            .env_clear()
            .env("HOME", &self.home)
            .env("USER", "tester")
            .env("SHELL", "/bin/bash")
            .env("PATH", self.service_path())
            .env("TMPDIR", self.root.join("tmp"))
            .env("TMUX_TMPDIR", self.root.join("tmp"))
            .env("XDG_RUNTIME_DIR", self.root.join("run"))
            .env("OKAERI_BOOT_ID", self.boot_id())
            // Far longer than any wait, so that no test can pass by the timer alone.
            .env("OKAERI_WATCH_TIMER", "3600")
            .env("OKAERI_HOST_WAIT", "60");
        command
    }

    /// A command as the user would type it.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.service_command(program);
        command.env("PATH", self.user_path()).env("LANG", "C.UTF-8").env("TERM", "xterm-256color");
        command
    }

    fn service_path(&self) -> String {
        format!("{}:{}", self.root.join("bin").display(), self.system.display())
    }

    fn user_path(&self) -> String {
        format!("{}:{}", self.path(".local/bin").display(), self.service_path())
    }

    fn print_diagnosis(&self) {
        self.print_panes();
        self.print_jobs();
        for name in ["records.json", "events.jsonl"] {
            let text = self.read(self.state_directory().join(name));
            let end = &text[text.floor_char_boundary(text.len().saturating_sub(12_000))..];
            eprintln!("--- {name}\n{end}");
        }
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if thread::panicking() {
            self.print_diagnosis();
        }
        self.cut_power();
    }
}
