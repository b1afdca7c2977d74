//! Sorts variables: settings, keys, addresses, and what is plainly no secret.

use super::inherited::{fits, is_in};
use crate::agents::Description;
use crate::model::OsText;

/// Settings of every agent.
const SETTINGS: &str = "HOME PATH LANG LANGUAGE LC_* TZ XDG_CONFIG_HOME XDG_DATA_HOME \
    XDG_STATE_HOME XDG_CACHE_HOME VIRTUAL_ENV NODE_EXTRA_CA_CERTS SSL_CERT_FILE HTTP_PROXY \
    HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy";

/// Words that are no secret, though they are not paths, numbers or switches.
const HARMLESS: &str = "EDITOR VISUAL PAGER BROWSER NODE_ENV CONDA_DEFAULT_ENV \
    CONDA_PROMPT_MODIFIER VIRTUAL_ENV_PROMPT";

const ADDRESSES: &str = "*_URL *_URI *_BASE *_HOST *_ENDPOINT";

/// How the words of a secret's name end.
const SECRET_WORDS: &str = "KEY KEYS TOKEN SECRET SECRETS PASSWORD PASSWD PASSPHRASE PASS PWD PIN \
    OTP AUTH CREDENTIAL CREDENTIALS COOKIE HEADERS SALT SEED DSN";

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

    /// Whether it comes back as it was, set or unset, whatever the shell says by then.
    pub fn is_setting(&self, name: &str) -> bool {
        is_in(SETTINGS, name) || self.is_listed(name) || self.is_address(name)
    }

    /// Whether it says where the agent sends its key.
    pub fn is_address(&self, name: &str) -> bool {
        is_in(ADDRESSES, name)
            && (self.is_listed(name) || self.has_prefix(name) || self.is_listed_key(name))
    }

    /// Whether it is a key or password of the agent's own.
    pub fn is_key(&self, name: &str) -> bool {
        self.is_listed_key(name)
            || self.has_prefix(name) && !self.is_listed(name) && has_secret_name(name)
    }

    /// Whether its value may be stored.
    pub fn is_plain(&self, name: &str, value: &OsText) -> bool {
        if self.is_key(name) {
            false
        } else if value.path().is_absolute() && value.path().exists() {
            true
        } else if self.is_setting(name) || self.has_prefix(name) || is_in(HARMLESS, name) {
            name == "PATH" || !may_hold_a_secret(value)
        } else {
            !has_secret_name(name) && is_path_number_or_switch(value)
        }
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

/// Whether the name of a variable or an option suggests that its value is a secret.
pub fn has_secret_name(name: &str) -> bool {
    let is_secret = |word: &str| SECRET_WORDS.split(' ').any(|secret| word.ends_with(secret));
    name.to_uppercase().split(|c: char| !c.is_ascii_alphabetic()).any(is_secret)
}

/// An address with a password or a query in it, or settings in which a secret is named.
fn may_hold_a_secret(value: &OsText) -> bool {
    let text = value.to_string_lossy();
    let is_address_with_more = text.contains(':') && text.contains(['@', '?']);
    is_address_with_more || text.contains(['=', '{', ' ']) && has_secret_name(&text)
}

fn is_path_number_or_switch(value: &OsText) -> bool {
    let text = value.to_string_lossy().to_lowercase();
    // A key in base64 can start with a slash, so the first directory has to exist.
    let is_path = |path: std::path::PathBuf| {
        path.is_absolute() && path.iter().take(2).collect::<std::path::PathBuf>().exists()
    };
    text.is_empty()
        || is_in("true false yes no on off", &text)
        || text.len() <= 10 && text.bytes().all(|byte| b"0123456789.-".contains(&byte))
        || std::env::split_paths(value).all(|path| path.as_os_str().is_empty() || is_path(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_plainly_no_secret_may_be_stored() {
        let classes = Classes::new(crate::agents::named("claude").unwrap().description(), vec![]);
        let is_plain = |pair: &str| {
            let (name, value) = pair.split_once('=').unwrap();
            classes.is_plain(name, &value.into())
        };
        for pair in [
            "MAX_THINKING_TOKENS=8000",
            "KUBECONFIG=/etc/none:/usr/none",
            "CI=True",
            "ANTHROPIC_BEDROCK_BASE_URL=https://example.org/v1",
            "ANTHROPIC_MODEL=model@2026",
            "LANG=de_DE@euro",
        ] {
            assert!(is_plain(pair), "{pair}");
        }
        for pair in [
            "GH_TOKEN=1",
            "PGPASSWORD=1234",
            "CARD=4111111111111111",
            "UNNAMED=/x9Qk2+Zr/abc",
            "DATABASE_URL=postgres://localhost/shop",
            "HTTPS_PROXY=http://user:word@proxy",
            "ANTHROPIC_BASE_URL=https://example.org/?code=1",
            "ANTHROPIC_OTHER_API_KEY=on",
            r#"CLAUDE_EXTRA={"apiKey":"x"}"#,
        ] {
            assert!(!is_plain(pair), "{pair}");
        }
    }
}
