mod agents;
mod cli;
mod config;
mod context;
mod copies;
mod environment;
mod format;
mod host;
mod launch;
mod model;
mod notify;
mod ops;
mod scan;
mod store;
mod sync;
mod tmux;
mod ui;
mod watcher;
mod workspace;

fn main() -> std::process::ExitCode {
    // This runs in every pane that okaeri opens, and has no use for the rest.
    if let [verb, pipe] = &std::env::args_os().skip(1).collect::<Vec<_>>()[..]
        && verb == "exec"
    {
        workspace::exec_pipe::receive(pipe.as_ref());
    }
    cli::main()
}
