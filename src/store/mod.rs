//! What okaeri keeps on disk. Every command works from these files alone.

pub mod archive;
mod backups;
mod claims;
mod closed;
mod directory;
mod event_log;
mod exits;
pub mod files;
mod generations;
pub mod harmless;
pub mod masking;
mod migration;
pub mod outbox;
mod records;
mod records_file;
mod secrets;
mod turns;
pub mod vault;
pub mod web_address;

pub use backups::Backups;
pub use claims::Claims;
pub use directory::Store;
pub use exits::write_exit_status;
pub use records::Edit;
pub use secrets::{Hasher, KeptValues, is_word_key};
pub use turns::RecordsVersion;
