//! The keys of the config, and their defaults. Every key is optional.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use super::values::{Glob, Host, Listen, Silence, Span, TopicUrl, WebAddress};
use crate::model::lifecycle::Policy;
use crate::model::{Outside, OutsidePolicy, Session};

const ROOTS: [&str; 8] = ["git", "src", "code", "dev", "projects", "repos", "work", "ghq"];
const PROGRAMS: &str = "less more most man vi view vim nvim nano micro hx emacs tail top htop btop";

#[derive(Debug, SmartDefault, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    #[default(ROOTS.map(|name| format!("~/{name}")).into())]
    pub roots: Vec<String>,
    #[default("claude")]
    pub default_agent: String,
    pub agents: BTreeMap<String, AgentConfig>,
    /// The names of scripts that start an agent, and that may be run again to bring it back.
    pub launchers: Vec<String>,
    pub outside_tmux: OutsidePolicy,
    pub hosts: Vec<Host>,
    pub r#move: Move,
    pub backup: Backup,
    pub environment: EnvironmentConfig,
    pub ignore: Ignore,
    pub restore: Restore,
    pub watch: Watch,
    pub vault: Vault,
    pub notify: Notify,
    pub web: Web,
    pub workspace: Workspace,
    /// What could not be used. The rest holds, so that a slip never stops a restore.
    #[serde(skip)]
    pub problems: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct AgentConfig {
    pub program: Option<String>,
    pub args: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ignore {
    names: Vec<Glob>,
    directories: Vec<Glob>,
}

#[derive(Clone, Debug, SmartDefault, Serialize, Deserialize)]
#[serde(default)]
pub struct Restore {
    #[default(Span(Duration::from_secs(60)))]
    pub timeout: Span,
    #[default(Span(Duration::from_secs(60)))]
    pub network_wait: Span,
    #[default(MenuChoice::Full)]
    pub resume_menu: MenuChoice,
    pub continue_prompt: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MenuChoice {
    Full,
    Summary,
    Ask,
}

#[derive(Debug, SmartDefault, Serialize, Deserialize)]
#[serde(default)]
pub struct Watch {
    #[default(Span(Duration::from_secs(30)))]
    pub close_after: Span,
    #[default(5)]
    pub revive_limit: u32,
    #[default(Span(Duration::from_secs(30)))]
    pub relink_after: Span,
    #[default(3)]
    pub relink_limit: u32,
    pub park_after: Option<Span>,
    /// Restart an idle session that has lost its link, even if it has been used.
    pub relink_used: bool,
    /// The prompt that is sent to a session when its usage limit has ended.
    pub continue_after_limit: Option<String>,
    /// The prompt that is sent to a session whose turn has ended in an API error.
    pub continue_after_error: Option<String>,
    /// Restart an idle session that holds more memory than this.
    pub restart_above_mb: Option<u32>,
    /// Something other than a service manager starts the watcher at boot.
    pub starts_at_boot: bool,
}

#[derive(Debug, SmartDefault, Serialize, Deserialize)]
#[serde(default)]
pub struct Vault {
    #[default(true)]
    pub enabled: bool,
    /// How long the copy of a conversation is kept after its session has left it.
    pub keep_earlier: Option<Span>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct EnvironmentConfig {
    /// The variables whose values are stored, though they may be secrets.
    pub keep: Vec<Glob>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Move {
    /// Globs of the ignored files that go with a repository's work.
    pub include: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Backup {
    pub repository: Option<String>,
    pub password_file: Option<String>,
    pub password_command: Option<String>,
    every: Option<Span>,
}

impl Backup {
    pub fn every(&self) -> Duration {
        self.every.map_or(Duration::from_mins(15), |every| every.0)
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Web {
    pub listen: Option<Listen>,
    url: Option<WebAddress>,
    /// Whether a paired device may answer the folder-trust dialog.
    pub may_trust: bool,
    /// Whether a paired device may read and act on the other hosts.
    pub hosts: bool,
}

impl Web {
    /// The page's address behind a proxy.
    pub fn url(&self) -> Option<&str> {
        self.url.as_ref().map(|url| &*url.0)
    }
}

#[derive(Debug, SmartDefault, Serialize, Deserialize)]
#[serde(default)]
pub struct Notify {
    /// How long a session may be asking before a message says so. Zero means never.
    #[default(Span(Duration::from_secs(300)))]
    pub asking_after: Span,
    pub ntfy: Option<TopicUrl>,
    pub ntfy_token: Option<String>,
    pub command: Vec<String>,
    /// How long the machine may be silent before ntfy says so.
    pub dead_after: Option<Silence>,
    pub ping: Option<WebAddress>,
}

#[derive(Clone, Debug, SmartDefault, Serialize, Deserialize)]
#[serde(default)]
pub struct Workspace {
    pub all_sessions: bool,
    #[default(PROGRAMS.split(' ').map(str::to_owned).collect())]
    pub programs: Vec<String>,
    pub scrollback: bool,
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

impl Config {
    /// Whether a boot would leave a running session parked, since it is on a terminal outside tmux.
    pub fn parks(&self, session: &Session) -> bool {
        session.is_live()
            && matches!(session.outside(), Some(Outside::Terminal(_)))
            && self.outside_tmux != OutsidePolicy::Restore
    }

    pub fn policy(&self) -> Policy {
        let watch = &self.watch;
        Policy {
            outside_tmux: self.outside_tmux,
            close_after: watch.close_after.0,
            revive_limit: watch.revive_limit,
            relink_after: watch.relink_after.0,
            relink_limit: watch.relink_limit,
            // A used session gets much longer to regain its link by itself.
            relink_used_after: watch.relink_used.then(|| watch.relink_after.0.saturating_mul(20)),
            park_after: watch.park_after.map(|after| after.0),
            continues_after_error: watch.continue_after_error.is_some(),
            continues_after_limit: watch.continue_after_limit.is_some(),
            restart_above_bytes: watch.restart_above_mb.map(|limit| u64::from(limit) << 20),
        }
    }
}
