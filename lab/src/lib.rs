//! What okaeri is tested and measured with. A test starts from a [`Sandbox`].

pub mod answers;
pub mod browser;
pub mod described_agents;
pub mod git;
pub mod mock_api;
pub mod mock_server;
pub mod other_agents;
pub mod process;
pub mod programs;
pub mod proxy;
pub mod sandbox;
pub mod scenes;
pub mod showcase;
pub mod ssh;
pub mod wait;
pub mod web;

pub use sandbox::{Agent, Job, Launch, Output, Pane, Sandbox, Signal, Tmux, is_alive};
pub use serde_json::{Value, json};
pub use wait::{wait_for, wait_until};
