//! Reads which modules a Rust file imports.

use std::sync::LazyLock;

use regex::Regex;

/// A module's path below the crate's root, or an item's.
pub type ModulePath = Vec<String>;

/// Comments and literals, which are dropped, and then the tokens that are kept.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let dropped = r###"//[^\n]*|b?r##"(?s:.*?)"##|b?r#"(?s:.*?)"#|b?r"[^"]*"|"(?s:\\.|[^"\\])*"|'(?:\\.|[^'\\])'"###;
    Regex::new(&format!(r"{dropped}|(\w+|::|\S)")).unwrap()
});

/// Every path in the source of `module` that may lead into the crate, made absolute. Its unit
/// tests are left out. A path that starts with any other name is taken to start at a child.
pub fn imports(module: &[String], source: &str) -> Vec<ModulePath> {
    let code = source.split("\nmod tests {").next().unwrap();
    let tokens: Vec<_> =
        TOKEN.captures_iter(code).filter_map(|found| Some(found.get(1)?.as_str())).collect();
    let (mut paths, mut rest) = (Vec::new(), &tokens[..]);
    while !rest.is_empty() {
        rest = match rest {
            ["pub", "(", "in", after @ ..] => read_tree(after, Vec::new(), &mut Vec::new()),
            [_, "::", ..] => read_tree(rest, module.to_vec(), &mut paths),
            _ => &rest[1..],
        };
    }
    paths
}

/// Reads `a::b` or `a::{b, c::d}` into `paths`, and returns the tokens after it.
fn read_tree<'a>(
    tokens: &'a [&'a str],
    mut path: ModulePath,
    paths: &mut Vec<ModulePath>,
) -> &'a [&'a str] {
    let [first, rest @ ..] = tokens else {
        return tokens;
    };
    match *first {
        "{" => {
            let mut rest = rest;
            loop {
                rest = match rest {
                    ["}", after @ ..] => return after,
                    [",", after @ ..] | ["as", _, after @ ..] => after,
                    _ => read_tree(rest, path.clone(), paths),
                };
            }
        }
        "crate" => path.clear(),
        "super" => _ = path.pop(),
        "self" => {}
        name => path.push(name.into()),
    }
    if let ["::", after @ ..] = rest {
        return read_tree(after, path, paths);
    }
    paths.push(path);
    rest
}

#[test]
fn nested_relative_and_inline_paths_are_found_but_no_text_is() {
    let source = r#"
        use super::b::{self, c::{D as E, F}};
        // crate::comment
        fn f() { crate::g::h('"', "crate::text"); child::i(); }
    "#;
    let found = imports(&["top".into(), "a".into()], source);
    let found: Vec<_> = found.iter().map(|path| path.join("::")).collect();
    assert_eq!(found, ["top::b", "top::b::c::D", "top::b::c::F", "g::h", "top::a::child::i"]);
}
