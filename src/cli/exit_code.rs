//! The exit code of a command that could run. One that could not exits with 2.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExitCode {
    Success = 0,
    /// Some session needs attention.
    Attention = 1,
}

impl ExitCode {
    pub fn attention_if(needed: bool) -> Self {
        if needed { Self::Attention } else { Self::Success }
    }
}
