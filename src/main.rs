#[macro_use]
mod report;

mod agents;
mod child;
mod cli;
mod commands;
mod config;
mod host;
mod keeper;
mod model;
mod store;
mod tmux;
mod wait;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use commands::Exit;

fn main() -> ExitCode {
    // This runs in every pane that okaeri opens, and has no use for the rest.
    if let [verb, pipe] = &std::env::args_os().skip(1).collect::<Vec<_>>()[..]
        && verb == "exec"
    {
        keeper::handoff::receive(pipe.as_ref());
    }
    clap_complete::CompleteEnv::with_factory(cli::Cli::command)
        .var(commands::completions::VARIABLE)
        .complete();
    report::messages::install();
    match cli::Cli::parse().run() {
        Ok(Exit::Well) => ExitCode::SUCCESS,
        Ok(Exit::Attention) => ExitCode::from(1),
        Err(error) => {
            log::error!("{error:#}");
            ExitCode::from(2)
        }
    }
}
