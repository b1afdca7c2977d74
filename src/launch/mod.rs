//! Launches sessions: what to run, in which pane, and whether it came up.

mod batch;
mod changes;
mod command;
pub mod dumps;
mod facts;
mod job;
mod launcher;
mod limiter;
pub mod menu;
mod missing_directory;
mod other_starts;
mod panes;
mod read_back;
pub mod readiness;
mod result_writer;
mod resume_line;
mod steps;
pub mod unfinished;

pub use batch::{launch_all, runs_elsewhere};
pub use changes::mode_for_unknown;
pub use command::ResolvedCommand;
pub use facts::{ensure_it_would_return, foresee, prepare};
pub use job::{LaunchOptions, new_conversation};
pub use limiter::max_parallel_starts;
pub use panes::PaneAllocator;
pub use result_writer::Progress;
pub use resume_line::{fork_line, resume_line};
