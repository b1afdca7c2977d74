//! The everyday commands: check, park, restart and notifications.

mod check;
mod config;
mod from_inside;
mod notifications;
mod ntfy;
mod parking;
mod real_claude;
mod rehearsal;
mod restart;
mod scenes;
mod terminal;
