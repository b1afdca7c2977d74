//! Reads a repository's work and packs it. Nothing is written to the repository.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::command::{Git, as_file};
use super::status;
use crate::format::{count, short_path, some_of};
use crate::host;
use crate::model::{Checkout, OsText, Work};
use crate::store::archive::Staging;
use crate::store::{Store, files};

/// The keys of the config that go along. None of them can make git run a program.
pub(super) const CONFIG_KEYS: &str = r"^(remote\..+\.(url|fetch)|branch\..+\.(remote|merge))$";
pub(super) const FILES: [&str; 2] = ["info/exclude", "shallow"];

/// What the receiver knows, and only the sender can judge.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Requirements {
    pub(super) commits: Vec<String>,
    /// Those of its index and its files.
    pub(super) trees: Vec<String>,
    /// Commits that would be lost unless the arriving one is built on them.
    pub(super) replaced: Vec<String>,
}

impl Requirements {
    /// Objects that need not be sent.
    pub fn known(&self) -> Vec<String> {
        [&self.commits[..], &self.trees].concat()
    }

    pub(super) fn ensure_contained_in(&self, checkout: &Checkout, git: &Git) -> Result<()> {
        let is_contained = |earlier: &String| {
            checkout.head.as_ref().is_some_and(|head| git.contains(head, earlier))
        };
        let branch = checkout.branch.as_deref().unwrap_or("HEAD").trim_start_matches("refs/heads/");
        ensure!(
            self.replaced.iter().all(is_contained),
            "{branch} has commits on the receiving side that the session's lacks; merge them first"
        );
        Ok(())
    }
}

pub struct Reading {
    pub work: Work,
    /// What does not go along, in words.
    pub left_out: Vec<String>,
    git: Git,
    /// It holds the objects that are not committed.
    _scratch: Staging,
}

/// The top of the checkout that a directory is in. A repository that holds all of HOME does not count.
pub fn top_of(directory: &Path) -> Option<&Path> {
    let top = directory.ancestors().find(|above| above.join(".git").exists())?;
    (!host::home().ok()?.starts_with(top)).then_some(top)
}

pub(super) fn refs(git: &Git) -> Result<BTreeMap<String, String>> {
    let format = "--format=%(if)%(symref)%(then)%(else)%(refname) %(objectname)%(end)";
    let listed = git.text(&["for-each-ref", format, "refs/heads", "refs/tags", "refs/remotes"])?;
    let pairs = listed.lines().filter_map(|line| line.split_once(' '));
    Ok(pairs.map(|(name, id)| (name.into(), id.into())).collect())
}

/// The checkouts of a repository, each with its branch. The main one is first.
pub(super) fn worktrees(git: &Git) -> Result<Vec<(PathBuf, Option<String>)>> {
    let describe = |entry: &str| {
        let value = |key| entry.lines().find_map(|line| line.strip_prefix(key));
        Some((PathBuf::from(value("worktree ")?), value("branch ").map(Into::into)))
    };
    let listed = git.text(&["worktree", "list", "--porcelain"])?;
    let all = listed.split("\n\n").filter_map(describe);
    Ok(all.filter(|(path, _)| path.join(".git").exists()).collect())
}

pub(super) fn config(git: &Git) -> Vec<(String, String)> {
    // It fails if there is no such key.
    let entries =
        git.entries(&["config", "--local", "-z", "--get-regexp", CONFIG_KEYS]).unwrap_or_default();
    let login = Regex::new("^(https?://)[^/]*@").expect("it is a pattern");
    let pairs = entries.iter().filter_map(|entry| entry.to_str()?.split_once('\n'));
    pairs.map(|(key, value)| (key.into(), login.replace(value, "$1").into())).collect()
}

fn ignored_files_matching(git: &Git, globs: &[String]) -> Result<Vec<OsText>> {
    if globs.is_empty() {
        return Ok(Vec::new());
    }
    let list = "ls-files -z --others --ignored --exclude-standard --".split(' ').map(String::from);
    let patterns = globs.iter().map(|glob| format!(":(glob){}", glob.trim_start_matches('/')));
    let entries = git.entries(&Vec::from_iter(list.chain(patterns)))?;
    Ok(entries.into_iter().filter(|path| !path.bytes().ends_with(b"/")).collect())
}

impl Reading {
    /// Reads the repository of the checkout `top`. `include` has the globs of ignored files to take.
    pub fn new(store: &Store, top: &Path, include: &[String]) -> Result<Self> {
        let (scratch, real) = (store.staging()?, Git::at(top));
        let (git, index) = (real.writing_to(&scratch.directory)?, scratch.directory.join("index"));
        let mut paths = Vec::from_iter(worktrees(&git)?.into_iter().map(|(path, _)| path));
        if !paths.iter().any(|path| path == top) {
            paths.insert(0, top.into());
        }
        let mut work = Work { refs: refs(&git)?, config: config(&git), ..Work::default() };
        let (common, mut left_out) = (real.common_directory()?, Vec::new());
        for name in FILES {
            work.files
                .extend(fs::read_to_string(common.join(name)).map(|text| (name.into(), text)));
        }
        for path in &paths {
            let (git, place) = (git.within(path), short_path(path));
            let status::Status { mut checkout, mut nested, .. } = status::read(&git, &index)?;
            let included = ignored_files_matching(&git, include)?;
            checkout.included = (!included.is_empty())
                .then(|| status::tree_of(&git, &included, &index))
                .transpose()?;
            checkout.private.extend(status::private(&git, &included));

            let mut ignored = checkout.ignored.clone();
            let goes_apart = |entry: &OsText| {
                included.contains(entry) || paths.contains(&path.join(entry.path()))
            };
            ignored.retain(|entry| !goes_apart(entry));
            nested.retain(|entry| !goes_apart(entry));
            let unwatched = status::unwatched(&git)?.into_iter().map(|(file, _)| file);
            let unwatched =
                Vec::from_iter(unwatched.filter(|file| path.join(file.path()).exists()));
            for (what, list) in [
                ("ignored files", ignored),
                ("repositories inside it", nested),
                ("changes to files that git is told not to look at", unwatched),
            ] {
                if !list.is_empty() {
                    left_out.push(format!("{what} in {place} ({})", some_of(&list)));
                }
            }
            if let Some(what) = &checkout.under_way {
                left_out.push(format!("the state of {what} in {place}"));
            }
            if path.join(".gitmodules").exists() {
                left_out.push(format!("the submodules of {place}, and their changes"));
            }
            work.checkouts.push(checkout);
        }
        let stash = fs::read_to_string(common.join("logs/refs/stash")).unwrap_or_default();
        if !stash.is_empty() {
            left_out.push(format!("{} of git's stash", count(stash.lines().count(), "change")));
        }
        if common.join("lfs/objects").exists() {
            left_out.push("the contents of files in Git LFS".into());
        }
        Ok(Self { work, left_out, git, _scratch: scratch })
    }

    /// The commits by which another repository can tell how much of this one it has.
    pub fn recent_commits(&self) -> Result<Vec<String>> {
        let listed =
            self.git.lines(&["rev-list", "--max-count=500", "--stdin"], self.work.tips())?;
        Ok(listed.into_iter().chain(self.work.tips().cloned()).collect())
    }

    /// Fails if putting this checkout in place would take commits away from the other side.
    pub fn ensure_meets(&self, checkout: &Checkout, required: &Requirements) -> Result<()> {
        ensure!(
            required.commits.is_empty()
                || self.work.tips().next().is_none()
                || !self.git.existing(&required.commits)?.is_empty(),
            "the directory there holds another repository; choose a new one with --to"
        );
        required.ensure_contained_in(checkout, &self.git)
    }

    /// Packs the history, the work or both, without what is reached from the objects in `known`.
    pub fn pack<'a>(
        &self,
        wanted: impl Iterator<Item = &'a String>,
        known: &[String],
        file: File,
    ) -> Result<()> {
        let mut lines: String = wanted.map(|id| format!("{id}\n")).collect();
        let known = self.git.existing(known)?;
        lines.extend(known.iter().map(|id| format!("^{id}\n")));
        // git looks at the files of a known commit only if a wanted one is built on it.
        let heads = self.work.checkouts.iter().flat_map(|checkout| &checkout.head);
        let known_heads = heads.filter(|head| known.contains(head));
        lines.extend(known_heads.map(|head| format!("^{head}^{{tree}}\n")));
        // Deltas that the repository has are used; the search for more takes longer than it saves.
        let args =
            ["pack-objects", "-q", "--revs", "--delta-base-offset", "--window=0", "--stdout"];
        self.git.run_between(&args, as_file(lines.as_bytes())?, file.try_clone()?.into())?;
        Ok(files::check_size(&self.git.directory, file.metadata()?.len())?)
    }
}
