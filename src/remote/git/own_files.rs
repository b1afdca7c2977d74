//! Protects the receiving side's files that `git status` does not show, which git would overwrite
//! or delete without a word. Each `git` here has a copy of the index, with all of the files in it.

use std::collections::HashSet;

use anyhow::{Result, ensure};

use super::command::Git;
use super::status::{self, Status};
use crate::format::{short_path, some_of};
use crate::model::{Checkout, OsText};

/// Fails if the arriving files would replace one that is ignored, or one with changes that git is
/// told not to look at.
pub fn ensure_none_is_hit(git: &Git, here: &Status, arriving: &Checkout) -> Result<()> {
    let exists = |file: &OsText| git.directory.join(file.path()).symlink_metadata().is_ok();
    let hits_ignored = |new: &OsText| {
        here.checkout.ignored.iter().chain(&here.nested).any(|own| {
            let is_in_directory = own.bytes().ends_with(b"/") && !exists(new);
            own.path().starts_with(new.path())
                || new.path().starts_with(own.path()) && !is_in_directory
        })
    };
    let mut hit = git.changed("A", &here.checkout.files, &arriving.files)?;
    hit.retain(hits_ignored);
    let watched = watch_replaced(git, &here.checkout, arriving)?;
    if !watched.is_empty() {
        let modified = git.entries(&["ls-files", "-mz"])?.into_iter();
        hit.extend(modified.filter(|file| watched.contains(file) && exists(file)));
    }
    let place = short_path(&git.directory);
    ensure!(hit.is_empty(), "{place} has its own {}, which would be overwritten", some_of(&hit));
    Ok(())
}

/// Writes the arriving files, and deletes those that the sender has deleted.
pub fn write_around(git: &Git, here: &Checkout, arriving: &Checkout) -> Result<()> {
    // A file that has become ignored is still on the sending side, but does not come along.
    let ignored = HashSet::<_>::from_iter(arriving.ignored.iter().map(OsText::path));
    let mut kept = git.changed("D", &here.files, &arriving.files)?;
    kept.retain(|file| file.path().ancestors().any(|above| ignored.contains(above)));
    watch_replaced(git, here, arriving)?;
    mark(git, "--force-remove", &kept)?;
    // git would undo the changes to a file that is `assume-unchanged`, but not with `skip-worktree`.
    let assumed = status::unwatched(git)?.into_iter().filter(|(_, is_skipped)| !is_skipped);
    let assumed = Vec::from_iter(assumed.map(|(file, _)| file));
    mark(git, "--skip-worktree", &assumed)?;
    git.text(&["read-tree", "--reset", "-u", &arriving.files])?;
    mark(git, "--no-skip-worktree", &assumed)
}

/// Makes git look at the files that are about to be replaced. Returns those that it did not look at.
fn watch_replaced(git: &Git, here: &Checkout, arriving: &Checkout) -> Result<HashSet<OsText>> {
    let mut files = Vec::from_iter(status::unwatched(git)?.into_iter().map(|(file, _)| file));
    if !files.is_empty() {
        let replaced = HashSet::<_>::from_iter(git.changed("DMT", &here.files, &arriving.files)?);
        files.retain(|file| replaced.contains(file));
    }
    mark(git, "--no-assume-unchanged", &files)?;
    mark(git, "--no-skip-worktree", &files)?;
    Ok(files.into_iter().collect())
}

fn mark(git: &Git, option: &str, files: &[OsText]) -> Result<()> {
    git.run_on(&["update-index", option, "-z", "--stdin"], files)
}
