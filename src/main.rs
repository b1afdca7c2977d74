mod agents;
mod background_task;
mod backup;
mod child;
mod cli;
mod config;
mod context;
mod dashboard;
mod environment;
mod examine;
mod exec_pipe;
mod format;
mod host;
mod launch;
mod model;
mod notify;
mod ops;
mod scan;
mod snapshot;
mod store;
mod tmux;
mod tui;
mod view;
mod wait;
mod watcher;
mod web;
mod workspace;

fn main() -> std::process::ExitCode {
    // This runs in every pane that okaeri opens, and has no use for the rest.
    if let [verb, pipe] = &std::env::args_os().skip(1).collect::<Vec<_>>()[..]
        && verb == "exec"
    {
        exec_pipe::receive(pipe.as_ref());
    }
    cli::main()
}
