//! Runs git so that no hook runs, and nothing is written that was not asked for.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::host::{self, child};
use crate::model::OsText;

const SETTINGS: &str = "core.hooksPath=/dev/null core.fsmonitor=false core.splitIndex=false core.untrackedCache=false \
    core.safecrlf=false submodule.recurse=false gc.auto=0 core.compression=1 core.bigFileThreshold=8m \
    core.packedGitLimit=64m core.packedGitWindowSize=8m pack.windowMemory=32m lfs.skipDownloadErrors=true";
const LONGEST_RUN: Duration = Duration::from_hours(2);

#[derive(Clone)]
pub struct Git {
    pub directory: PathBuf,
    env: Vec<(&'static str, OsString)>,
    settings: Vec<String>,
}

impl Git {
    pub fn at(directory: &Path) -> Self {
        Self { directory: directory.into(), env: Vec::new(), settings: Vec::new() }
    }

    pub fn with(&self, name: &'static str, value: impl Into<OsString>) -> Self {
        let mut git = self.clone();
        git.env.push((name, value.into()));
        git
    }

    /// The same, with one setting in the place of the repository's own.
    pub fn configured(&self, setting: &str) -> Self {
        let mut git = self.clone();
        git.settings.push(setting.into());
        git
    }

    /// The same, in another checkout of the repository.
    pub fn within(&self, directory: &Path) -> Self {
        Self { directory: directory.into(), ..self.clone() }
    }

    /// The same, but new objects go to `scratch`, and the repository is only read.
    pub fn writing_to(&self, scratch: &Path) -> Result<Self> {
        let objects = scratch.join("objects");
        let alternates = self.common_directory()?.join("objects");
        crate::store::archive::create(&objects.join("info/alternates"))?
            .write_all(alternates.as_os_str().as_encoded_bytes())?;
        Ok(self.with("GIT_OBJECT_DIRECTORY", objects))
    }

    /// The git directory that all the checkouts of the repository share.
    pub fn common_directory(&self) -> Result<PathBuf> {
        self.path("--git-common-dir")
    }

    pub fn path(&self, which: &str) -> Result<PathBuf> {
        let printed = self.run(&["rev-parse", which], b"")?;
        let path = OsText::from_bytes(printed.strip_suffix(b"\n").unwrap_or(&printed));
        Ok(self.directory.join(path.path()).canonicalize()?)
    }

    pub fn text(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(args, b"")?).trim().into())
    }

    /// What a command with `-z` prints.
    pub fn entries(&self, args: &[impl AsRef<OsStr>]) -> Result<Vec<OsText>> {
        let printed = self.run(args, b"")?;
        let entries = printed.split(|byte| *byte == 0).filter(|entry| !entry.is_empty());
        Ok(entries.map(OsText::from_bytes).collect())
    }

    /// What a command prints that reads a line for each of `input`.
    pub fn lines(&self, args: &[&str], input: impl Iterator<Item: Display>) -> Result<Vec<String>> {
        let input: String = input.map(|line| format!("{line}\n")).collect();
        let printed = self.run(args, input.as_bytes())?;
        Ok(String::from_utf8_lossy(&printed).lines().map(Into::into).collect())
    }

    /// Runs a command that reads paths with `-z`, if there are any.
    pub fn run_on(&self, args: &[&str], paths: &[OsText]) -> Result<()> {
        if !paths.is_empty() {
            let input = Vec::from_iter(paths.iter().flat_map(|path| [path.bytes(), b"\0"]));
            self.run(args, &input.concat())?;
        }
        Ok(())
    }

    /// Those of these objects that the repository has.
    pub fn existing<'a>(&self, ids: impl IntoIterator<Item = &'a String>) -> Result<Vec<String>> {
        let git = self.with("GIT_NO_LAZY_FETCH", "1");
        let ids = ids.into_iter().filter(|id| is_id(id));
        let lines = git.lines(&["cat-file", "--batch-check=%(objectname)"], ids)?;
        Ok(lines.into_iter().filter(|line| is_id(line)).collect())
    }

    /// The paths that differ between two trees in the ways of `--diff-filter`.
    pub fn changed(&self, filter: &str, from: &str, to: &str) -> Result<Vec<OsText>> {
        let filter = format!("--diff-filter={filter}");
        self.entries(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", &filter, from, to])
    }

    /// Whether `commit` is `earlier`, or has been built on it.
    pub fn contains(&self, commit: &str, earlier: &str) -> bool {
        commit == earlier
            || is_id(earlier)
                && self.text(&["merge-base", "--is-ancestor", earlier, commit]).is_ok()
    }

    pub fn run(&self, args: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Vec<u8>> {
        self.run_between(args, as_file(input)?, Stdio::piped())
    }

    pub fn run_between(
        &self,
        args: &[impl AsRef<OsStr>],
        stdin: Stdio,
        stdout: Stdio,
    ) -> Result<Vec<u8>> {
        let mut git = Command::new("git");
        let settings = SETTINGS.split_whitespace().chain(self.settings.iter().map(String::as_str));
        git.args(settings.flat_map(|setting| ["-c", setting])).args(args);
        // A hook that runs okaeri has these set for its own repository.
        for name in
            ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"]
        {
            git.env_remove(name);
        }
        git.envs([("LC_ALL", "C"), ("GIT_OPTIONAL_LOCKS", "0"), ("GIT_TERMINAL_PROMPT", "0")]);
        git.envs(self.env.iter().cloned()).current_dir(&self.directory);
        let output = child::output_between(host::end_with_us(&mut git), stdin, stdout, LONGEST_RUN)
            .context("cannot run git; is it installed?")?;
        let place = self.directory.display();
        ensure!(
            output.status.success(),
            "git failed in {place}: {}",
            child::error_message(&output)
        );
        Ok(output.stdout)
    }
}

pub fn as_file(input: &[u8]) -> Result<Stdio> {
    if input.is_empty() {
        return Ok(Stdio::null());
    }
    let mut file = tempfile::tempfile()?;
    file.write_all(input)?;
    file.rewind()?;
    Ok(file.into())
}

pub fn is_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
