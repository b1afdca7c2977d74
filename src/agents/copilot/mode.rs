//! What a session may do unasked: as flags give it, as the screen shows it, and as a mode.

use strum::{Display, EnumString};

use crate::agents::command_line::{Argument, last};
use crate::model::Environment;

pub const ALLOW_ALL_VARIABLE: &str = "COPILOT_ALLOW_ALL";
const ASSISTED_VARIABLE: &str = "COPILOT_ASSISTED_APPROVAL";
const ALLOW: &[&str] =
    &["--allow-all", "--yolo", "--allow-all-tools", "--allow-all-paths", "--allow-all-urls"];
const EXECUTION: &[&str] = &["--mode", "--autopilot", "--plan"];

/// Narrowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Execution {
    Plan,
    Interactive,
    Autopilot,
}

/// Narrowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Approval {
    Manual,
    /// A model decides what to ask about.
    Assisted,
    /// All tools, all paths or all addresses, by a flag or the variable. The footer says "Manual".
    AllowSome,
    AllowAll,
}

#[derive(Clone, Copy, Debug, PartialEq, derive_more::Display)]
#[display("{execution}/{approval}")]
pub struct Mode {
    pub execution: Execution,
    pub approval: Approval,
}

impl Execution {
    /// Makes a command line start in this mode. Autopilot is left to the flags that were given,
    /// and to a resume, which restores it.
    pub fn impose(self, arguments: &mut Vec<Argument>) {
        if self != Self::Autopilot {
            arguments.retain(|argument| !argument.is(EXECUTION));
            arguments.push(Argument::attached("--mode", &self.to_string()));
        }
    }
}

impl Approval {
    /// Takes the flags that allow more than this off a command line.
    pub fn limit(self, arguments: &mut Vec<Argument>) {
        arguments.retain(|argument| {
            !(self <= Self::Assisted && argument.is(ALLOW)
                || self == Self::Manual && argument.is(&["--assisted-approval"]))
        });
    }

    /// The variables that allow more than this.
    pub fn wider_variables(self) -> &'static [&'static str] {
        match self {
            Self::Manual => &[ALLOW_ALL_VARIABLE, ASSISTED_VARIABLE],
            Self::Assisted => &[ALLOW_ALL_VARIABLE],
            Self::AllowSome | Self::AllowAll => &[],
        }
    }
}

impl Mode {
    /// Reads a mode such as `plan/manual`.
    pub fn parse(mode: &str) -> Option<Self> {
        let (execution, approval) = mode.split_once('/')?;
        Some(Self { execution: execution.parse().ok()?, approval: approval.parse().ok()? })
    }

    pub fn is_wider_than(self, other: Self) -> bool {
        self.execution > other.execution || self.approval > other.approval
    }
}

/// Whether a launch lets anything through unasked.
pub fn allows_some(arguments: &[Argument], env: &Environment) -> bool {
    let value = env.get(ALLOW_ALL_VARIABLE).and_then(|value| value.to_str()).unwrap_or_default();
    let is_on =
        ["true", "1", "yes", "on", "y"].iter().any(|on| value.trim().eq_ignore_ascii_case(on));
    is_on || last(arguments, ALLOW).is_some()
}
