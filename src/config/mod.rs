//! `config.toml`.

mod keys;
mod reading;
mod values;

pub use keys::{Config, MenuChoice, Restore, Workspace};
pub use reading::path;
pub use values::{Host, Listen, TopicUrl, expand_home, parse_duration};
