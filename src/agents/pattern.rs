//! The patterns in a description: for text, and for paths.
//!
//! `{id}` stands for a conversation's id, `{pid}` for a process id, `{tty}` for a terminal such as
//! `pts-3`, and `*` for anything within a line or a path component. In text, a space stands for
//! any white space or none.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use regex::Regex;
use serde::Deserialize;

const PLACEHOLDERS: [&str; 3] = ["{id}", "{pid}", "{tty}"];
const LONGEST: usize = 500;

/// What is known of the placeholders. One that is not known matches any value of its kind.
#[derive(Clone, Copy, Default)]
pub struct Known<'a> {
    pub id: Option<&'a str>,
    pub pid: Option<u32>,
    pub tty: Option<&'a str>,
}

/// Text to look for in a file.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(try_from = "String")]
pub struct TextPattern(String);

impl TryFrom<String> for TextPattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        validate(&source)?;
        Ok(Self(source))
    }
}

impl TextPattern {
    pub fn source(&self) -> &str {
        &self.0
    }

    pub fn with(&self, known: Known) -> Matcher {
        Matcher(compile(&translate(&self.0, known, r"[ \t\r\n]*")))
    }
}

/// A [`TextPattern`] with its known values put in.
pub struct Matcher(Regex);

impl Matcher {
    pub fn is_in(&self, text: &str) -> bool {
        self.0.is_match(text)
    }

    /// What `{id}` stands for in each match, first to last.
    pub fn ids_in(&self, text: &str) -> Vec<String> {
        let ids = self.0.captures_iter(text).filter_map(|found| found.get(1));
        ids.map(|id| id.as_str().to_owned()).collect()
    }
}

/// A path below some directory. If it ends in `/`, it names a directory.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(try_from = "String")]
pub struct PathPattern(String);

/// A path that fits a [`PathPattern`].
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub path: PathBuf,
    /// What `{id}` stands for, if the pattern has it.
    pub id: Option<String>,
}

impl TryFrom<String> for PathPattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        validate(&source)?;
        let is_name = |part: &str| !matches!(part, "" | "." | ".." | "~") && !part.starts_with('$');
        if !source.strip_suffix('/').unwrap_or(&source).split('/').all(is_name) {
            return Err(format!("`{source}` must be a path inside `home`, and relative to it"));
        }
        Ok(Self(source))
    }
}

impl PathPattern {
    pub fn source(&self) -> &str {
        &self.0
    }

    pub fn is_directory(&self) -> bool {
        self.0.ends_with('/')
    }

    fn parts(&self) -> impl Iterator<Item = &str> {
        self.0.split_terminator('/')
    }

    /// The pattern of the directories that these paths are in, unless that is the root.
    pub fn parent(&self) -> Option<Self> {
        let (parent, _) = self.0.trim_end_matches('/').rsplit_once('/')?;
        Some(Self(format!("{parent}/")))
    }

    /// The pattern of the last component alone.
    pub fn name(&self) -> Self {
        let start = self.parent().map_or(0, |parent| parent.0.len());
        Self(self.0[start..].into())
    }

    /// The paths that exist and fit. A directory that cannot be listed is an error.
    pub fn find(&self, root: &Path, known: Known) -> io::Result<Vec<Found>> {
        let mut found = vec![Found { path: root.to_owned(), id: None }];
        for part in self.parts() {
            let name = fill(part, known);
            if is_literal(&name) {
                found.iter_mut().for_each(|found| found.path.push(&name));
            } else {
                found = entries_named(&found, &name_regex(part, known))?;
            }
        }
        let mut existing = Vec::new();
        for Found { path, id } in found {
            let metadata = unless_absent(path.metadata(), &path)?;
            if metadata.is_some_and(|metadata| metadata.is_dir() == self.is_directory()) {
                let id = id.or(known.id.filter(|_| self.0.contains("{id}")).map(str::to_owned));
                existing.push(Found { path, id });
            }
        }
        existing.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(existing)
    }

    /// Whether a path fits, be it there or not.
    pub fn fit(&self, root: &Path, path: &Path, known: Known) -> Option<Found> {
        let mut components = path.strip_prefix(root).ok()?.components();
        let mut id = None;
        for part in self.parts() {
            let Component::Normal(name) = components.next()? else { return None };
            let name = name.to_string_lossy();
            let captures = name_regex(part, known).captures(&name)?;
            id = id.or(captures.get(1).map(|id| id.as_str().to_owned()));
        }
        components.next().is_none().then(|| Found { path: path.to_owned(), id })
    }
}

fn entries_named(directories: &[Found], name: &Regex) -> io::Result<Vec<Found>> {
    let mut found = Vec::new();
    for directory in directories {
        let entries = unless_absent(fs::read_dir(&directory.path), &directory.path)?;
        for entry in entries.into_iter().flatten() {
            let entry = entry?;
            if let Some(captures) = name.captures(&entry.file_name().to_string_lossy()) {
                let id = captures.get(1).map(|id| id.as_str().to_owned());
                found.push(Found { path: entry.path(), id: directory.id.clone().or(id) });
            }
        }
    }
    Ok(found)
}

/// Nothing if the path does not exist. Any other error is given the path's name.
pub fn unless_absent<T>(result: io::Result<T>, path: &Path) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => {
            Err(io::Error::new(error.kind(), format!("cannot read {}: {error}", path.display())))
        }
    }
}

fn validate(source: &str) -> Result<(), String> {
    if source.trim_matches([' ', '*']).is_empty() {
        return Err("this pattern would match anything; give it some text".into());
    }
    if source.len() > LONGEST {
        return Err(format!("a pattern may have {LONGEST} bytes at most"));
    }
    for (start, _) in source.match_indices('{') {
        let Some((word, _)) = source[start + 1..].split_once('}') else {
            continue;
        };
        let is_word = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphabetic());
        if is_word && !PLACEHOLDERS.contains(&format!("{{{word}}}").as_str()) {
            return Err(format!("unknown placeholder {{{word}}}; use {}", PLACEHOLDERS.join(", ")));
        }
    }
    Ok(())
}

fn is_literal(part: &str) -> bool {
    !part.contains('*') && !PLACEHOLDERS.iter().any(|placeholder| part.contains(placeholder))
}

/// Puts in the values that are known.
fn fill(source: &str, known: Known) -> String {
    let pid = known.pid.map(|pid| pid.to_string());
    let mut filled = source.to_owned();
    for (name, value) in PLACEHOLDERS.into_iter().zip([known.id, pid.as_deref(), known.tty]) {
        filled = filled.replace(name, value.unwrap_or(name));
    }
    filled
}

fn name_regex(part: &str, known: Known) -> Regex {
    compile(&format!("^{}$", translate(part, known, " ")))
}

fn compile(expression: &str) -> Regex {
    Regex::new(expression).expect("a pattern is short, and its text is escaped")
}

/// The regular expression for a pattern. Its first group is the id.
fn translate(source: &str, known: Known, space: &str) -> String {
    const WORD: &str = "[A-Za-z0-9_][A-Za-z0-9_-]*";
    let mut expression = String::new();
    let mut rest = source;
    while let Some(first) = rest.chars().next() {
        let placeholder = PLACEHOLDERS.into_iter().find(|word| rest.starts_with(word));
        let (token, after) = rest.split_at(placeholder.map_or(first.len_utf8(), str::len));
        let before = &source[..source.len() - rest.len()];
        expression += &match token {
            "{id}" => format!("({})", known.id.map_or(WORD.into(), regex::escape)),
            "{tty}" => known.tty.map_or(WORD.into(), regex::escape),
            "{pid}" => {
                let digits = known.pid.map_or("[0-9]+".into(), |pid| pid.to_string());
                boundary(before.chars().last()) + &digits + &boundary(after.chars().next())
            }
            "*" => r"[^\n]*?".into(),
            " " => space.into(),
            _ => regex::escape(token),
        };
        rest = after;
    }
    expression
}

/// Keeps process 12 from matching 123, unless the pattern's own text adjoins the number.
fn boundary(neighbour: Option<char>) -> String {
    let adjoins = neighbour.is_some_and(|c| c.is_ascii_alphanumeric() || c == '_');
    if adjoins { String::new() } else { r"(?-u:\b)".into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(source: &str) -> TextPattern {
        source.to_owned().try_into().unwrap()
    }

    fn path(source: &str) -> PathPattern {
        source.to_owned().try_into().unwrap()
    }

    #[test]
    fn a_pid_is_a_whole_number_and_a_star_stays_in_its_line() {
        let log = "pid=123 open a\npid=12 idle\npid=412 open b\npid=12 open c\npid=12 x open d";
        let known = Known { pid: Some(12), ..Known::default() };
        assert_eq!(text("{pid}*open {id}").with(known).ids_in(log), ["c", "d"]);
        assert!(text("run_{pid}_x").with(known).is_in("run_12_x"));
    }

    #[test]
    fn a_space_is_any_white_space_and_the_rest_is_literal() {
        let pattern = text(r#"{ "id": "{id}", "at": [.+]"#);
        let json = "{\"id\":\"a-1\",\r\n  \"at\": [.+]} {\"id\":\"b\",\"at\":[xx]}";
        assert_eq!(pattern.with(Known::default()).ids_in(json), ["a-1"]);
        assert!(text("{id}").with(Known::default()).ids_in("--").is_empty());
    }

    #[test]
    fn paths_are_found_with_their_ids() {
        let root = tempfile::Builder::new().prefix("[a]*").tempdir().unwrap();
        for file in ["s/x/1_a.jsonl", "s/y/2_b.jsonl", "s/y/2_b.jsonl.bak", "s/z", "d/a/f"] {
            let file = root.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "").unwrap();
        }
        let ids = |source, id| -> Vec<String> {
            let found = path(source).find(root.path(), Known { id, ..Known::default() });
            found.unwrap().into_iter().map(|found| found.id.unwrap()).collect()
        };
        assert_eq!(ids("s/*/*_{id}.jsonl", None), ["a", "b"]);
        assert_eq!(ids("s/*/*_{id}.jsonl", Some("b")), ["b"]);
        assert_eq!(ids("s/{id}/", None), ["x", "y"]);
        assert_eq!(ids("d/{id}/", Some("a")), ["a"]);
        assert!(ids("gone/*/{id}", None).is_empty());
    }

    #[test]
    fn a_directory_that_cannot_be_listed_is_an_error() {
        let root = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink("s", root.path().join("s")).unwrap();
        assert!(path("s/{id}").find(root.path(), Known::default()).is_err());
    }

    #[test]
    fn a_path_that_leaves_the_root_does_not_fit() {
        let fits = |to: &str| {
            path("s/*/{id}/").fit(Path::new("/h"), Path::new(to), Known::default()).is_some()
        };
        assert!(fits("/h/s/x/a"));
        for other in ["/h/s/../a", "/other/s/x/a", "/h/s/x/a/b", "/h/s/x"] {
            assert!(!fits(other), "{other}");
        }
    }

    #[test]
    fn mistakes_are_refused() {
        for source in ["", " * ", "{ID}", "{session}", &"x".repeat(501)] {
            assert!(TextPattern::try_from(source.to_owned()).is_err(), "{source}");
        }
        for source in ["/etc/{id}", "../{id}", "a//b", "~/x", "$HOME/x"] {
            assert!(PathPattern::try_from(source.to_owned()).is_err(), "{source}");
        }
    }
}
