//! The Linux side of `host`.

pub mod events;
mod inotify;
pub mod machine;
pub mod processes;
