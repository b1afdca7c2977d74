//! How sessions are shown: the view that every front end shares, and the two dashboards.

pub mod dashboard;
pub mod tui;
pub mod view;
pub mod web;
