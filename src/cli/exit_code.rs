//! The exit code of a command.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExitCode {
    Success = 0,
    /// Some session needs attention.
    Attention = 1,
    CouldNotRun = 2,
}

impl ExitCode {
    pub fn attention_if(needed: bool) -> Self {
        if needed { Self::Attention } else { Self::Success }
    }
}
