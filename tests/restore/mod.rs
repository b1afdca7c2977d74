//! Keeping sessions across a reboot, end to end: the real binary, real tmux and the stand-in agent.

mod awkward_text;
mod broken_tools;
mod environment;
mod install;
mod limits;
mod managing;
mod outcomes;
mod registry;
mod replay;
mod restoring;
mod sandboxed;
mod snapshot;
mod start;
mod state;
mod status;
mod watch;
