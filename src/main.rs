#![allow(dead_code, unused_imports)]
mod agents;
mod child;
mod host;
mod model;

fn main() {}
