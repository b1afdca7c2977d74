//! The watcher: it keeps the records and the copies up to date, and starts the tasks that are due.

mod actions;
mod endings;
mod needs;
mod new_sessions;
mod pace;
mod panes;
mod paths;
mod run;
mod schedule;
#[cfg(test)]
mod schedule_tests;
mod tasks;
mod upgrade;
mod work;

pub use actions::act_if_still_due;
pub use new_sessions::examine;
pub use run::run;
