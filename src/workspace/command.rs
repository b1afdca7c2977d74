//! Makes a command line fit to be stored and shown: only words that are plainly no secret are kept.

use std::path::Path;

use crate::model::{OsText, shell};
use crate::store::harmless::has_secret_name;
use crate::store::masking::HIDDEN;

/// Besides the names of secrets, what a secret may follow.
const BEFORE_SECRETS: &[&str] = &["login", "user"];
/// Any word may be a password, so one that is no file and no number has to be among these.
const COMMON_WORDS: &str = "app build check compose dev exec http install local localhost logs main \
    preview run runserver serve server start status test up watch";

fn suggests_secret(name: &str) -> bool {
    has_secret_name(name) || BEFORE_SECRETS.iter().any(|word| name.to_lowercase().contains(word))
}

fn words(argv: &[OsText], cwd: &Path) -> Vec<String> {
    let words: Vec<_> = argv.iter().map(OsText::to_string).collect();
    match &words[..] {
        // npm and others put one title in the place of their arguments.
        [title, rest @ ..] if rest.iter().all(String::is_empty) && !cwd.join(title).exists() => {
            title.split_whitespace().map(String::from).collect()
        }
        _ => words,
    }
}

/// A command as a line for a shell, with every word.
pub fn whole_line(argv: &[OsText], cwd: &Path) -> String {
    shell::line(words(argv, cwd))
}

/// A command as a line for a shell, and whether that has all its words.
pub fn line(argv: &[OsText], cwd: &Path) -> (String, bool) {
    let words = words(argv, cwd);
    let mut shown = Vec::from_iter(words.first().map(|program| shell::line([program])));
    let mut is_whole = true;
    let hides_all = words.first().is_some_and(|program| program.ends_with("pass"));
    for (before, word) in words.iter().zip(words.iter().skip(1)) {
        let (name, value) = match word.split_once('=') {
            Some((name, value)) if is_name(name) => (&word[..=name.len()], value),
            _ => ("", word.as_str()),
        };
        let is_plain = match name {
            "" if is_option(word) => true,
            "" if before.contains(['=', '/']) => is_plain(value, "", cwd),
            "" => is_plain(value, before, cwd),
            name => is_plain(value, name, cwd),
        };
        if is_plain && !hides_all {
            shown.push(quote(word));
        } else {
            shown.push(format!("{name}{HIDDEN}"));
            is_whole = false;
        }
    }
    (shown.join(" "), is_whole)
}

fn quote(word: &str) -> String {
    let is_bare = |c: char| c.is_ascii_alphanumeric() || "-_./:=@".contains(c);
    if word.chars().all(is_bare) && !word.is_empty() && !word.starts_with('=') {
        return word.into();
    }
    shell::line([word])
}

fn is_name(text: &str) -> bool {
    (1..=32).contains(&text.len())
        && text.chars().all(|c| c.is_ascii_alphabetic() || "-_.".contains(c))
}

/// `--name` or `-x`. More letters after one dash may be a value, as in `-psecret`.
fn is_option(word: &str) -> bool {
    match word.strip_prefix("--") {
        Some(name) => name.is_empty() || is_name(name),
        None => word.starts_with('-') && word.len() <= 3,
    }
}

/// Whether a value, which follows the word or the `name=` that is `before`, is plainly no secret.
fn is_plain(value: &str, before: &str, cwd: &Path) -> bool {
    if !value.is_empty() && cwd.join(value).exists() {
        return true;
    }
    if suggests_secret(before) || value.starts_with('-') || value.len() > 64 {
        return false;
    }
    let is_number = |part: &str| part.len() <= 5 && part.chars().all(|c| c.is_ascii_digit());
    let is_common = |part: &str| COMMON_WORDS.split(' ').any(|word| word == part);
    value.split(['.', ':', '/', '-', '_']).all(|part| is_number(part) || is_common(part))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(command: &str) -> (String, bool) {
        let argv: Vec<_> = command.split(' ').map(OsText::from).collect();
        line(&argv, Path::new(env!("CARGO_MANIFEST_DIR")))
    }

    #[test]
    fn the_usual_servers_keep_every_word() {
        for command in [
            "python3 -m http.server 8000 --bind 127.0.0.1",
            "npm run dev -- --port=3000",
            "uvicorn app.main:app --reload --host 0.0.0.0",
            "cargo watch -x run --manifest-path Cargo.toml",
            "docker compose -f src/main.rs up",
            "php -S localhost:8080",
            "vite --open http://localhost:5173/",
        ] {
            assert_eq!(shown(command), (command.into(), true));
        }
        let title = ["npm run dev", "", ""].map(OsText::from);
        assert_eq!(line(&title, Path::new("/")), ("npm run dev".into(), true));
    }

    #[test]
    fn what_may_be_a_secret_is_left_out() {
        for (command, expected) in [
            ("serve --port 80 --token swordfish --quiet", "serve --port 80 --token … --quiet"),
            ("serve --api-key=swordfish", "serve --api-key=…"),
            ("env DB_PASSWORD=1234 serve", "env DB_PASSWORD=… serve"),
            ("mysql -pswordfish", "mysql …"),
            ("sqlplus scott/tigerlily", "sqlplus …"),
            ("rcon localhost 25575 hunter2", "rcon localhost 25575 …"),
            ("redis-cli -a swordfish", "redis-cli -a …"),
            ("psql postgres://ann:swordfish@db/shop", "psql …"),
            ("curl https://example.test/?sig=abc", "curl …"),
            ("ngrok authtoken swordfish", "ngrok … …"),
            ("tool ghp_16C7e42F292c6912E7710c838347Ae178B4a", "tool …"),
            ("tool 550e8400-e29b-41d4-a716-446655440000", "tool …"),
            ("sshpass -p 1234 ssh", "sshpass … … …"),
        ] {
            assert_eq!(shown(command), (expected.into(), false));
        }
    }
}
