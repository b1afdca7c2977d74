//! Copies conversations to the vault, keeps them from the agents' sweeps, and puts them back.

mod copying;
mod moving;
mod repair;
mod size;
mod stored;

pub use copying::{back_up, back_up_all, back_up_changed, copy_problem, paths_to_watch};
pub use moving::copy_all;
pub use repair::{Readable, history, history_of, readable, repair};
pub use size::{erase, expire, size_finding, total_size, vault_size};
pub use stored::Stored;
