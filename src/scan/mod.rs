//! Reads the processes, the panes and the agents' files. Nothing here changes anything.

pub mod capture;
pub mod discover;
mod launchers;
mod machine;
mod open_conversations;
mod recheck;
mod result;
mod screens;
pub mod servers;
mod versions;
mod watch_list;

pub use machine::{WatcherInfo, needs_dead_pane, scan};
pub use open_conversations::{agent_homes, open_conversations};
pub use recheck::Changed;
pub use result::Scan;
pub use screens::Screens;
pub use versions::outdated;
pub use watch_list::{client_terminals, report_paths, watch_list};
