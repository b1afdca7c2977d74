//! What follows from what is wanted of a session (`wish.rs`) and how its process ended (`ending.rs`).

mod idle;
mod next_step;
mod step;
pub mod windows;

pub use next_step::next_step;
pub use step::{Step, Task};
pub use windows::Policy;
