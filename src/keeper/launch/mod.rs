//! Launching one session. A [`recipe`] says what to run and a [`desk`] finds it a pane; the
//! [`handoff`] gets it there, and the [`job`] acts on the [`verdict`].

pub mod desk;
pub mod environment;
pub mod handoff;
pub mod job;
pub mod menu;
pub mod recipe;
pub mod verdict;
