//! What okaeri is tested and measured with.
