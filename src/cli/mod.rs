//! The command line: a file for each command, with its arguments and what it prints.

#[macro_use]
mod output;

mod adopt;
mod agents;
mod args;
mod attach;
mod carry_on;
mod check;
mod check_report;
mod completions;
mod dismiss;
mod ending;
mod exit_code;
mod export;
mod forget;
mod history;
mod import;
mod install;
mod log;
mod logger;
mod manual;
mod names;
mod notify;
mod park;
mod peek;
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

pub use args::main;
