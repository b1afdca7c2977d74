//! What `okaeri top` and `okaeri web` share: the live list of sessions, and the actions on them.
//! The rules are in `ops`; this only chooses words and buttons.

pub mod action;
pub mod entry;
pub mod feed;
pub mod last_boot;
pub mod markdown;
pub mod question;
pub mod reboot;
pub mod repositories;
mod streams;
