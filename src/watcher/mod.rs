//! The watcher: it keeps the records and the copies up to date, and starts the tasks that are due.

mod actions;
mod needs;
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
pub use run::run;
