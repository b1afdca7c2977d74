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
mod remote;
mod scan;
mod store;
mod sync;
mod tmux;
mod ui;
mod watcher;
mod workspace;

fn main() -> std::process::ExitCode {
    // These two run at every launch, and have no use for the rest.
    match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [verb, pipe] if verb == "exec" => workspace::exec_pipe::receive(pipe.as_ref()),
        [verb] if verb == host::login_shell::REPORT => {
            u8::from(host::login_shell::report().is_err()).into()
        }
        _ => cli::main(),
    }
}
