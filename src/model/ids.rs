//! A type for each kind of id, so that one cannot be passed for another.

use std::borrow::Borrow;
use std::ffi::OsStr;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

macro_rules! id_types {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(String);

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<OsStr> for $name {
            fn as_ref(&self) -> &OsStr {
                self.0.as_ref()
            }
        }

        impl From<&str> for $name {
            fn from(id: &str) -> Self {
                Self(id.into())
            }
        }

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id)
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

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(f)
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
