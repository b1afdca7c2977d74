//! Moves sessions between machines.

mod export;
mod import;
mod result;

pub use export::export;
pub use import::import;
pub use result::Transfer;
