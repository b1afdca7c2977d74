//! The machine: processes, kernel events, the login shell and the service manager.

pub mod child;
mod dependent;
mod environment;
mod events;
mod fifo;
pub mod login_shell;
mod machine;
#[cfg(any(test, target_os = "macos"))]
mod macos_arguments;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
mod os;
pub mod parallel;
mod process;
mod process_info;
mod process_tree;
mod program;
pub mod service;
pub mod terminal;
pub mod wait;
mod watch_list;

pub use dependent::{end_with_us, spawn_to_end_with_us};
pub use environment::{home, own_environment};
pub use events::Events;
pub use fifo::make_fifo;
pub use machine::{boot_id, clock, has_booted_since, hostname, machine_id, system_started_ms};
pub use os::events::tells_exit_status;
pub use os::machine::{available_memory, has_default_route};
pub use process_info::Process;
pub use process_tree::Processes;
pub use program::{chore, current_program, detach, find_program};
pub use watch_list::{Wakeup, WatchList};
