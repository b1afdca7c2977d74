//! Turns one checkout into trees, through a copy of its index.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::command::Git;
use crate::format::key;
use crate::model::{Checkout, OsText};
use crate::store::files;

const UNDER_WAY: [(&str, &str); 6] = [
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase"),
    ("MERGE_HEAD", "a merge"),
    ("CHERRY_PICK_HEAD", "a cherry-pick"),
    ("REVERT_HEAD", "a revert"),
    ("BISECT_LOG", "a bisection"),
];

pub struct Status {
    pub checkout: Checkout,
    pub git_directory: PathBuf,
    /// It has nothing that is not committed, or has never been checked out.
    pub is_clean: bool,
    /// The repositories inside it that are no submodules.
    pub nested: Vec<OsText>,
}

/// Reads the checkout that `git` is in. Afterwards the file `index` has all its files.
pub fn read(git: &Git, index: &Path) -> Result<Status> {
    let git_directory = git.path("--git-dir")?;
    files::remove(index)?;
    let real = files::if_found(fs::metadata(git_directory.join("index")))?;
    if let Some(real) = &real {
        fs::copy(git_directory.join("index"), index)?;
        // By the time of the index, git tells which files it has to read again.
        File::open(index)?.set_modified(real.modified()?)?;
    }
    let git = git.with("GIT_INDEX_FILE", index);
    let under_way = UNDER_WAY.iter().find(|(file, _)| git_directory.join(file).exists());
    let mut checkout = Checkout {
        path: OsText::new(&git.directory),
        under_way: under_way.map(|(_, what)| (*what).into()),
        ..Checkout::default()
    };
    let (mut changed, mut nested) = (Vec::new(), Vec::new());
    let (mut is_staged, mut has_conflict) = (false, false);
    let options = "status --porcelain=v2 -z --branch --no-ahead-behind --no-renames --untracked-files=all --ignored=matching --ignore-submodules=dirty";
    for entry in git.entries(&Vec::from_iter(options.split(' ')))? {
        let field = |number: usize| {
            let fields = entry.bytes().splitn(number + 1, |byte| *byte == b' ');
            OsText::from_bytes(fields.last().unwrap_or_default())
        };
        match entry.bytes() {
            header if header.starts_with(b"# branch.oid ") => {
                checkout.head = Some(field(2).to_string()).filter(|id| id != "(initial)")
            }
            b"# branch.head (detached)" => {}
            header if header.starts_with(b"# branch.head ") => {
                checkout.branch = Some(format!("refs/heads/{}", field(2)))
            }
            [b'1', _, staged, unstaged, _, kind, ..] => {
                is_staged |= *staged != b'.';
                checkout.to_be_added.extend((*unstaged == b'A').then(|| field(8)));
                changed.extend((*unstaged != b'.' && *kind == b'N').then(|| field(8)));
            }
            [b'u', ..] => {
                has_conflict = true;
                changed.push(field(10));
            }
            [b'?', .., b'/'] => nested.push(field(1)),
            [b'?', ..] => changed.push(field(1)),
            [b'!', ..] => checkout.ignored.push(field(1)),
            _ => {}
        }
    }
    let staged = (!has_conflict).then(|| git.text(&["write-tree"])).transpose()?;
    git.run_on(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], &changed)?;
    checkout.files = match &staged {
        Some(tree) if changed.is_empty() => tree.clone(),
        _ => git.text(&["write-tree"])?,
    };
    // No tree can hold a conflict, so the files stand in for the index.
    checkout.index = staged.unwrap_or(checkout.files.clone());
    checkout.under_way = checkout.under_way.or(has_conflict.then(|| "a conflict".into()));
    let is_clean = changed.is_empty() && (!is_staged || real.is_none());
    checkout.private = private(&git, &changed);
    Ok(Status { checkout, git_directory, is_clean, nested })
}

/// Those of these files that only their owner may read.
pub fn private(git: &Git, files: &[OsText]) -> Vec<OsText> {
    let is_private = |file: &&OsText| {
        let metadata = git.directory.join(file.path()).symlink_metadata();
        metadata.is_ok_and(|file| file.is_file() && file.mode() & 0o077 == 0)
    };
    files.iter().filter(is_private).cloned().collect()
}

/// The files whose changes git is told not to look at. True stands for `skip-worktree`, as in a
/// sparse checkout, and false for `assume-unchanged` alone.
pub fn unwatched(git: &Git) -> Result<Vec<(OsText, bool)>> {
    let describe = |entry: OsText| {
        let (tag, file) = (entry.bytes()[0], OsText::from_bytes(&entry.bytes()[2..]));
        let is_skipped = tag.eq_ignore_ascii_case(&b'S');
        (is_skipped || tag.is_ascii_lowercase()).then_some((file, is_skipped))
    };
    Ok(git.entries(&["ls-files", "-vz"])?.into_iter().filter_map(describe).collect())
}

/// Makes a tree of these files, and returns it with the mode and the id of each.
pub fn tree_of(
    git: &Git,
    paths: &[OsText],
    index: &Path,
) -> Result<(String, Vec<(OsText, String)>)> {
    files::remove(index)?;
    let git = git.with("GIT_INDEX_FILE", index);
    git.run_on(&["update-index", "--add", "-z", "--stdin"], paths)?;
    let split = |entry: OsText| {
        let (id, path) =
            entry.bytes().split_at(entry.bytes().iter().position(|byte| *byte == b'\t')?);
        Some((OsText::from_bytes(&path[1..]), String::from_utf8_lossy(id).into()))
    };
    let tree = git.text(&["write-tree"])?;
    let entries = git.entries(&["ls-files", "--stage", "-z"])?;
    Ok((tree, entries.into_iter().filter_map(split).collect()))
}

/// Stands for all the work in a checkout.
pub fn fingerprint(Checkout { branch, head, index, files, .. }: &Checkout) -> String {
    key(&format!("{branch:?} {head:?} {index} {files}"))
}
