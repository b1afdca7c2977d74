//! A type for each kind of id, so that one cannot be passed for another.

use std::borrow::Borrow;
use std::ffi::OsStr;

use derive_more::{AsRef, Deref, Display, From};
use serde::{Deserialize, Serialize};

macro_rules! id_types {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(AsRef, Deref, Display, From)]
        #[as_ref(OsStr)]
        #[deref(forward)]
        #[from(&str, String)]
        pub struct $name(String);

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl PartialEq<str> for $name {
            fn eq(&self, other: &str) -> bool {
                self.0 == other
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, other: &&str) -> bool {
                self.0 == *other
            }
        }
    )*};
}

id_types! {
    /// okaeri's id for a session.
    SessionId,
    /// okaeri's id for a tmux session, which lasts across boots and renames.
    WorkspaceId,
    /// An agent's id for a conversation.
    ConversationId,
    /// The name of a kind of agent, such as `claude`.
    AgentId,
    /// A machine, of which several may share one HOME.
    MachineId,
    /// One boot of a machine.
    BootId,
    /// tmux's id for a pane, such as `%7`. It means something on one server only.
    PaneId,
    /// tmux's id for a session, such as `$3`. It means something on one server only.
    TmuxSessionId,
}

/// One process, and never a later one with the same pid.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessId {
    pub boot: BootId,
    pub pid: u32,
    pub start: u64,
}

/// Whether an id is safe as a file name and as an argument: neither a path nor an option.
pub fn is_valid_id(id: &str) -> bool {
    let plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    (1..=128).contains(&id.len()) && !id.starts_with('-') && id.chars().all(plain)
}
