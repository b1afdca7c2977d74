//! Reads the processes, the panes and the agents' files. Nothing here changes anything.

pub mod capture;
pub mod discover;
mod endings;
mod launchers;
mod machine;
mod open_conversations;
mod outside;
mod recheck;
mod result;
mod screens;
pub mod tmux_servers;
mod versions;
mod watch_list;

pub use endings::{KeysRead, Sightings, least_to_tell};
pub use launchers::is_waiting_parent;
pub use machine::scan;
pub use open_conversations::{agent_homes, open_conversations};
pub use recheck::Changed;
pub use result::Scan;
pub use screens::Screens;
pub use versions::outdated;
pub use watch_list::{client_terminals, report_paths, watch_list};
