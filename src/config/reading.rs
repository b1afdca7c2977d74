//! Reads the config key by key, so that a bad one costs no other.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use itertools::Itertools;
use serde::Deserialize;
use toml::{Table, Value};

use super::keys::Config;

const MAX_BYTES: u64 = 1 << 20;

pub fn path() -> PathBuf {
    let base = etcetera::choose_base_strategy().map(|directories| directories.config_dir());
    base.unwrap_or_default().join("okaeri/config.toml")
}

impl Config {
    /// `agents` are the names that may follow `agents.`.
    pub fn load(agents: &[&str]) -> Self {
        let path = path();
        let mut config = match read(&path) {
            Ok(text) => Self::parse(&text, agents),
            Err(problem) => Self { problems: vec![problem], ..Self::default() },
        };
        for problem in &mut config.problems {
            *problem = format!("{}: {problem}", path.display());
        }
        config
    }

    fn parse(text: &str, agents: &[&str]) -> Self {
        let (table, errors) = toml::de::DeTable::parse_recoverable(text);
        let mut problems: Vec<_> = errors.iter().take(3).map(|error| locate(error, text)).collect();
        let mut table = Table::deserialize(toml::de::Deserializer::from(table)).unwrap_or_default();
        problems.extend(remove_unusable(&mut table, &[], agents));
        let config: Self = table.try_into().unwrap_or_default();
        let notify = &config.notify;
        if notify.dead_after.is_some() && notify.ntfy.is_none() && notify.ping.is_none() {
            problems.push("`notify.dead_after` needs `notify.ntfy` or `notify.ping`".into());
        }
        let hosts = config.hosts.into_iter().unique_by(|host| host.0.clone()).collect();
        Self { hosts, problems, ..config }
    }
}

fn read(path: &Path) -> Result<String, String> {
    if fs::metadata(path).is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
        return Err("it is over the limit of 1 MiB".into());
    }
    match fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            Err("it is not UTF-8; save it as UTF-8".into())
        }
        read => read.map_err(|error| error.to_string()),
    }
}

/// Shows one character, which may be an invisible one. The rest of the line may be a secret.
fn locate(error: &toml::de::Error, text: &str) -> String {
    let halves = error.span().and_then(|span| text.split_at_checked(span.start));
    let (before, after) = halves.unwrap_or_default();
    let line = before.matches('\n').count() + 1;
    let culprit = after.lines().next().and_then(|rest| rest.chars().next());
    let at = culprit.map(|character| format!(", at {character:?}")).unwrap_or_default();
    format!("line {line}{at}: {}", error.message())
}

/// Removes each key that cannot be used from the table at `above`, and says why it cannot.
fn remove_unusable(table: &mut Table, above: &[&str], agents: &[&str]) -> Vec<String> {
    let mut problems = Vec::new();
    table.retain(|name, value| {
        let path = [above, &[name]].concat();
        if let Value::Table(inner) = value {
            problems.extend(remove_unusable(inner, &path, agents));
            // An empty table may stand where another kind of value is expected.
            return !inner.is_empty();
        }
        let Err(problem) = check(&path, value, agents) else { return true };
        problems.push(problem);
        false
    });
    problems
}

/// Says what is wrong with a config that holds this key alone.
fn check(path: &[&str], value: &Value, agents: &[&str]) -> Result<(), String> {
    let nest = |inner, name: &&str| Value::Table(Table::from_iter([(name.to_string(), inner)]));
    let (key, alone) = (path.join("."), path.iter().rfold(value.clone(), nest));
    let mut is_unknown = matches!(path, ["agents", name, ..] if !agents.contains(name));
    let parsed: Result<Config, _> = serde_ignored::deserialize(alone, |_| is_unknown = true);
    if is_unknown {
        let known = known_keys(agents);
        return Err(format!("unknown key `{key}`; did you mean `{}`?", nearest(&key, &known)));
    }
    let Err(error) = parsed else { return Ok(()) };
    Err(format!("`{key}`: {}", error.message().replace("u32", "a whole number")))
}

fn known_keys(agents: &[&str]) -> Vec<String> {
    let mut keys = Vec::new();
    let defaults = serde_json::to_value(Config::default()).unwrap_or_default();
    for (name, value) in defaults.as_object().into_iter().flatten() {
        match value.as_object() {
            Some(table) => keys.extend(table.keys().map(|key| format!("{name}.{key}"))),
            None => keys.push(name.clone()),
        }
    }
    for agent in agents {
        keys.extend(["program", "args"].map(|key| format!("agents.{agent}.{key}")));
    }
    keys
}

/// A key may be misspelt, or right but in the wrong section.
fn nearest<'a>(key: &str, known: &'a [String]) -> &'a str {
    let key = key.to_lowercase();
    let last = |key: &str| key.rsplit('.').next().unwrap_or_default().to_owned();
    let distance = |other: &&String| {
        2 * strsim::damerau_levenshtein(&last(&key), &last(other))
            + strsim::damerau_levenshtein(&key, other) / 2
    };
    known.iter().min_by_key(distance).map_or("", String::as_str)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn parse(text: &str) -> Config {
        Config::parse(text, &["claude"])
    }

    #[test]
    fn a_misspelt_key_names_its_nearest_match_and_costs_no_other() {
        let config = parse(
            "enabled = true\n[restore]\ntimout = 5\nnetwork_wait = '2m'\n[agents.cluade]\nargs = []",
        );
        let meant = |key, near| format!("unknown key `{key}`; did you mean `{near}`?");
        let expected = [
            meant("agents.cluade.args", "agents.claude.args"),
            meant("enabled", "vault.enabled"),
            meant("restore.timout", "restore.timeout"),
        ];
        assert_eq!(config.problems, expected);
        assert_eq!(config.restore.network_wait.0, Duration::from_secs(120));
    }

    #[test]
    fn a_bad_value_or_line_costs_no_other() {
        let config =
            parse("[vault]\nenabled = false\n[watch]\nclose_after = 'soon'\nrevive_limit = = 3\n");
        assert!(!config.vault.enabled);
        assert_eq!(config.watch.close_after.0, Duration::from_secs(30));
        assert!(config.problems[0].starts_with("line 5, at '=': "), "{:?}", config.problems);
        let expected = "`watch.close_after`: expected a length";
        assert!(config.problems.iter().any(|problem| problem.starts_with(expected)));
    }

    #[test]
    fn what_was_pasted_in_by_mistake_is_shown_but_no_secret_is() {
        let problems = |text| parse(text).problems.join("\n");
        assert!(problems("restore.timeout =\u{a0}'45s'").starts_with("line 1, at '\\u{a0}': "));
        assert!(problems("```toml\nroots = []\n```").contains("line 1, at '`': "));
        assert!(problems("watch.revive_limit = '3'").ends_with("expected a whole number"));
        assert!(!problems("notify.ntfy_token = tk_secret").contains("secret"));
    }

    #[test]
    fn a_file_saved_on_windows_reads_the_same() {
        let config = parse(
            "\u{feff}[ignore]\r\n\r\nnames = ['tmp-*']\r\ndirectories = ['/srv/scratch/']\r\n",
        );
        assert_eq!(config.problems, [""; 0]);
        assert!(config.ignore.covers("tmp-1", Path::new("/a")));
        assert!(config.ignore.covers("app", Path::new("/srv/scratch/deep")));
        assert!(!config.ignore.covers("app", Path::new("/srv/scratchy")));
    }
}
