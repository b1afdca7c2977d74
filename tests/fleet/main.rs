//! Running many sessions: knowing before a reboot, and the chores of every day.

mod check;
mod config;
mod from_inside;
mod parking;
mod real_claude;

mod rehearsal;
mod restart;
mod scenes;
mod terminal;
