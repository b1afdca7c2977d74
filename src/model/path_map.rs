//! What the paths of another machine are called on this one.

use std::path::{Path, PathBuf};

use super::os_text::OsText;

/// Pairs of old and new. The longest old one that fits wins, and of equals the last.
#[derive(Clone, Debug, Default)]
pub struct PathMap(pub Vec<(PathBuf, PathBuf)>);

impl PathMap {
    /// Only whole components match: `/a/b` is not a start of `/a/bc`.
    pub fn path(&self, text: &OsText) -> OsText {
        let fitting = (self.0.iter())
            .filter_map(|(old, new)| Some((old, new, text.path().strip_prefix(old).ok()?)));
        match fitting.max_by_key(|(old, ..)| old.components().count()) {
            Some((_, new, rest)) if rest == Path::new("") => OsText::new(new),
            Some((_, new, rest)) => OsText::new(new.join(rest)),
            None => text.clone(),
        }
    }

    /// An argument that is a path, or ends in one after `=`.
    pub fn argument(&self, word: &OsText) -> OsText {
        let bytes = word.bytes();
        let value =
            bytes.iter().position(|&byte| byte == b'=').filter(|_| !bytes.starts_with(b"/"));
        let (option, value) = bytes.split_at(value.map_or(0, |at| at + 1));
        OsText::from_bytes(&[option, self.path(&OsText::from_bytes(value)).bytes()].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_start_of_whole_components_is_replaced_once() {
        let pairs = [("/a", "/x"), ("/a/b/", "/a"), ("/x", "/y")];
        let map = PathMap(pairs.map(|(old, new)| (old.into(), new.into())).into());
        for (old, new) in [
            ("/a", "/x"),
            ("/a/b/c", "/a/c"),
            ("/a/bc", "/x/bc"),
            ("/ab", "/ab"),
            ("a/b", "a/b"),
            ("/a/k=/a", "/x/k=/a"),
            ("--add-dir=/a/c", "--add-dir=/x/c"),
            ("see /a", "see /a"),
        ] {
            assert_eq!(map.argument(&old.into()), new);
        }
    }
}
