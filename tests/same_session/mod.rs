//! A session comes back the same, or okaeri says what differs.

mod flags;
mod launchers;
mod place;
mod process;
mod real_claude;
mod scenes;
mod server;
mod shells;
mod variables;
