//! Puts arriving work in place, and never over work that is only here. It can be cut off at any
//! point, and begun again.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use regex::Regex;
use walkdir::WalkDir;

use super::command::{Git, is_id};
use super::own_files;
use super::reading::{self, CONFIG_KEYS, FILES, Requirements};
use super::status::{self, Status, fingerprint};
use crate::format::{key, short_path, some_of};
use crate::model::{Checkout, OsText, Records, Work};
use crate::store::archive::{Staging, stays_below};
use crate::store::{Store, files};

/// In the git directory while files are being replaced. It has their old tree and the new one.
const JOURNAL: &str = "okaeri-journal";
/// In the git directory while okaeri is at work, so that the locks which a kill leaves are known.
const BUSY: &str = "okaeri-busy";

pub struct Placing<'a> {
    /// With this machine's paths.
    work: &'a Work,
    /// The keys of what is known to be on the machine that the work comes from.
    known: &'a [String],
    records: &'a Records,
    scratch: Staging,
    /// The keys of what has been put in place.
    pub received: Vec<String>,
    pub notes: Vec<String>,
}

impl<'a> Placing<'a> {
    pub fn new(
        store: &Store,
        work: &'a Work,
        known: &'a [String],
        records: &'a Records,
    ) -> Result<Self> {
        let is_ref = |name: &String, kinds: &[&str]| {
            kinds.iter().any(|kind| name.starts_with(&format!("refs/{kind}/")))
                && !name.contains(|c: char| c <= ' ')
        };
        let is_valid = |checkout: &Checkout| {
            let path = checkout.path.path().strip_prefix("/");
            let included = checkout.included.iter().flat_map(|(_, files)| files);
            let mut files = included.map(|(file, _)| file).chain(&checkout.private);
            path.is_ok_and(stays_below)
                && checkout.branch.iter().all(|branch| is_ref(branch, &["heads"]))
                && files.all(|file| stays_below(file.path()))
        };
        let config_key = Regex::new(CONFIG_KEYS)?;
        ensure!(
            work.tips().chain(work.trees()).all(|id| is_id(id))
                && work.refs.keys().all(|name| is_ref(name, &["heads", "tags", "remotes"]))
                && work.config.iter().all(|(key, _)| config_key.is_match(key))
                && work.checkouts.iter().all(is_valid),
            "its description of a repository is damaged"
        );
        let scratch = store.staging()?;
        Ok(Self { work, known, records, scratch, received: Vec::new(), notes: Vec::new() })
    }

    /// The repository that is here already, found by the checkout that matters most or by the main one.
    fn repository(&self, first: &Checkout) -> Option<Git> {
        let paths = [first, &self.work.checkouts[0]].map(|checkout| checkout.path.path());
        paths.into_iter().find(|path| is_checkout(path)).map(Git::at)
    }

    /// Fails if this checkout could not be put in place, and changes nothing. `recent` has commits
    /// of the sender's.
    pub fn foresee(&self, checkout: &Checkout, recent: &[String]) -> Result<Requirements> {
        let (path, index) = (checkout.path.path(), self.scratch.directory.join("index"));
        let Some(real) = self.repository(checkout) else {
            ensure_vacant(path)?;
            ensure_vacant(self.work.checkouts[0].path.path())?;
            return Ok(Requirements::default());
        };
        let git = real.writing_to(&self.scratch.directory)?;
        let here = if is_checkout(path) {
            Some(status::read(&git, &index)?)
        } else {
            ensure_vacant(path).map(|()| None)?
        };
        let mut required = self.judge(&git, checkout, here.as_ref())?;
        required.commits = [real.existing(recent)?, required.commits].concat();
        if let Some(here) = here.map(|status| status.checkout).filter(|here| here.head.is_some()) {
            required.trees = vec![here.index, here.files];
        }
        Ok(required)
    }

    /// Fails if the checkout would replace something that is only here, as far as that can be told
    /// without its objects. The commits that it returns are those of the refs here.
    fn judge(&self, git: &Git, checkout: &Checkout, here: Option<&Status>) -> Result<Requirements> {
        let (path, refs) = (checkout.path.path(), reading::refs(git)?);
        let mut required = Requirements::default();
        required.commits.extend(refs.values().cloned());
        let (place, real) = (short_path(path), path.canonicalize().unwrap_or(path.into()));
        if let Some((_, arriving)) = checkout.included.as_ref().filter(|_| here.is_some()) {
            let mut present = Vec::from_iter(arriving.iter().map(|(file, _)| file.clone()));
            present.retain(|file| path.join(file.path()).symlink_metadata().is_ok());
            let index = self.scratch.directory.join("included");
            let (tree, present) = status::tree_of(git, &present, &index)?;
            let arriving = HashSet::<_>::from_iter(arriving);
            let is_own = |entry: &&(OsText, String)| {
                !arriving.contains(entry)
                    && path.join(entry.0.path()).metadata().is_ok_and(|file| file.len() > 0)
            };
            let own = Vec::from_iter(present.iter().filter(is_own).map(|(file, _)| file));
            ensure!(
                own.is_empty() || self.known.contains(&key(&tree)),
                "{place} has its own {}, which would be overwritten",
                some_of(&own)
            );
        }
        if let Some(status @ Status { checkout: here, .. }) = here {
            if fingerprint(here) == fingerprint(checkout) {
                return Ok(required);
            }
            if let Some(what) = &here.under_way {
                bail!("{place} is in the middle of {what}; finish that first");
            }
            let is_known = self.known.contains(&fingerprint(here));
            ensure!(
                status.is_clean || is_known || is_half_placed(git, status)?,
                "{place} has changes of its own, which would be overwritten; commit or stash them first"
            );
            let mut live = self.records.sessions.iter().filter(|session| session.is_live());
            ensure!(
                !live.any(|session| reading::top_of(session.cwd.path()) == Some(&real)),
                "another session is running in {place}, and its files would be changed; park it first"
            );
            let was_cut_off = status.git_directory.join(JOURNAL).exists();
            if here.branch.is_none() && !is_known && !was_cut_off {
                required.replaced.extend(here.head.clone());
            }
        }
        if let Some(branch) = &checkout.branch {
            let has_it = |(other, its): &(PathBuf, Option<String>)| {
                *other != real && its.as_ref() == Some(branch)
            };
            if let Some((other, _)) = reading::worktrees(git)?.into_iter().find(has_it) {
                let other = short_path(&other);
                bail!("{other} has the branch of {place} checked out; switch it to another");
            }
            let tip = refs.get(branch).filter(|tip| !self.known.contains(&ref_key(branch, tip)));
            required.replaced.extend(tip.cloned());
        }
        Ok(required)
    }

    /// Puts the work in place from these packs. It fails if `first` cannot be placed. For each other
    /// checkout that cannot, it returns the path and the reason.
    pub fn place(&mut self, first: &Checkout, packs: &[PathBuf]) -> Result<Vec<(OsText, String)>> {
        let mut git = match self.repository(first) {
            Some(git) => git,
            None => ensure_vacant(first.path.path()).and_then(|()| self.make_repository())?,
        };
        // The contents of private files are among the objects.
        if self.work.checkouts.iter().any(|checkout| !checkout.private.is_empty()) {
            git = git.configured("core.sharedRepository=0600");
        }
        let common = git.common_directory()?;
        remove_stale_locks(&common)?;
        files::replace(&common.join(BUSY), b"")?;
        let mut place_all = || {
            for pack in packs {
                let pack = File::open(pack)?;
                git.run_between(&["index-pack", "--stdin"], pack.into(), Stdio::null())?;
            }
            self.ensure_related(&git)?;
            self.place_checkout(&git, first)?;
            let others = self.work.checkouts.iter().filter(|other| other.path != first.path);
            let left = others.filter_map(|other| {
                Some((other.path.clone(), format!("{:#}", self.place_checkout(&git, other).err()?)))
            });
            let left = left.collect();
            self.place_refs(&git).map(|()| left)
        };
        let placed = place_all();
        fs::remove_file(common.join(BUSY))?;
        placed
    }

    /// Fails unless the arriving history joins the one here, if both have commits.
    fn ensure_related(&self, git: &Git) -> Result<()> {
        let (own, place) = (reading::refs(git)?, short_path(&git.directory));
        if own.is_empty() || self.work.tips().next().is_none() {
            return Ok(());
        }
        let range = self.work.tips().cloned().chain(own.values().map(|id| format!("^{id}")));
        let new = git.lines(&["rev-list", "--boundary", "--stdin"], range);
        let new = new.with_context(|| {
            format!("{place} lacks commits that the work is built on; run `git fetch` there")
        })?;
        let is_joined = new.iter().any(|line| line.starts_with('-'));
        let mut heads = self.work.checkouts.iter().flat_map(|checkout| &checkout.head);
        ensure!(
            new.is_empty() || is_joined || heads.any(|head| !new.contains(head)),
            "{place} holds another repository; choose another directory with --map or --to"
        );
        Ok(())
    }

    /// Makes it beside its place, so that none is ever half made.
    fn make_repository(&mut self) -> Result<Git> {
        let main = &self.work.checkouts[0];
        let (path, draft) = (main.path.path(), files::temporary_name(main.path.path()));
        ensure_vacant(path)?;
        files::remove(&draft)?;
        fs::create_dir_all(&draft).with_context(|| format!("cannot make {}", path.display()))?;
        let hash = if main.files.len() == 64 { "sha256" } else { "sha1" };
        Git::at(&draft).text(&["init", "--quiet", &format!("--object-format={hash}")])?;
        // git's default branch may be that of a linked worktree, and would count as checked out here.
        let branch = main.branch.as_deref().unwrap_or("refs/heads/okaeri-unborn");
        Git::at(&draft).text(&["symbolic-ref", "HEAD", branch])?;
        fs::create_dir_all(draft.join(".git/info"))?;
        for (name, text) in
            self.work.files.iter().filter(|(name, _)| FILES.contains(&name.as_str()))
        {
            fs::write(draft.join(".git").join(name), text)?;
        }
        fs::create_dir_all(path)?;
        fs::rename(draft.join(".git"), path.join(".git"))?;
        fs::remove_dir(draft)?;
        self.notes.push(format!("made the repository {}", short_path(path)));
        Ok(Git::at(path))
    }

    fn place_checkout(&mut self, repository: &Git, checkout: &Checkout) -> Result<()> {
        let (path, git) = (checkout.path.path(), repository.within(checkout.path.path()));
        if !is_checkout(path) {
            ensure_vacant(path)?;
            self.judge(repository, checkout, None)?.ensure_contained_in(checkout, repository)?;
            files::remove(&path.join(".git"))?;
            let head = checkout.head.as_deref().context("it has no commit yet")?;
            let add = "worktree add --quiet --force --force --no-checkout --detach".split(' ');
            let args = add.map(OsStr::new).chain([path.as_os_str(), head.as_ref()]);
            repository.run(&Vec::from_iter(args), b"")?;
        }
        ensure!(
            git.directory == repository.directory
                || git.common_directory()? == repository.common_directory()?,
            "{} is another repository",
            short_path(path)
        );
        let index = self.scratch.directory.join("index");
        let here = status::read(&git, &index)?;
        self.judge(&git, checkout, Some(&here))?.ensure_contained_in(checkout, &git)?;
        // A sparse checkout would drop the changes to the files that it leaves out.
        let indexed = git.with("GIT_INDEX_FILE", &index).configured("core.sparseCheckout=false");
        let journal = here.git_directory.join(JOURNAL);
        if fingerprint(&here.checkout) != fingerprint(checkout) {
            if !fs::read_to_string(&journal).is_ok_and(|trees| trees.ends_with(&checkout.files)) {
                own_files::ensure_none_is_hit(&indexed, &here, checkout)?;
            }
            let trees = format!("{} {}", here.checkout.files, checkout.files);
            files::replace(&journal, trees.as_bytes())?;
            own_files::write_around(&indexed, &here.checkout, checkout)?;
            indexed.text(&["read-tree", "--reset", &checkout.index])?;
            let add = "--literal-pathspecs add -Nf --pathspec-from-file=- --pathspec-file-nul";
            indexed.run_on(&Vec::from_iter(add.split(' ')), &checkout.to_be_added)?;
            files::replace_with(&here.git_directory.join("index"), |file| {
                std::io::copy(&mut File::open(&index)?, file).map(drop)
            })?;
            if let Some(head) = &checkout.head {
                // `git status` takes from this entry of the log what a detached HEAD is at.
                let from = here.checkout.head.as_ref().unwrap_or(head);
                let (name, message) = match &checkout.branch {
                    Some(branch) => (branch.as_str(), "okaeri".into()),
                    None => ("HEAD", format!("checkout: moving from {from} to {head}")),
                };
                git.text(&["update-ref", "--no-deref", "-m", &message, name, head])?;
            }
            if let Some(branch) = &checkout.branch {
                git.text(&["symbolic-ref", "HEAD", branch])?;
            }
        }
        if let Some((tree, _)) = &checkout.included {
            indexed.text(&["read-tree", tree])?;
            indexed.text(&["checkout-index", "--all", "--force"])?;
            self.received.push(key(tree));
        }
        for file in checkout.private.iter().map(|file| path.join(file.path())) {
            if let Some(metadata) = file.symlink_metadata().ok().filter(fs::Metadata::is_file) {
                fs::set_permissions(file, Permissions::from_mode(metadata.mode() & 0o700))?;
            }
        }
        files::sync_file_system(path)?;
        files::remove(&journal)?;
        self.received.push(fingerprint(checkout));
        Ok(())
    }

    /// Adds the branches, tags and remotes that are missing here, and moves a branch only forward.
    fn place_refs(&mut self, git: &Git) -> Result<()> {
        let (here, checked_out) = (reading::refs(git)?, reading::worktrees(git)?);
        let (mut updates, mut kept) = (String::new(), Vec::new());
        let own = reading::config(git);
        // A remote of the same name may be another one here.
        let is_of_other_remote = |name: &str| {
            let remote = name.strip_prefix("refs/remotes/").and_then(|rest| rest.split('/').next());
            let key = remote.map(|remote| format!("remote.{remote}.url"));
            own.iter().any(|url| Some(&url.0) == key.as_ref() && !self.work.config.contains(url))
        };
        for (name, id) in self.work.refs.iter().filter(|(name, _)| !is_of_other_remote(name)) {
            let is_checked_out =
                checked_out.iter().any(|(_, branch)| branch.as_ref() == Some(name));
            let may_replace =
                |own: &String| self.known.contains(&ref_key(name, own)) || git.contains(id, own);
            let branch = name.strip_prefix("refs/heads/");
            match here.get(name) {
                Some(own) if own == id => {}
                own if is_checked_out || own.is_some_and(|own| !may_replace(own)) => {
                    kept.extend(branch.filter(|_| own.is_none_or(|own| !git.contains(own, id))));
                    continue;
                }
                _ => updates += &format!("update {name} {id}\n"),
            }
            self.received.extend(branch.map(|_| ref_key(name, id)));
        }
        git.run(&["update-ref", "-m", "okaeri", "--stdin"], updates.as_bytes())?;
        if !kept.is_empty() {
            let what = "these branches differ on the receiving side, and stay as they are";
            self.notes.push(format!("{what}: {}", some_of(&kept)));
        }
        let is_new = |key: &String| own.iter().all(|(other, _)| other != key);
        for (key, value) in self.work.config.iter().filter(|(key, _)| is_new(key)) {
            git.text(&["config", "--local", "--add", key, value])?;
        }
        Ok(())
    }
}

fn ref_key(name: &str, id: &str) -> String {
    key(&format!("{name} {id}"))
}

/// A `git worktree add` that was cut off leaves a `.git` that leads nowhere.
fn is_checkout(path: &Path) -> bool {
    let marker = path.join(".git");
    marker.is_dir()
        || marker.is_file()
            && Git::at(path).text(&["rev-parse", "--verify", "HEAD^{commit}"]).is_ok()
}

fn ensure_vacant(path: &Path) -> Result<()> {
    let place =
        || format!("{} is in the way, and is no checkout of that repository", short_path(path));
    let entries = files::if_found(fs::read_dir(path)).with_context(place)?;
    let is_marker = |entry: fs::DirEntry| entry.file_name() == ".git" && entry.path().is_file();
    ensure!(entries.into_iter().flatten().all(|entry| entry.is_ok_and(is_marker)), place());
    Ok(())
}

/// Whether each file is as it was before a placing that was cut off, or as that would have left it.
fn is_half_placed(git: &Git, here: &Status) -> Result<bool> {
    let journal = fs::read_to_string(here.git_directory.join(JOURNAL)).unwrap_or_default();
    let Some((before, after)) = journal.split_once(' ') else { return Ok(false) };
    let not_as_before =
        HashSet::<_>::from_iter(git.changed("AMT", before, &here.checkout.files)?);
    let is_being_written = |file: &OsText| {
        let whole = git.run(&["cat-file", "blob", &format!("{after}:{file}")], b"");
        whole.is_ok_and(|whole| {
            fs::read(git.directory.join(file.path())).is_ok_and(|start| whole.starts_with(&start))
        })
    };
    let not_as_after = git.changed("AMT", after, &here.checkout.files)?;
    Ok(not_as_after.iter().filter(|file| not_as_before.contains(file)).all(is_being_written))
}

/// Removes the locks that git had taken for an okaeri that was killed.
fn remove_stale_locks(common: &Path) -> Result<()> {
    let Some(began) = files::if_found(common.join(BUSY).metadata())? else { return Ok(()) };
    let entries = WalkDir::new(common).into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != "objects").flatten() {
        let is_since =
            || entry.metadata().is_ok_and(|file| file.modified().ok() >= began.modified().ok());
        let is_lock = entry.path().extension() == Some("lock".as_ref());
        // okaeri gives git no chance to lock the real index.
        if is_lock && entry.file_name() != "index.lock" && is_since() {
            files::remove(entry.path())?;
        }
    }
    Ok(())
}
