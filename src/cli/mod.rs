//! The command line: a file for each command, with its arguments and what it prints.

#[macro_use]
mod output;

mod adopt;
mod agents;
mod args;
mod attach;
mod backup;
mod carry_on;
mod check;
mod completions;
mod dismiss;
mod dispatch;
mod ending;
mod exit_code;
mod export;
mod forget;
mod forward;
mod history;
mod import;
mod install;
mod log;
mod logger;
mod manual;
mod moving;
mod names;
mod notify;
mod park;
mod peek;
mod recover;
mod remote;
mod rename;
mod rescue;
mod restart;
mod restore;
mod results;
mod search;
mod send;
mod session_list;
mod show;
mod snapshot;
mod start;
mod status;
mod status_table;
mod stop;
mod table;
mod task;
mod top;
mod trust;
mod values;
mod web;

pub use dispatch::main;
