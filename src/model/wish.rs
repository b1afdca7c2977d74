//! What a person, or the config, wants of a session. Nothing that merely happens changes it.

use serde::{Deserialize, Serialize};

use super::clock::Clock;
use super::ids::{ConversationId, ProcessId};
use super::os_text::OsText;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Want {
    #[default]
    Up,
    Parked,
    Closed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wish {
    pub want: Want,
    /// For people only.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub why: String,
    /// What has been asked for and is not done yet. With `Want::Up`, that is a new process.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Request>,
    /// Set while it is parked or closed because another machine may be running it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved: Option<Box<Move>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Move {
    /// The other side has this on record from the moment that it may start the session.
    pub id: String,
    /// The other side, as ssh knows it and as it knows itself.
    pub host: String,
    pub installation: String,
    /// The directory that was asked for.
    pub to: Option<OsText>,
    pub was_parked: bool,
    pub by: Option<ProcessId>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub when: When,
    pub asked: Clock,
    /// The command that carries it out. Once that has gone, the watcher does.
    pub by: Option<ProcessId>,
    /// The key of the losses that a person has agreed to, which `UnlessInUse` lets pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agreed: Option<String>,
    /// A person has asked for it, and is told then and there what ends with the agent.
    #[serde(default)]
    pub names_losses: bool,
    /// Start the session whatever would differ.
    #[serde(default)]
    pub anyway: bool,
    /// Start the session in this conversation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conversation: Option<ConversationId>,
    /// Start the session with these flags in the place of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flags: Option<Vec<OsText>>,
    /// Start the session with the variables of a new pane in the place of its own.
    #[serde(default)]
    pub fresh_env: bool,
    /// End an agent that runs outside tmux, and start the session inside.
    #[serde(default)]
    pub into_tmux: bool,
}

/// When a running agent may be ended for a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum When {
    #[default]
    Now,
    /// The request is refused if the agent is working.
    UnlessWorking,
    /// The request is refused if anything would end with the agent, even a draft or a schedule.
    UnlessInUse,
    AfterTurn,
    /// Once it has no turn, background job or draft.
    OnceIdle,
    /// The checks are over and the agent is being ended, so its exit means nothing more.
    Begun,
}

impl Wish {
    /// A wish that has come true already.
    pub fn new(want: Want, why: impl Into<String>) -> Self {
        Self { want, why: why.into(), request: None, moved: None }
    }

    pub fn requested(want: Want, why: impl Into<String>, request: Request) -> Self {
        Self { request: Some(request), ..Self::new(want, why) }
    }

    /// Whether it is being given other flags, which outrank what was chosen under the old ones.
    pub fn has_new_flags(&self) -> bool {
        self.request.as_ref().is_some_and(|request| request.flags.is_some())
    }

    /// The command that ends a running agent for this, and what the session is afterwards.
    pub fn verb(&self) -> (&'static str, &'static str) {
        match self.want {
            Want::Up if self.request.as_ref().is_some_and(|request| request.into_tmux) => {
                ("adopt", "moved into tmux")
            }
            Want::Up => ("restart", "restarted"),
            Want::Parked => ("park", "parked"),
            Want::Closed => ("stop", "stopped"),
        }
    }

    /// The command that is carrying it out.
    pub fn requester(&self) -> Option<&ProcessId> {
        let mover = || self.moved.as_ref()?.by.as_ref();
        self.request.as_ref().and_then(|request| request.by.as_ref()).or_else(mover)
    }

    pub fn has_begun(&self) -> bool {
        self.request.as_ref().is_some_and(|request| request.when == When::Begun)
    }
}

impl Request {
    pub fn changes_launch(&self) -> bool {
        self.flags.is_some() || self.fresh_env
    }
}
