//! What okaeri keeps on disk. Every command works from these files alone.

pub mod archive;
mod claims;
mod directory;
mod event_log;
pub mod files;
mod format1;
mod generations;
pub mod outbox;
mod records;
mod records_file;
mod secrets;
mod turns;
pub mod vault;

pub use claims::Claims;
pub use directory::Store;
pub use records::Edit;
pub use secrets::{Hasher, KeptValues};
pub use turns::RecordsVersion;
