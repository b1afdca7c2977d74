//! `okaeri web`: one page for a phone, and the HTTP server behind it.

mod assets;
pub mod devices;
mod guards;
mod limits;
mod overview;
mod refusal;
mod routes;
pub mod server;
mod site;
mod tasks;
