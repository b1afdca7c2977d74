//! Sorts variables by what they are to an agent: settings, keys and addresses.

use super::inherited::{fits, is_in};
use crate::agents::{Agent, Description};
use crate::model::{OsText, Session};
use crate::store::harmless::{self, has_secret_name};

/// Settings of every agent.
const SETTINGS: &str = "HOME PATH LANG LANGUAGE LC_* TZ XDG_CONFIG_HOME XDG_DATA_HOME \
    XDG_STATE_HOME XDG_CACHE_HOME VIRTUAL_ENV NODE_EXTRA_CA_CERTS SSL_CERT_FILE HTTP_PROXY \
    HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy";

const ADDRESSES: &str = "*_URL *_URI *_BASE *_HOST *_ENDPOINT";
/// The key by which a description says that its agent takes the keys of any provider.
const ANY_KEY: &str = "*_API_KEY";

/// The classes of variables for one agent.
pub struct Classes<'a> {
    description: &'a Description,
    /// Keys of one session that the description does not list.
    more_keys: Vec<String>,
}

impl<'a> Classes<'a> {
    pub fn new(description: &'a Description, more_keys: Vec<String>) -> Self {
        Self { description, more_keys }
    }

    /// The classes of a session's variables.
    pub fn of(agent: &'a dyn Agent, session: &Session) -> Self {
        let mut keys = agent.key_variables(session);
        keys.extend_from_slice(&session.launch.credentials);
        Self::new(agent.description(), keys)
    }

    /// Whether its value or hash stays on record though it follows the shell.
    pub fn is_compared(&self, name: &str) -> bool {
        self.is_key(name) || self.is_setting(name) || self.chooses_provider(name)
    }

    /// Whether the agent itself depends on it, so that its value is compared at each launch.
    pub fn is_setting(&self, name: &str) -> bool {
        is_in(SETTINGS, name) || self.is_listed(name) || self.is_address(name)
    }

    /// Whether it says where the conversation is stored, and so never follows the shell.
    pub fn is_storage(&self, name: &str) -> bool {
        name == "HOME"
            || self.description.home_variables().any(|variable| variable == name)
            || self.is_listed(name)
                && is_in("*_HOME *_DB *_DIR_NAME", name)
                && !is_in(SETTINGS, name)
    }

    /// Whether it says where the agent sends its key.
    pub fn is_address(&self, name: &str) -> bool {
        is_in(ADDRESSES, name)
            && (self.is_listed(name) || self.has_prefix(name) || self.is_listed_key(name))
            || self.takes_any_key()
                && is_in("OPENAI_* ANTHROPIC_* *_API_BASE", name)
                && is_in("*_BASE_URL *_API_BASE", name)
    }

    /// Whether it chooses the agent's account, address or model.
    pub fn chooses_provider(&self, name: &str) -> bool {
        let parts = ["MODEL", "PROFILE", "_USE_", "PROJECT", "_ORG"];
        let is_own = self.is_listed(name) || self.has_prefix(name) || self.is_listed_key(name);
        self.is_address(name) || is_own && parts.iter().any(|part| name.contains(part))
    }

    /// Whether it is a key or password of the agent's own.
    pub fn is_key(&self, name: &str) -> bool {
        // Where the keys are listed by name, any other is the project's.
        let has_list = self.description.credentials.iter().any(|key| !key.contains('*'));
        self.is_listed_key(name) && !name.ends_with("_PROFILE")
            || !has_list && self.has_prefix(name) && !self.is_listed(name) && has_secret_name(name)
    }

    /// Whether the agent would use it in the place of its login, whatever its provider.
    pub fn replaces_login(&self, name: &str) -> bool {
        self.description.credentials.iter().any(|key| key == name)
    }

    /// Whether its value may be stored.
    pub fn is_plain(&self, name: &str, value: &OsText) -> bool {
        !self.is_key(name) && harmless::variable(name, value)
    }

    fn takes_any_key(&self) -> bool {
        self.description.credentials.iter().any(|key| key == ANY_KEY)
    }

    fn is_listed(&self, name: &str) -> bool {
        self.description.env.iter().any(|pattern| fits(pattern, name))
    }

    fn is_listed_key(&self, name: &str) -> bool {
        self.description.credentials.iter().chain(&self.more_keys).any(|key| fits(key, name))
    }

    fn has_prefix(&self, name: &str) -> bool {
        self.description.env_prefixes.iter().any(|prefix| name.starts_with(prefix))
    }
}
