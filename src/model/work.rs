//! The state of a git repository, as an archive has it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::os_text::OsText;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Work {
    /// The main one first, and then its linked worktrees.
    pub checkouts: Vec<Checkout>,
    /// The id of each branch, tag and remote branch.
    pub refs: BTreeMap<String, String>,
    /// The keys of its config that say where its remotes are, and which branch follows which.
    pub config: Vec<(String, String)>,
    /// Small files of the git directory, by name, that a new repository needs.
    pub files: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checkout {
    pub path: OsText,
    /// As a full ref. Nothing if HEAD is detached.
    pub branch: Option<String>,
    /// Nothing before the first commit.
    pub head: Option<String>,
    /// The index, as a tree.
    pub index: String,
    /// All the files that are not ignored, as a tree.
    pub files: String,
    /// The files of `git add -N`, which no tree can show.
    pub to_be_added: Vec<OsText>,
    /// The ignored files that the config asks for: their tree, and the id of each.
    pub included: Option<(String, Vec<(OsText, String)>)>,
    /// The ignored files, which have not been deleted though no tree has them. A directory ends in a slash.
    pub ignored: Vec<OsText>,
    /// The changed, new and included files that only their owner may read. git does not record that.
    pub private: Vec<OsText>,
    /// A merge or the like, in words.
    pub under_way: Option<String>,
}

impl Work {
    /// Every object that the rest is reached from.
    pub fn tips(&self) -> impl Iterator<Item = &String> {
        self.refs.values().chain(self.checkouts.iter().flat_map(|checkout| &checkout.head))
    }

    pub fn trees(&self) -> impl Iterator<Item = &String> {
        self.checkouts.iter().flat_map(|checkout| {
            let included = checkout.included.as_ref().map(|(tree, _)| tree);
            [&checkout.index, &checkout.files].into_iter().chain(included)
        })
    }

    /// The innermost checkout that holds a directory.
    pub fn checkout_of(&self, directory: &OsText) -> Option<&Checkout> {
        let holds_it = |checkout: &&Checkout| directory.path().starts_with(checkout.path.path());
        self.checkouts.iter().filter(holds_it).max_by_key(|checkout| checkout.path.len())
    }
}
