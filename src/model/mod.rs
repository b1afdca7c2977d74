//! Sessions, their life cycle and the decision to launch one. Nothing here does I/O.

mod activity;
mod clock;
mod conversation;
mod difference;
mod ending;
mod event;
mod ids;
mod launch;
mod launch_result;
pub mod lifecycle;
pub mod names;
pub mod notice;
mod observation;
mod os_text;
mod outside;
mod path_map;
pub mod plan;
mod problem;
pub mod reconcile;
mod records;
mod run;
#[cfg(test)]
pub mod samples;
mod session;
pub mod shell;
mod wish;
mod work;
mod workspace;

pub use activity::{Activity, Draft};
pub use clock::Clock;
pub use conversation::{Conversation, ConversationState, Origin};
pub use difference::Difference;
pub use ending::{Ending, Evidence, Meaning, PaneFate, Trace, WaitStatus};
pub use event::{Event, EventKind};
pub use ids::{
    AgentId, BootId, ConversationId, MachineId, PaneId, ProcessId, SessionId, TmuxSessionId,
    WorkspaceId, is_valid_id,
};
pub use launch::{
    Choices, Environment, Identity, Launch, Launcher, Replay, Sandbox, Source, Stage, Variables,
};
pub use launch_result::{LaunchResult, Outcome};
pub use notice::Notice;
pub use observation::{
    DeadAgent, Details, ExitEvidence, IdleFacts, Input, Link, LiveAgent, Observation, PaneLocation,
    PendingWork, Report, UsageLimit,
};
pub use os_text::OsText;
pub use outside::{Outside, OutsidePolicy, Terminal};
pub use path_map::PathMap;
pub use problem::{Problem, ProblemKind};
pub use records::Records;
pub use run::{Arrival, DeadPane, Failure, Run, State};
pub use session::{Place, Session, Subname, TurnState};
pub use wish::{Move, Request, Want, When, Wish};
pub use work::{Checkout, Work};
pub use workspace::{LinkedWindow, PaneContent, SavedPane, TmuxOptions, Window, Workspace};
