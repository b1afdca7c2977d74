//! `okaeri web`: one page for a phone, and the HTTP server behind it.

mod assets;
mod connections;
pub mod devices;
mod guards;
mod limits;
mod overview;
mod pairing;
mod refresh;
mod refusal;
mod routes;
pub mod server;
mod site;
mod tasks;
