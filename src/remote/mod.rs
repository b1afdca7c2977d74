//! The programs through which sessions leave this machine: ssh, git and restic.

pub mod git;
mod restic;
pub mod ssh;
pub mod wire;

pub use restic::{Restic, Snapshot};
