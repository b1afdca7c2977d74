//! What the watcher costs, its bounds, and what it does unasked.

mod automatic;
mod bounds;
mod cost;
mod web;
