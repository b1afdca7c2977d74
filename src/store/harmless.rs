//! Tells the values that are plainly no secret from all others, by the value and not by a list.

use std::path::Path;

use crate::model::OsText;

/// How the words of a secret's name end.
const SECRET_WORDS: &str = "KEY KEYS TOKEN SECRET SECRETS PASSWORD PASSWD PASSPHRASE PASS PWD PIN \
    OTP AUTH CREDENTIAL CREDENTIALS COOKIE HEADERS SALT SEED DSN WEBHOOK";
/// These count only as whole words.
const SHORT_SECRET_WORDS: &str = "PAT PW BEARER AUTHORIZATION HEADER";
/// Nobody writes a longer setting by hand.
const LONGEST_SETTING: usize = 100;

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// The parts of `camelCase`.
fn humps(word: &str) -> impl Iterator<Item = &[u8]> {
    word.as_bytes().chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase()))
}

fn is_among(list: &str, word: &[u8]) -> bool {
    list.split(' ').any(|known| known.as_bytes().eq_ignore_ascii_case(word))
}

/// Whether the name of a variable or an option suggests that its value is a secret.
pub fn has_secret_name(name: &str) -> bool {
    name.to_uppercase().split(|c: char| !c.is_ascii_alphabetic()).any(|word| {
        SECRET_WORDS.split(' ').any(|secret| word.ends_with(secret))
            || is_among(SHORT_SECRET_WORDS, word.as_bytes())
    })
}

/// Whether an option takes a key, as `--api-key` does and `--auth-type` does not.
pub fn takes_a_secret(option: &str) -> bool {
    option == "-k"
        || option.starts_with("--") && words(option).next_back().is_some_and(has_secret_name)
}

/// Whether a run of letters and digits reads as a word, a number or a version, and not as a key.
pub fn is_plain_word(word: &str) -> bool {
    let word = word.trim_start_matches("python");
    match word.bytes().filter(u8::is_ascii_digit).count() {
        _ if !word.is_ascii() || word.len() <= 6 => true,
        0 => {
            3 * humps(word).count() <= word.len()
                && humps(word).all(|hump| {
                    let is_one_case = hump.iter().all(u8::is_ascii_uppercase)
                        || hump[1..].iter().all(u8::is_ascii_lowercase);
                    is_one_case && (2..=14).contains(&hump.len())
                })
        }
        digits => digits == word.len() && digits <= 8,
    }
}

fn is_in_host(letter: char) -> bool {
    letter.is_alphanumeric() || "._:[]-".contains(letter)
}

/// Whether text is plain words, names no secret, and is no address with credentials or a query.
fn is_plain_text(text: &str) -> bool {
    let names_a_secret =
        |hump: &[u8]| is_among(SECRET_WORDS, hump) || is_among(SHORT_SECRET_WORDS, hump);
    let has_credentials = |part: &str| part.contains(':') && part.contains(['@', '?', '#']);
    // A host is no secret, however it is spelt.
    let rest = match text.split_once("://") {
        Some((scheme, rest))
            if words(scheme).count() <= 2 && !rest.contains(char::is_whitespace) =>
        {
            rest.trim_start_matches(is_in_host)
        }
        _ => text,
    };
    !text.split_whitespace().any(has_credentials)
        && !text.contains("\"env\"")
        && rest.bytes().filter(u8::is_ascii_digit).count() <= 14
        && words(rest).all(|word| is_plain_word(word) && !humps(word).any(names_a_secret))
}

/// Whether a path exists, or is plain words below a directory that does.
fn is_plain_path(path: &Path) -> bool {
    let existing = path.ancestors().find(|above| above.exists());
    // A key in base64 can start with a slash.
    let existing = existing.filter(|above| above.parent().is_some());
    let rest = existing.and_then(|above| path.strip_prefix(above).ok());
    path.is_absolute() && rest.is_some_and(|rest| is_plain_text(&rest.to_string_lossy()))
}

/// A model's id has dates, versions and accounts in it.
fn is_model(name: &str, text: &str) -> bool {
    let is_part = |word: &str| is_plain_word(word) || word.len() <= 12;
    words(name).any(|word| word.eq_ignore_ascii_case("model"))
        && !text.contains("://")
        && words(text).all(is_part)
}

/// A cloud's region, or the hosts that need no proxy, however many digits they have.
fn is_place(name: &str, text: &str) -> bool {
    let is_region = words(name).any(|word| is_among("REGION LOCATION ZONE", word.as_bytes()));
    let is_in_list = |letter| is_in_host(letter) || ",/* ".contains(letter);
    is_region && text.contains('-') && words(text).all(|word| word.len() <= 12)
        || name.eq_ignore_ascii_case("NO_PROXY") && text.chars().all(is_in_list)
}

fn is_variable_name(text: &str) -> bool {
    let is_word =
        |word: &str| word.bytes().all(|byte| byte.is_ascii_uppercase()) && is_plain_word(word);
    text.contains('_') && text.split('_').all(is_word)
}

/// Whether the value of a variable may be stored.
pub fn variable(name: &str, value: &OsText) -> bool {
    let text = value.to_string_lossy();
    // `SKIP_AUTH=1` is a switch.
    if has_secret_name(name)
        && !(name.ends_with("_AUTH") && is_among("0 1 true false", value.bytes()))
    {
        return value.path().is_absolute() && value.path().exists();
    }
    let is_harmless = |entry: &Path| entry.as_os_str().is_empty() || is_plain_path(entry);
    name == "PATH"
        || text.len() <= LONGEST_SETTING && is_plain_text(&text)
        || is_model(name, &text)
        || is_place(name, &text)
        || std::env::split_paths(value).all(|entry| is_harmless(&entry))
}

/// Whether a value on a command line may be stored and shown. `option` is what it follows, and
/// `directory` is what a relative path starts from.
pub fn argument(option: &str, value: &OsText, directory: &Path) -> bool {
    let (text, path) = (value.to_string_lossy(), directory.join(value.path()));
    if takes_a_secret(option) {
        return !value.is_empty() && path.exists();
    }
    is_plain_text(&text)
        || is_variable_name(&text)
        || is_model(option, &text)
        || is_plain_path(&path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_judged_by_its_value_whatever_its_name() {
        let is_harmless = |pair: &str| {
            let (name, value) = pair.split_once('=').unwrap();
            variable(name, &value.into())
        };
        for pair in [
            "RUST_LOG=my_crate=debug,hyper=info",
            "NODE_OPTIONS=--max-old-space-size=4096",
            "VIRTUAL_ENV_PROMPT=(.venv) ",
            "KUBECONFIG=/etc/none:/usr/none",
            "PYTHON=python3.12",
            "DATABASE_URL=postgres://db1.internal:5432/shop",
            "ANTHROPIC_MODEL=arn:aws:bedrock:us-east-1:123456789012:inference-profile/a1b2c3d4e5f6",
            "LANG=de_DE@euro",
            "CLOUD_ML_REGION=us-central1",
            "no_proxy=localhost,127.0.0.1,10.0.0.0/8,192.168.0.0/16,*.internal",
            "GOOGLE_APPLICATION_CREDENTIALS=/etc",
        ] {
            assert!(is_harmless(pair), "{pair}");
        }
        for pair in [
            "GH_TOKEN=1",
            "CLAUDE_GITHUB_PAT=plain",
            "CLAUDE_SLACK_WEBHOOK=https://hooks.example/a",
            "CLAUDE_OTHER=ghp_16C7e42F292c6912E7710c838347Ae178B4a",
            "ANTHROPIC_BEDROCK_BASE_URL=https://proxy.example/9fQk27LmZx/v1",
            "ANTHROPIC_BASE_URL=https://example.org/?code=1",
            "HTTPS_PROXY=http://user:word@proxy",
            "DATABASE_URL=sqlserver://db:1433;database=shop;user=sa;password=word",
            "CARD=4111-1111-1111-1111",
            "UNNAMED=/x9Qk2Lm+Zr/abc",
            "UNNAMED=hunter2",
            "UNNAMED=QzXwRtYpLkMnBv",
            r#"CLAUDE_EXTRA={"apiKey":"x"}"#,
        ] {
            assert!(!is_harmless(pair), "{pair}");
        }
    }

    #[test]
    fn an_argument_is_judged_by_its_value_and_its_option() {
        for (option, value, expected) in [
            ("--append-system-prompt", "Mind the gap. 日本語で答えて", true),
            ("--allowedTools", "Bash(git push:*)", true),
            ("--permission-mode", "bypassPermissions", true),
            ("--settings", r#"{"cleanupPeriodDays":90}"#, true),
            ("--auth-type", "openai", true),
            ("--key", "Cargo.toml", true),
            ("--openai-api-key", "plain", false),
            ("-k", "plain", false),
            ("--mcp-config", r#"{"mcpServers":{"db":{"env":{"DB":"plain"}}}}"#, false),
            ("--allowedTools", "Bash(curl -H 'Authorization: Bearer plain')", false),
        ] {
            let directory = Path::new(env!("CARGO_MANIFEST_DIR"));
            assert_eq!(argument(option, &value.into(), directory), expected, "{option} {value}");
        }
    }
}
