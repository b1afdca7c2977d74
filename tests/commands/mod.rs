//! The everyday commands: check, peek, send, search, park, restart, rescue and notifications.

mod alerts;
mod check;
mod check_mentions;
mod config;
mod from_inside;
mod in_use;
mod names;
mod notifications;
mod ntfy;
mod parking;
mod real_claude;
mod real_daily;
mod real_trust;
mod rehearsal;
mod rescue;
mod restart;
pub mod scenes;
mod search;
mod sending;
mod terminal;
