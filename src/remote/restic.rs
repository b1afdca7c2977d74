//! Runs restic on the user's repository.

use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use serde::Deserialize;

use crate::config::expand_home;
use crate::context::Context;
use crate::environment::Shells;
use crate::host::{self, child, find_program};
use crate::model::{Environment, OsText};

/// Every snapshot of okaeri's has this tag, and one for its installation.
const TAG: &str = "okaeri";
/// restic itself tries for a quarter of an hour to reach a server.
const FIRST_ANSWER: Duration = Duration::from_secs(30);
const LONGEST_RUN: Duration = Duration::from_hours(12);

pub struct Restic {
    program: OsText,
    env: Environment,
}

#[derive(Deserialize)]
pub struct Snapshot {
    pub id: String,
    pub time: Timestamp,
    pub hostname: String,
    pub tags: Vec<String>,
}

impl Restic {
    /// The config outranks restic's own variables. Those of the shell count too, which a service lacks.
    pub fn new(context: &Context) -> Result<Self> {
        let mut env = Shells::at_boot(context).pane().env.clone();
        let of_shell = find_program(&"restic".into(), &env, Path::new("/"));
        env.extend(host::own_environment());
        let config = &context.config.backup;
        let command = config.password_command.as_deref().map(OsText::from);
        let path =
            |text: &Option<String>| text.as_deref().map(|text| OsText::new(expand_home(text)));
        for (group, name, value) in [
            ("RESTIC_REPOSITORY", "RESTIC_REPOSITORY", path(&config.repository)),
            ("RESTIC_PASSWORD", "RESTIC_PASSWORD_COMMAND", command),
            ("RESTIC_PASSWORD", "RESTIC_PASSWORD_FILE", path(&config.password_file)),
        ] {
            if let Some(value) = value {
                env.retain(|other, _| !other.starts_with(group));
                env.insert(name.into(), value);
            }
        }
        let has = |group| env.keys().any(|name| name.starts_with(group));
        let file = crate::config::path().display().to_string();
        ensure!(has("RESTIC_REPOSITORY"), "no repository is set; set backup.repository in {file}");
        ensure!(has("RESTIC_PASSWORD"), "no password is set; set backup.password_file in {file}");
        // restic runs in the directory that it backs up, which is then deleted.
        let is_relative = |name| {
            env.get(name)
                .is_some_and(|path| path.path().is_relative() && !path.bytes().contains(&b':'))
        };
        ensure!(
            !["RESTIC_REPOSITORY", "RESTIC_PASSWORD_FILE"].into_iter().any(is_relative),
            "the paths of the repository and the password file have to start with / or ~"
        );
        let program = find_program(&"restic".into(), &env, Path::new("/")).or(of_shell);
        let program = program.context("restic is not on PATH; install it")?;
        Ok(Self { program: OsText::new(program), env })
    }

    pub fn init(&self) -> Result<()> {
        self.run(&["init"], Path::new("/"), 4 * FIRST_ANSWER).map(drop)
    }

    /// Lists okaeri's snapshots, the oldest first. It fails soon if the repository cannot be opened.
    pub fn snapshots(&self) -> Result<Vec<Snapshot>> {
        let args = ["snapshots", "--no-lock", "--json", "--tag", TAG];
        let json = self.run(&args, Path::new("/"), FIRST_ANSWER)?;
        let mut all: Vec<Snapshot> = serde_json::from_slice::<Option<_>>(&json)
            .context("restic's list cannot be read")?
            .unwrap_or_default();
        all.sort_by_key(|snapshot| snapshot.time);
        Ok(all)
    }

    pub fn back_up(&self, directory: &Path, tag: &str) -> Result<()> {
        // The files are new links each time, so only their size and time tell that they are the same.
        let backup = ["backup", "--quiet", "--ignore-inode"];
        let labels = ["--host", &host::hostname(), "--tag", TAG, "--tag", tag];
        self.run_unlocked(&[&backup[..], &labels, &["."]].concat(), directory)
    }

    /// Forgets the older snapshots that have this tag, and frees their space.
    pub fn thin_out(&self, tag: &str) -> Result<()> {
        let forget = ["forget", "--quiet", "--prune", "--tag", tag];
        let keep = "--keep-last=8 --keep-hourly=24 --keep-daily=14 --keep-weekly=8 --group-by=";
        let args = Vec::from_iter(forget.into_iter().chain(keep.split(' ')));
        self.run_unlocked(&args, Path::new("/"))
    }

    pub fn restore(&self, snapshot: &Snapshot, directory: &Path) -> Result<()> {
        // The machine that died may have left a lock.
        let args = ["restore", "--no-lock", "--quiet", "--target", ".", "--", &snapshot.id];
        self.run(&args, directory, LONGEST_RUN).map(drop)
    }

    /// A power cut leaves locks behind. `restic unlock` removes only those that nothing holds.
    fn run_unlocked(&self, args: &[&str], directory: &Path) -> Result<()> {
        match self.run(args, directory, LONGEST_RUN) {
            Err(error) if error.to_string().starts_with("the repository is locked") => {
                self.run(&["unlock"], directory, FIRST_ANSWER)?;
                self.run(args, directory, LONGEST_RUN).map(drop)
            }
            done => done.map(drop),
        }
    }

    fn run(&self, args: &[&str], directory: &Path, limit: Duration) -> Result<Vec<u8>> {
        let mut restic = Command::new(&self.program);
        restic.args(args).env_clear().envs(&self.env).current_dir(directory);
        let output = child::output(host::end_with_us(&mut restic), limit).map_err(|error| match error.kind() {
            ErrorKind::TimedOut => anyhow!("the repository cannot be reached: {error}; check the network and backup.repository"),
            _ => anyhow!("cannot run restic: {error}"),
        })?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let has = |texts: &[&str]| texts.iter().any(|text| said.contains(text));
        let fatal = said.lines().find(|line| line.contains("Fatal"));
        let line = fatal.or(said.lines().next()).unwrap_or_default();
        bail!(match () {
            () if has(&["wrong password"]) => "the password is wrong; check backup.password_file or backup.password_command".into(),
            () if has(&["already locked"]) => "the repository is locked by another restic; wait for it, or see `restic list locks`".into(),
            () if has(&["no space left", "quota exceeded"]) => "the disk of the repository is full; make room there".into(),
            () if has(&["already exists", "already initialized"]) => "the repository exists already; leave out --init".into(),
            () if has(&["dial tcp", "unable to start the sftp"]) => format!("the repository cannot be reached ({line:.300})"),
            () if has(&["Is there a repository"]) => "there is no repository at backup.repository; mount its disk, or make it with `okaeri backup --init`".into(),
            () => format!("restic failed: {line:.300}"),
        })
    }
}
