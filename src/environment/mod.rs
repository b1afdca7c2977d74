//! Which variables are recorded, and which an agent gets back.

use crate::agents::{self, Description};
use crate::host;
use crate::model::{Environment, Launch, OsText};

/// Recorded for every agent.
const SETTINGS: &[&str] = &[
    "HOME",
    "PATH",
    "LANG",
    "LANGUAGE",
    "LC_*",
    "TZ",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "VIRTUAL_ENV",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_FILE",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];

/// What tmux sets for each pane.
pub const PANE_VARIABLES: &[&str] =
    &["TMUX", "TMUX_PANE", "TERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION"];

/// What an enclosing service or shell has set for itself.
const CALLER_VARIABLES: &[&str] = &[
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "NOTIFY_SOCKET",
    "LISTEN_FDS",
    "LISTEN_PID",
    "WATCHDOG_*",
    "MANAGERPID*",
    "SYSTEMD_EXEC_PID",
    "MEMORY_PRESSURE_*",
    "XPC_SERVICE_NAME",
    "SHLVL",
    "PWD",
    "OLDPWD",
    "_",
];

fn matches_any(patterns: &[impl AsRef<str>], name: &str) -> bool {
    patterns.iter().any(|pattern| match pattern.as_ref().split_once('*') {
        Some((start, end)) => name.starts_with(start) && name.ends_with(end),
        None => pattern.as_ref() == name,
    })
}

fn is_setting(description: &Description, name: &str) -> bool {
    matches_any(SETTINGS, name) || matches_any(&description.env, name)
}

/// An address with a password or a query in it.
fn may_hold_a_secret(name: &str, value: &OsText) -> bool {
    let name = name.to_uppercase();
    (name.ends_with("_PROXY") || name.ends_with("_URL"))
        && value.bytes().iter().any(|byte| b"@?".contains(byte))
}

/// The variables to record, and the credentials to record by name alone.
pub fn recordable(description: &Description, env: &Environment) -> (Environment, Vec<String>) {
    let (mut recorded, mut credentials) = (Environment::new(), Vec::new());
    for (name, value) in env {
        let setting = is_setting(description, name);
        if matches_any(&description.credentials, name)
            || (setting && may_hold_a_secret(name, value))
        {
            credentials.push(name.clone());
        } else if setting {
            recorded.insert(name.clone(), value.clone());
        }
    }
    (recorded, credentials)
}

/// Without the marks of the agent, tmux or service that it comes from.
pub fn without_markers(mut env: Environment) -> Environment {
    let is_agents = |name: &str| {
        agents::all().iter().any(|agent| matches_any(&agent.description().markers, name))
    };
    // Agents set this for their tools, so that git never waits for an editor.
    if env.keys().any(|name| is_agents(name))
        && env.get("GIT_EDITOR").is_some_and(|editor| editor == "true")
    {
        env.remove("GIT_EDITOR");
    }
    env.retain(|name, _| {
        !matches_any(PANE_VARIABLES, name)
            && !matches_any(CALLER_VARIABLES, name)
            && !is_agents(name)
    });
    env
}

pub fn current() -> Environment {
    let mut env = without_markers(host::own_environment());
    if let Ok(home) = host::home() {
        env.entry("HOME".into()).or_insert_with(|| OsText::new(home));
    }
    env
}

/// What a login shell makes of `base`.
pub fn of_login_shell(base: Environment) -> Environment {
    without_markers(host::login_shell::environment(base))
}

/// `base` under the recorded variables. What was unset stays unset: an API key that the session
/// did not have would take the place of its login.
pub fn for_launch(description: &Description, launch: &Launch, base: &Environment) -> Environment {
    let mut env = base.clone();
    env.retain(|name, _| {
        launch.credentials.contains(name)
            || !(is_setting(description, name) || matches_any(&description.credentials, name))
    });
    env.extend(launch.env.clone());
    // An imported record, or one made from a leftover, has no PATH of its own.
    for name in ["HOME", "PATH"] {
        if let Some(value) = base.get(name) {
            env.entry(name.into()).or_insert_with(|| value.clone());
        }
    }
    env
}

#[cfg(test)]
mod tests {
    use super::*;

    fn env(variables: &str) -> Environment {
        let pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
        pairs.map(|(name, value)| (name.into(), value.into())).collect()
    }

    #[test]
    fn secrets_come_back_from_the_login_shell_and_only_if_the_session_had_them() {
        let description = agents::named("claude").unwrap().description();
        let had = env(
            "PATH=/old ANTHROPIC_AUTH_TOKEN=secret HTTPS_PROXY=http://u:secret@proxy OTHER=secret",
        );
        let (recorded, credentials) = recordable(description, &had);
        assert_eq!(recorded, env("PATH=/old"));

        let login = "PATH=/new LANG=C ANTHROPIC_AUTH_TOKEN=t ANTHROPIC_API_KEY=k HTTPS_PROXY=p NVM_DIR=n CLAUDECODE=1 TMUX=x";
        let launch = Launch { env: recorded, credentials, ..Launch::default() };
        let given = for_launch(description, &launch, &without_markers(env(login)));
        assert_eq!(given, env("PATH=/old ANTHROPIC_AUTH_TOKEN=t HTTPS_PROXY=p NVM_DIR=n"));
    }
}
