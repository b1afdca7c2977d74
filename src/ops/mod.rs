//! What a user can do, as functions that print no results. Every front end calls these.

pub mod after_turn;
pub mod check;
pub mod peek;
pub mod pending;
pub mod rename;
pub mod repositories;
pub mod rescue;
pub mod restart;
pub mod restore;
pub mod search;
pub mod send;
pub mod start;
pub mod stop;
pub mod transfer;
