//! Records, their life cycle and the restore plan. Nothing here does I/O.

mod event;
mod ledger;
pub mod life_cycle;
mod observation;
mod outcome;
mod path_map;
pub mod plan;
mod record;
#[cfg(test)]
pub mod samples;
mod text;
mod workspace;

pub use event::Event;
pub use ledger::Ledger;
pub use observation::{
    Activity, Clock, Death, Ending, Identity, Observation, Report, Seat, Sighting, Trace,
};
pub use outcome::{Outcome, Verdict};
pub use path_map::PathMap;
pub use record::{
    Cause, Conversation, Doubt, Environment, Launch, Place, ProcessId, Record, Run, Sandbox, State,
};
pub use text::Text;
pub use workspace::{Content, Tile, Window, Workspace};
