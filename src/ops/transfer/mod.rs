//! Takes sessions to other machines: by an archive, over ssh, or through a backup.

mod arriving;
pub mod backup;
mod export;
mod import;
mod localise;
pub mod moving;
pub mod recover;
mod result;
mod stage;

pub use export::{Destination, export};
pub use import::import;
pub use result::Transfer;
