//! `okaeri backup` and `recover` with the real restic, and a machine that falls silent.

mod recovering;
mod silence;

use okaeri_lab::{Sandbox, Value};
use tempfile::TempDir;

/// A place for a repository that outlives the machines that use it.
pub struct Repository(TempDir);

impl Repository {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> String {
        self.0.path().join("repository").display().to_string()
    }

    /// Gives a machine the two keys.
    pub fn serve(&self, sandbox: &Sandbox) {
        sandbox.write("password", "made-up\n");
        sandbox.configure("backup.repository", self.path());
        sandbox.configure("backup.password_file", "~/password");
    }

    fn restic(&self, sandbox: &Sandbox, args: &[&str]) -> std::process::Command {
        let mut restic = sandbox.command("restic");
        restic.env("RESTIC_PASSWORD", "made-up").args(["-r", &self.path()]).args(args);
        restic
    }

    fn snapshots(&self, sandbox: &Sandbox) -> Vec<Value> {
        sandbox
            .run(&mut self.restic(sandbox, &["snapshots", "--no-lock", "--json"]))
            .success()
            .json()
            .as_array()
            .unwrap()
            .clone()
    }
}
