//! Keeps the records in line with the machine.

pub mod claims;
pub mod examine;
pub mod expiry;
pub mod notices;
#[cfg(test)]
mod simulation;
pub mod snapshot;
