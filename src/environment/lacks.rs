//! Says how a launch's variables differ from what the session had, and where each comes from.

use std::collections::BTreeMap;

use super::classes::Classes;
use crate::model::{Difference, Launch, ProblemKind, Session, Source, shell};

/// Why a variable is not as it was, or not as the shell has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lack {
    NotStored,
    NotInShell,
    NotInDirectory,
    NotImported,
    OtherAddress,
    DirectoryGone,
    /// It has followed the shell, and chooses the agent's account, address or model.
    Changed,
    /// Following the shell would have sent a key to another address, or replaced a login.
    NotFollowed,
}

impl Lack {
    /// Whether the session goes without the variable, and may get it back at a later launch.
    pub fn may_come_back(self) -> bool {
        !matches!(self, Self::Changed | Self::NotFollowed)
    }
}

pub fn describe(
    lacking: &BTreeMap<String, Lack>,
    classes: &Classes,
    session: &Session,
) -> Vec<Difference> {
    let mut groups: BTreeMap<(bool, Lack), Vec<&str>> = BTreeMap::new();
    for (name, &lack) in lacking {
        let is_needed = lack.may_come_back() && (classes.is_key(name) || classes.is_address(name));
        groups.entry((!is_needed, lack)).or_default().push(name);
    }
    let of_group =
        |((is_harmless, lack), names): (_, Vec<_>)| difference(lack, &names, is_harmless, session);
    groups.into_iter().map(of_group).collect()
}

/// What is lacking, and what to do about it. `is_started` says whether it runs all the same.
fn difference(lack: Lack, names: &[&str], is_started: bool, session: &Session) -> Difference {
    let (list, label) = (names.join(", "), session.label());
    let again = shell::okaeri(if is_started { "restart" } else { "restore" }, &label, &[]);
    let with_values = names.iter().map(|name| format!("{name}=… ")).collect::<String>() + &again;
    let had = |why| format!("it had {list}, {why}");
    let what = match lack {
        Lack::NotStored => had("which your shell does not set to that value"),
        Lack::NotInShell => had("which the login shell does not set"),
        Lack::NotInDirectory => had("which your shell no longer sets in its directory"),
        Lack::NotImported => had("which was set by hand on the other machine"),
        Lack::OtherAddress => {
            had("and the one that your shell has now may be meant for another address")
        }
        Lack::DirectoryGone => had("whose directory is gone"),
        Lack::Changed => format!(
            "it has followed your shell to another {list}, and so to another account, address or model"
        ),
        Lack::NotFollowed => format!(
            "your shell has another {list} now, which it was not given: its key or login stays with the address that it was used with"
        ),
    };
    let fix = match lack {
        Lack::NotStored if session.is_live() => format!(
            "export that value in your profile or the project's .envrc, or have okaeri store it: put environment.keep = {names:?} in its config"
        ),
        Lack::NotStored => format!("give the same value again: {with_values}"),
        Lack::NotInShell => format!("export {list} in your shell's profile"),
        Lack::NotInDirectory => format!("direnv allow {} && {again}", shell::line([&session.cwd])),
        Lack::NotImported => format!("give it here: {with_values}"),
        Lack::OtherAddress | Lack::NotFollowed => {
            shell::okaeri("restart", &label, &["--fresh-env"])
        }
        Lack::DirectoryGone => format!("make that again, then: {again}"),
        Lack::Changed => "none is needed, if you meant that".into(),
    };
    match is_started {
        true => Difference::named(what, fix),
        false => Difference::stopping(ProblemKind::Credential, what, fix),
    }
}

/// Each variable of a launch, with where it will come from. `is_kept` tells of a hash whether the
/// private file has its value.
pub fn origins(launch: &Launch, is_kept: impl Fn(&str) -> bool) -> BTreeMap<&str, &'static str> {
    let variables = &launch.variables;
    let by_hand = launch.env.keys().map(|name| (name, "stored"));
    let of_hash = |hash| if is_kept(hash) { "private file" } else { "not stored" };
    let hashed = variables.hashes.iter().map(|(name, hash)| (name, of_hash(hash)));
    let followed = variables.sources.iter().map(|(name, source)| {
        let word = match source {
            Source::Shell | Source::Login => "shell",
            Source::Directory => "project",
            Source::Unset => "unset",
            Source::NotImported => "not stored",
        };
        (name, word)
    });
    by_hand.chain(hashed).chain(followed).map(|(name, word)| (name.as_str(), word)).collect()
}
