//! What a session may do unasked: the agent that is chosen, and `--auto`.

use crate::agents::command_line::Argument;

/// The built-in agent that may change nothing.
const PLAN: &str = "plan";
/// The built-in agent that may do all that the config allows, in OpenCode and in its forks.
const UNRESTRICTED: [&str; 2] = ["build", "code"];

#[derive(Clone, Debug, PartialEq, derive_more::Display)]
#[display("{agent}/{}", if *approves_unasked { "auto" } else { "manual" })]
pub struct Mode {
    pub agent: String,
    pub approves_unasked: bool,
}

impl Mode {
    /// The footer writes each word of an agent's name with a capital. `given` is the value of
    /// `--agent`, which is spelt as in the config.
    pub fn shown(agent: &str, approves_unasked: bool, given: Option<&str>) -> Self {
        let spelt = given.filter(|name| name.eq_ignore_ascii_case(agent));
        let agent = spelt.map_or_else(|| without_capitals(agent), str::to_owned);
        Self { agent, approves_unasked }
    }

    /// Reads a mode such as `plan/manual`.
    pub fn parse(mode: &str) -> Option<Self> {
        let (agent, approval) = mode.rsplit_once('/')?;
        Some(Self { agent: agent.into(), approves_unasked: approval == "auto" })
    }

    /// What an agent of the user's own may do is not known, so any other counts as wider.
    pub fn is_wider_than(&self, other: &Self) -> bool {
        let may_do_more = !self.agent.eq_ignore_ascii_case(&other.agent)
            && self.agent != PLAN
            && !UNRESTRICTED.contains(&&*other.agent);
        may_do_more || (self.approves_unasked && !other.approves_unasked)
    }

    /// Makes a command line start in this mode.
    pub fn impose(&self, arguments: &mut Vec<Argument>) {
        let is_on =
            |argument: &Argument| argument.is(&["--auto"]) && argument.value() != Some("false");
        if arguments.iter().any(is_on) != self.approves_unasked {
            arguments.retain(|argument| !argument.is(&["--auto", "--no-auto"]));
            arguments.extend(self.approves_unasked.then(|| Argument::new("--auto", Vec::new())));
        }
        arguments.retain(|argument| !argument.is(&["--agent"]));
        arguments.push(Argument::new("--agent", vec![self.agent.as_str().into()]));
    }
}

/// Whether an argument chooses the agent that may do most.
pub fn is_unrestricted(argument: &Argument) -> bool {
    argument.is(&["--agent"]) && argument.value().is_some_and(|agent| UNRESTRICTED.contains(&agent))
}

fn without_capitals(name: &str) -> String {
    let mut starts_word = true;
    let mut lowered = String::new();
    for c in name.chars() {
        lowered.push(if starts_word { c.to_ascii_lowercase() } else { c });
        starts_word = !c.is_ascii_alphanumeric() && c != '_';
    }
    lowered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_other_agent_is_wider_unless_it_plans_or_replaces_the_widest() {
        let is_wider =
            |now, was| Mode::parse(now).unwrap().is_wider_than(&Mode::parse(was).unwrap());
        assert!(is_wider("build/manual", "plan/manual"));
        assert!(is_wider("build/manual", "review/manual"));
        assert!(is_wider("plan/auto", "build/manual"));
        assert!(!is_wider("review/manual", "code/auto"));
        assert!(!is_wider("plan/manual", "review/manual"));
    }

    #[test]
    fn an_agent_is_named_as_in_the_config() {
        assert_eq!(Mode::shown("Code-ReviewBot", false, None).agent, "code-reviewBot");
        assert_eq!(Mode::shown("QA", true, Some("QA")).to_string(), "QA/auto");
    }
}
