//! What a session loses with its process is named, and `okaeri continue` takes it up.

mod continuing;
mod reading;
mod real_sending;
mod real_work;
