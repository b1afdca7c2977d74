//! Carries a repository's work to another machine, as a pack of objects and a list of ids.

mod command;
mod own_files;
mod placing;
mod reading;
mod status;

pub use placing::Placing;
pub use reading::{Reading, Requirements, top_of};
pub use status::fingerprint;
