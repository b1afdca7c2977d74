//! How sessions are shown: the view that every front end shares, and the two dashboards.

pub mod checked;
pub mod dashboard;
pub mod hosts;
pub mod tui;
pub mod view;
pub mod web;
