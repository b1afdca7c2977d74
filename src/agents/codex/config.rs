//! `config.toml`, and the `<profile>.config.toml` beside it.

use std::fs;
use std::path::Path;

use toml::{Table, Value};

use super::permissions::setting;
use crate::agents::command_line::{Argument, last};

/// Reads one of them. One that Codex could not read either is empty.
pub fn read(path: &Path) -> Table {
    fs::read_to_string(path).unwrap_or_default().parse().unwrap_or_default()
}

/// The variables from which the config and these arguments have Codex take a provider's key.
pub fn key_variables(home: &Path, arguments: &[Argument]) -> Vec<String> {
    let mut layers = vec![read(&home.join("config.toml"))];
    if let Some(profile) = last(arguments, &["-p", "--profile"]).and_then(Argument::value) {
        layers.push(read(&home.join(format!("{profile}.config.toml"))));
    }
    for (key, value) in arguments.iter().filter_map(setting) {
        // A value that is not TOML is a string.
        let as_string = || format!("{key}={}", Value::from(value)).parse();
        layers.extend(format!("{key}={value}").parse().or_else(|_| as_string()));
    }

    let mut names = Vec::new();
    let providers = layers.iter().filter_map(|layer| layer.get("model_providers")?.as_table());
    for provider in providers.flat_map(Table::values) {
        let headers = provider.get("env_http_headers").and_then(Value::as_table);
        let named =
            provider.get("env_key").into_iter().chain(headers.into_iter().flat_map(Table::values));
        names.extend(named.filter_map(Value::as_str));
    }
    names.extend(last(arguments, &["--remote-auth-token-env"]).and_then(Argument::value));
    names.into_iter().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agents::description::Description;
    use crate::model::samples::words;

    #[test]
    fn a_key_is_named_by_the_config_a_profile_or_a_flag() {
        let home = tempfile::tempdir().unwrap();
        let write = |name, text| fs::write(home.path().join(name), text).unwrap();
        write("config.toml", "[model_providers.a]\nenv_key = 'A'\nenv_http_headers.X-Org = 'B'");
        write("work.config.toml", "model_providers.c.env_key = 'C'");
        let line = "-p work -c model_providers.d.env_key=D -c model_providers.e={env_key='E'} \
                    --remote-auth-token-env F";
        let arguments =
            Description::shipped(include_str!("codex.toml")).options.parse(&words(line));
        assert_eq!(key_variables(home.path(), &arguments), ["A", "B", "C", "D", "E", "F"]);
    }
}
