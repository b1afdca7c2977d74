//! What okaeri is tested and measured with.

pub mod answers;
