//! The ways in which a message leaves the machine.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};

use crate::config::{Config, TopicUrl, expand_home};
use crate::context::Context;
use crate::environment::Shells;
use crate::format::printable;
use crate::host::{self, child};
use crate::model::Environment;
use crate::store::outbox::Message;

const DEADLINE: Duration = Duration::from_secs(20);
/// ntfy makes an attachment of 4,096 bytes or more.
const NTFY_LIMIT: usize = 3900;

#[derive(strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Channel<'a> {
    Ntfy(&'a TopicUrl, Option<&'a str>),
    Command(&'a String, &'a [String]),
}

impl<'a> Channel<'a> {
    pub fn all(config: &'a Config) -> Vec<Self> {
        let notify = &config.notify;
        let ntfy = (notify.ntfy.as_ref()).map(|url| Self::Ntfy(url, notify.ntfy_token.as_deref()));
        let command =
            (notify.command.split_first()).map(|(program, args)| Self::Command(program, args));
        ntfy.into_iter().chain(command).collect()
    }

    pub fn name(&self) -> &'static str {
        self.into()
    }

    /// `proxies` has the variables that say how the network is reached.
    pub fn send(&self, message: &Message, proxies: &Environment) -> Result<()> {
        let title = format!("okaeri on {}", printable(&host::hostname()));
        match self {
            Self::Command(program, args) => {
                let input = format!("{title}\n{}\n", message.text);
                run(Command::new(expand_home(program)).args(*args).envs(proxies), input).map(drop)
            }
            Self::Ntfy(url, token) => {
                let mut body = serde_json::json!({
                    "topic": url.topic,
                    "title": title,
                    "message": shortened(&message.text),
                    "priority": if message.needs_attention { 4 } else { 3 },
                });
                if let Some(link) = &message.link {
                    body["click"] = link.as_str().into();
                }
                let options =
                    [("header", "Content-Type: application/json"), ("data-raw", &body.to_string())];
                ask_ntfy(&format!("{}/", url.server), *token, &options, proxies)
            }
        }
    }
}

pub fn ask_ntfy(
    url: &str,
    token: Option<&str>,
    options: &[(&str, &str)],
    proxies: &Environment,
) -> Result<()> {
    let login = token.map(|token| format!("Authorization: Bearer {token}"));
    let mut options = options.to_vec();
    options.extend(login.as_deref().map(|login| ("header", login)));
    let status = curl(url, &options, proxies)?;
    let advice = match status.as_str() {
        "401" | "403" => "check notify.ntfy_token",
        "404" if !url.ends_with('/') => "notify.dead_after needs ntfy 2.16 or later",
        "429" => "it has had too many messages",
        _ => "check notify.ntfy",
    };
    ensure!(status.starts_with('2'), "the server answered HTTP {status}; {advice}");
    Ok(())
}

/// Makes a request, and returns its HTTP status.
pub fn curl(url: &str, options: &[(&str, &str)], proxies: &Environment) -> Result<String> {
    let mut curl = Command::new("curl");
    curl.envs(proxies)
        .args(["--disable", "--silent", "--show-error", "--globoff"])
        .args(["--max-time", "15", "--output", "/dev/null"])
        .args(["--write-out", "%{http_code}", "--config", "-"]);
    // The address and the token are secrets, and any user can read a command line.
    let config = [("url", url)].into_iter().chain(options.iter().copied());
    run(&mut curl, config.map(|(name, value)| option(name, value)).collect())
}

/// Gives what the program printed.
fn run(command: &mut Command, input: String) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = child::output_with_input(command, input.into(), DEADLINE)
        .with_context(|| format!("cannot run {program}"))?;
    ensure!(output.status.success(), "{program} failed: {}", child::error_message(&output));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// One line of a curl config file.
fn option(name: &str, value: &str) -> String {
    let value = value.replace(['\n', '\r'], "").replace('\\', r"\\").replace('"', "\\\"");
    format!("{name} = \"{value}\"\n")
}

fn shortened(text: &str) -> String {
    if text.len() <= NTFY_LIMIT {
        return text.into();
    }
    let start = &text[..text.floor_char_boundary(NTFY_LIMIT)];
    format!("{start}…\n`okaeri status` has the rest.")
}

/// The shell's proxies, where this process has none: a service is not given them.
pub fn proxies(context: &Context) -> Environment {
    let is_proxy = |name: &String| name.to_lowercase().ends_with("_proxy");
    if host::own_environment().keys().any(is_proxy) {
        return Environment::new();
    }
    let mut env = Shells::at_boot(context).pane().env.clone();
    env.retain(|name, _| is_proxy(name));
    env
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_message_is_cut_between_characters_to_fit_ntfy() {
        let text = super::shortened(&format!("x{}", "日本語".repeat(1000)));
        assert!(text.len() < 4096 && text.starts_with("x日本語") && text.ends_with("the rest."));
    }
}
