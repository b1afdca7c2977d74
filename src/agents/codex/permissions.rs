//! What a thread may do unasked: as Codex writes it down, as flags give it, and as a mode.

use serde_json::Value;
use strum::{Display, EnumString};

use crate::agents::command_line::{Argument, last};

/// The mode of a thread that has whatever its flags and config give, and has written nothing yet.
pub const AS_STARTED: &str = "as-started";

const AUTO_REVIEW: &str = "--approve-for-me";
const BYPASS: &[&str] = &["--dangerously-bypass-approvals-and-sandbox", "--yolo"];
const FULL_AUTO: &str = "--full-auto";
const SANDBOX: &[&str] = &["-s", "--sandbox"];
const APPROVAL: &[&str] = &["-a", "--ask-for-approval"];
const CONFIG: &[&str] = &["-c", "--config"];
const PROFILE_KEY: &str = "default_permissions";

/// Narrowest first. Each has its name for `--sandbox`, and that of the built-in profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString)]
pub enum Sandbox {
    #[strum(to_string = "read-only", serialize = ":read-only")]
    ReadOnly,
    #[strum(to_string = "workspace-write", serialize = ":workspace")]
    WorkspaceWrite,
    #[strum(to_string = "danger-full-access", serialize = ":danger-full-access")]
    FullAccess,
}

/// Who decides on a command that leaves the sandbox. Narrowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString)]
pub enum Approval {
    #[strum(to_string = "on-request")]
    User,
    #[strum(to_string = "auto-review")]
    Reviewer,
    #[strum(to_string = "never")]
    Never,
}

#[derive(Clone, Debug, PartialEq, derive_more::Display)]
#[display(
    "{sandbox}/{approval}{}",
    profile.as_ref().map_or(String::new(), |name| format!("/{name}"))
)]
pub struct Permissions {
    pub sandbox: Sandbox,
    pub approval: Approval,
    /// A profile of the user's own, which may forbid more than its sandbox does.
    pub profile: Option<String>,
}

/// What a command line says of the two. Where it is silent, the thread or the config decides.
struct Given<'a> {
    sandbox: Option<Sandbox>,
    approval: Option<Approval>,
    profile: Option<&'a str>,
}

impl Permissions {
    /// Reads a mode such as `read-only/on-request`.
    pub fn parse(mode: &str) -> Option<Self> {
        let mut parts = mode.splitn(3, '/');
        let sandbox = parts.next()?.parse().ok()?;
        let approval = parts.next()?.parse().ok()?;
        Some(Self { sandbox, approval, profile: parts.next().map(str::to_owned) })
    }

    /// Reads the settings in a rollout.
    pub fn in_settings(settings: &Value) -> Self {
        let named = settings["sandbox_policy"]["type"].as_str().and_then(|name| name.parse().ok());
        let entries = settings["permission_profile"]["file_system"]["entries"].as_array();
        let sandbox = named.unwrap_or(match entries {
            Some(entries) if entries.iter().any(|entry| entry["access"] == "write") => {
                Sandbox::WorkspaceWrite
            }
            Some(_) => Sandbox::ReadOnly,
            None => Sandbox::FullAccess,
        });
        let approval = if settings["approval_policy"] == "never" {
            Approval::Never
        } else if settings["approvals_reviewer"] == "auto_review" {
            Approval::Reviewer
        } else {
            Approval::User
        };
        let profile = settings["active_permission_profile"]["id"].as_str();
        let profile = profile.filter(|id| !id.starts_with(':')).map(str::to_owned);
        Self { sandbox, approval, profile }
    }

    /// Reads a command line that leaves nothing to the config.
    pub fn in_arguments(arguments: &[Argument]) -> Option<Self> {
        let given = given(arguments);
        let sandbox = given.sandbox.or(given.profile.map(|_| Sandbox::ReadOnly))?;
        Some(Self { sandbox, approval: given.approval?, profile: given.profile.map(str::to_owned) })
    }

    pub fn is_wider_than(&self, other: &Self) -> bool {
        let reaches_further = match &other.profile {
            Some(_) => self.profile != other.profile,
            None => self.sandbox > other.sandbox,
        };
        reaches_further || self.approval > other.approval
    }

    /// Makes a command line that reopens a thread give it no more than these permissions. Without
    /// flags the thread gets its own again, but any flag overrides them.
    pub fn limit(&self, arguments: &mut Vec<Argument>) {
        let given = given(arguments);
        let is_wider = given.sandbox.is_some_and(|sandbox| sandbox > self.sandbox)
            || given.approval.is_some_and(|approval| approval > self.approval);
        let has_other_profile = match (&self.profile, given.profile) {
            (Some(own), _) => {
                given.sandbox.is_some() || given.profile.is_some_and(|name| name != own)
            }
            (None, other) => other.is_some(),
        };
        if is_wider || has_other_profile {
            let sandbox = given.sandbox.map_or(self.sandbox, |given| given.min(self.sandbox));
            let approval = given.approval.map_or(self.approval, |given| given.min(self.approval));
            Self { sandbox, approval, ..self.clone() }.replace_flags(arguments);
        }
    }

    /// Makes a command line give a new thread exactly these permissions.
    pub fn impose(&self, arguments: &mut Vec<Argument>) {
        if Self::in_arguments(arguments).as_ref() == Some(self) {
            return;
        }
        self.replace_flags(arguments);
        let reviewer = match self.approval {
            Approval::User => "approvals_reviewer=user",
            Approval::Reviewer => "approvals_reviewer=auto_review",
            Approval::Never => return,
        };
        arguments.push(Argument::new("-c", vec![reviewer.into()]));
    }

    fn replace_flags(&self, arguments: &mut Vec<Argument>) {
        let flags = [BYPASS, &[AUTO_REVIEW, FULL_AUTO], SANDBOX, APPROVAL].concat();
        let keys = [PROFILE_KEY, "sandbox_mode", "approval_policy", "approvals_reviewer"];
        arguments.retain(|argument| {
            !argument.is(&flags) && setting(argument).is_none_or(|(key, _)| !keys.contains(&key))
        });
        let option = |name, value: &str| Argument::new(name, vec![value.into()]);
        arguments.push(match &self.profile {
            Some(name) => option("-c", &format!("{PROFILE_KEY}={}", toml::Value::from(&**name))),
            None => option("--sandbox", &self.sandbox.to_string()),
        });
        let asks = if self.approval == Approval::Never { "never" } else { "on-request" };
        arguments.push(option("--ask-for-approval", asks));
    }
}

/// The key and the value of a `-c key=value`.
pub fn setting(argument: &Argument) -> Option<(&str, &str)> {
    let (key, value) = argument.value().filter(|_| argument.is(CONFIG))?.split_once('=')?;
    Some((key.trim(), value.trim_matches([' ', '"', '\''])))
}

/// The value that the last `-c key=value` gives.
pub fn overridden<'a>(arguments: &'a [Argument], key: &str) -> Option<&'a str> {
    arguments.iter().filter_map(setting).rfind(|(name, _)| *name == key).map(|(_, value)| value)
}

fn given(arguments: &[Argument]) -> Given<'_> {
    let presets = [
        (BYPASS, Sandbox::FullAccess, Approval::Never),
        (&[AUTO_REVIEW], Sandbox::WorkspaceWrite, Approval::Reviewer),
        (&[FULL_AUTO], Sandbox::WorkspaceWrite, Approval::User),
    ];
    for (flags, sandbox, approval) in presets {
        if last(arguments, flags).is_some() {
            return Given { sandbox: Some(sandbox), approval: Some(approval), profile: None };
        }
    }
    let value = |options, key| {
        last(arguments, options).and_then(Argument::value).or(overridden(arguments, key))
    };
    let sandbox = value(SANDBOX, "sandbox_mode").or(overridden(arguments, PROFILE_KEY));
    let approval = match value(APPROVAL, "approval_policy") {
        Some("never") => Some(Approval::Never),
        _ if overridden(arguments, "approvals_reviewer") == Some("auto_review") => {
            Some(Approval::Reviewer)
        }
        Some(_) => Some(Approval::User),
        None => None,
    };
    let named = sandbox.and_then(|name| name.parse().ok());
    Given { sandbox: named, approval, profile: sandbox.filter(|_| named.is_none()) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn more_on_either_axis_is_wider_and_so_is_the_loss_of_a_profile() {
        let is_wider = |now, was| {
            Permissions::parse(now).unwrap().is_wider_than(&Permissions::parse(was).unwrap())
        };
        assert!(is_wider("workspace-write/on-request", "read-only/never"));
        assert!(is_wider("read-only/never", "workspace-write/on-request"));
        assert!(is_wider("read-only/on-request", "read-only/on-request/no-secrets"));
        assert!(!is_wider("workspace-write/on-request", "workspace-write/auto-review"));
    }

    #[test]
    fn the_sandbox_is_told_from_the_profile_before_a_turn_has_named_it() {
        let mode = |profile| {
            let settings = json!({"approval_policy": "never", "permission_profile": profile});
            Permissions::in_settings(&settings).to_string()
        };
        let with =
            |access| json!({"file_system": {"entries": [{"access": "read"}, {"access": access}]}});
        assert_eq!(mode(with("read")), "read-only/never");
        assert_eq!(mode(with("write")), "workspace-write/never");
        assert_eq!(mode(json!({"type": "disabled"})), "danger-full-access/never");
    }
}
