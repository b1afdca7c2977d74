//! What a session may do unasked: as flags give it, as the screen shows it, and as a mode.

use std::fmt;

use crate::agents::command_line::{Argument, last};
use crate::model::Environment;

pub const ALLOW_ALL_VARIABLE: &str = "COPILOT_ALLOW_ALL";
const ASSISTED_VARIABLE: &str = "COPILOT_ASSISTED_APPROVAL";
const ALLOW: &[&str] =
    &["--allow-all", "--yolo", "--allow-all-tools", "--allow-all-paths", "--allow-all-urls"];
const EXECUTION: &[&str] = &["--mode", "--autopilot", "--plan"];

/// Narrowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Execution {
    Plan,
    Interactive,
    Autopilot,
}

/// Narrowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Approval {
    Manual,
    /// A model decides what to ask about.
    Assisted,
    /// All tools, all paths or all addresses, by a flag or the variable. The footer says "Manual".
    AllowSome,
    AllowAll,
}

const EXECUTIONS: [(Execution, &str); 3] = [
    (Execution::Plan, "plan"),
    (Execution::Interactive, "interactive"),
    (Execution::Autopilot, "autopilot"),
];
const APPROVALS: [(Approval, &str); 4] = [
    (Approval::Manual, "manual"),
    (Approval::Assisted, "assisted"),
    (Approval::AllowSome, "allow-some"),
    (Approval::AllowAll, "allow-all"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mode {
    pub execution: Execution,
    pub approval: Approval,
}

impl Execution {
    pub fn named(name: &str) -> Option<Self> {
        EXECUTIONS.iter().find(|(_, known)| known.eq_ignore_ascii_case(name)).map(|row| row.0)
    }

    /// Makes a command line start in this mode. Autopilot is left to the flags that were given,
    /// and to a resume, which restores it.
    pub fn impose(self, arguments: &mut Vec<Argument>) {
        if self != Self::Autopilot {
            arguments.retain(|argument| !argument.is(EXECUTION));
            arguments.push(Argument::attached("--mode", EXECUTIONS[self as usize].1));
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
        let (approval, _) = APPROVALS.into_iter().find(|(_, name)| *name == approval)?;
        Some(Self { execution: Execution::named(execution)?, approval })
    }

    pub fn is_wider_than(self, other: Self) -> bool {
        self.execution > other.execution || self.approval > other.approval
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{}/{}",
            EXECUTIONS[self.execution as usize].1, APPROVALS[self.approval as usize].1
        )
    }
}

/// Whether a launch lets anything through unasked.
pub fn allows_some(arguments: &[Argument], env: &Environment) -> bool {
    let value = env.get(ALLOW_ALL_VARIABLE).and_then(|value| value.to_str()).unwrap_or_default();
    let is_on =
        ["true", "1", "yes", "on", "y"].iter().any(|on| value.trim().eq_ignore_ascii_case(on));
    is_on || last(arguments, ALLOW).is_some()
}
