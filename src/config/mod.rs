//! `config.toml`. Every key is optional.

mod reading;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use glob::Pattern;
pub use reading::path;
use serde::{Deserialize, Deserializer, de};

#[derive(Debug, Deserialize)]
#[serde(default)]
pub struct Config {
    pub roots: Vec<String>,
    pub default_agent: String,
    pub agents: BTreeMap<String, AgentConfig>,
    pub ignore: Ignore,
    pub restore: Restore,
    pub watch: Watch,
    pub vault: Vault,
    pub notify: Notify,
    pub workspace: Workspace,
    /// What could not be used. The rest holds, so that a slip never stops a restore.
    #[serde(skip)]
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct AgentConfig {
    pub program: Option<String>,
    pub args: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Ignore {
    names: Vec<Glob>,
    directories: Vec<Glob>,
}

#[derive(Debug, Deserialize)]
#[serde(default)]
pub struct Restore {
    pub timeout: Span,
    pub network_wait: Span,
    pub resume_menu: MenuChoice,
    pub continue_prompt: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MenuChoice {
    Full,
    Summary,
    Ask,
}

#[derive(Debug, Deserialize)]
#[serde(default)]
pub struct Watch {
    pub close_after: Span,
    pub revive_limit: u32,
    pub relink_after: Span,
    pub relink_limit: u32,
    pub park_after: Option<Span>,
}

#[derive(Debug, Deserialize)]
#[serde(default)]
pub struct Vault {
    pub enabled: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Notify {
    pub ntfy: Option<TopicUrl>,
    pub ntfy_token: Option<String>,
    pub command: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
pub struct Workspace {
    pub all_sessions: bool,
    pub programs: Vec<String>,
    pub scrollback: bool,
}

impl Default for Config {
    fn default() -> Self {
        let roots = ["git", "src", "code", "dev", "projects", "repos", "work", "ghq"];
        Self {
            roots: roots.map(|name| format!("~/{name}")).into(),
            default_agent: "claude".into(),
            agents: BTreeMap::new(),
            ignore: Ignore::default(),
            restore: Restore::default(),
            watch: Watch::default(),
            vault: Vault::default(),
            notify: Notify::default(),
            workspace: Workspace::default(),
            problems: Vec::new(),
        }
    }
}

impl Default for Restore {
    fn default() -> Self {
        let minute = Span(Duration::from_secs(60));
        Self {
            timeout: minute,
            network_wait: minute,
            resume_menu: MenuChoice::Full,
            continue_prompt: None,
        }
    }
}

impl Default for Watch {
    fn default() -> Self {
        let half_minute = Span(Duration::from_secs(30));
        Self {
            close_after: half_minute,
            revive_limit: 5,
            relink_after: half_minute,
            relink_limit: 3,
            park_after: None,
        }
    }
}

impl Default for Vault {
    fn default() -> Self {
        Self { enabled: true }
    }
}

impl Default for Workspace {
    fn default() -> Self {
        let programs = "less more most man vi view vim nvim nano micro hx emacs tail top htop btop";
        Self {
            all_sessions: false,
            programs: programs.split(' ').map(str::to_owned).collect(),
            scrollback: false,
        }
    }
}

impl Ignore {
    pub fn covers(&self, name: &str, directory: &Path) -> bool {
        let holds = |glob: &Glob| directory.ancestors().any(|above| glob.0.matches_path(above));
        self.names.iter().any(|glob| glob.0.matches(name)) || self.directories.iter().any(holds)
    }
}

impl Notify {
    pub fn has_channel(&self) -> bool {
        self.ntfy.is_some() || !self.command.is_empty()
    }
}

/// `~` and `~/…` start at the home directory.
pub fn expand_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest).components().collect(),
        _ => path.into(),
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Glob(Pattern);

impl TryFrom<String> for Glob {
    type Error = glob::PatternError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim_end_matches('/');
        let pattern =
            match text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
                Some(rest) => Pattern::escape(&expand_home("~").to_string_lossy()) + rest,
                None => text.into(),
            };
        Pattern::new(&pattern).map(Self)
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct TopicUrl {
    pub server: String,
    pub topic: String,
}

impl TryFrom<String> for TopicUrl {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        let (server, topic) = url.trim().trim_end_matches('/').rsplit_once('/').unwrap_or_default();
        let on_the_web = server.starts_with("https://") || server.starts_with("http://");
        let plain = topic.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
        let url = Self { server: server.into(), topic: topic.into() };
        (on_the_web && plain)
            .then_some(url)
            .ok_or("expected a topic's address, such as \"https://ntfy.sh/my-topic\"")
    }
}

/// A length of time: whole seconds, or text such as "90s" or "12h".
#[derive(Clone, Copy, Debug)]
pub struct Span(pub Duration);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let span = match toml::Value::deserialize(deserializer)? {
            toml::Value::Integer(seconds) => u64::try_from(seconds).ok().map(Duration::from_secs),
            toml::Value::String(text) => humantime::parse_duration(&text).ok(),
            _ => None,
        };
        let span = span.filter(|span| span.as_secs() <= 366 * 24 * 3600).map(Self);
        span.ok_or_else(|| {
            de::Error::custom("expected a length of time up to a year, such as \"90s\" or \"12h\"")
        })
    }
}
