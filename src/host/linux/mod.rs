//! The Linux side of `host`.

pub mod events;
pub mod machine;
pub mod processes;
