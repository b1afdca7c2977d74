#![allow(dead_code, unused_imports)]
mod agents;
mod child;
mod config;
mod host;
mod keeper;
mod model;
mod store;
mod tmux;

fn main() {}
