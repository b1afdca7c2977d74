//! Sessions, their life cycle and the decision to launch one. Nothing here does I/O.

mod conversation;
mod difference;
mod event;
mod ids;
mod launch;
mod launch_result;
pub mod names;
mod observation;
mod os_text;
mod path_map;
pub mod plan;
mod problem;
pub mod reconcile;
mod records;
#[cfg(test)]
pub mod samples;
mod session;
pub mod shell;
mod status;
mod workspace;

pub use conversation::{Conversation, ConversationState, Doubt, Origin};
pub use difference::Difference;
pub use event::{Event, EventKind};
pub use ids::{
    AgentId, BootId, ConversationId, MachineId, PaneId, ProcessId, SessionId, TmuxSessionId,
    WorkspaceId, is_valid_id,
};
pub use launch::{
    Environment, Identity, Launch, Launcher, Replay, Sandbox, Source, Stage, Variables,
};
pub use launch_result::{LaunchResult, Outcome};
pub use observation::{
    Activity, Clock, DeadAgent, Details, ExitEvidence, ExitKind, Input, Link, LiveAgent,
    Observation, PaneLocation, PendingWork, Report, UsageLimit,
};
pub use os_text::OsText;
pub use path_map::PathMap;
pub use problem::{Problem, ProblemKind};
pub use records::Records;
pub use session::{Place, Session, Subname, TurnState};
pub use status::{Run, State, Status, Transition, WaitCause};
pub use workspace::{LinkedWindow, PaneContent, SavedPane, TmuxOptions, Window, Workspace};
