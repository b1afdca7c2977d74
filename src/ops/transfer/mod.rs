//! Moves sessions between machines.

mod export;
mod import;
mod localise;
mod result;

pub use export::{Destination, export};
pub use import::import;
pub use result::Transfer;
