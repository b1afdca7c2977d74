//! What a user can do, as functions that print no results. Every front end calls these.

pub mod carry_on;
pub mod check;
pub mod dead_panes;
pub mod dismiss;
pub mod forget;
pub mod peek;
pub mod pending;
pub mod rename;
pub mod reply;
pub mod repositories;
pub mod requests;
pub mod rescue;
pub mod restore;
pub mod search;
pub mod send;
pub mod start;
pub mod transfer;
pub mod trust;
