//! Records, their life cycle and the restore plan. Nothing here does I/O.

mod event;
mod ledger;
pub mod life_cycle;
mod observation;
mod os_text;
mod outcome;
mod path_map;
pub mod plan;
mod record;
#[cfg(test)]
pub mod samples;
mod workspace;

pub use event::Event;
pub use ledger::Records;
pub use observation::{
    Activity, Clock, Death, Ending, Identity, LiveAgent, Observation, PaneLocation, Report, Trace,
};
pub use os_text::OsText;
pub use outcome::{LaunchResult, Outcome};
pub use path_map::PathMap;
pub use record::{
    Cause, Conversation, Doubt, Environment, Launch, Place, ProcessId, Record, Run, Sandbox, State,
};
pub use workspace::{PaneContent, SavedPane, Window, Workspace};
