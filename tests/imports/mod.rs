//! The imports in `src/` run one way.

mod modules;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use modules::ModulePath;
use regex::Regex;
use walkdir::WalkDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// For each module, the modules that it imports, each with a file that does so. Edges join the
/// members of one folder: its own file is `folder::mod`, and a subfolder is all that is in it.
type Graph = BTreeMap<String, BTreeMap<String, String>>;

/// The source of each module in `src/`, without those that only tests use.
fn sources() -> BTreeMap<ModulePath, String> {
    let src = Path::new(ROOT).join("src");
    let mut sources = BTreeMap::new();
    for entry in WalkDir::new(&src) {
        let file = entry.unwrap().into_path();
        if let Some(name) = file.strip_prefix(&src).unwrap().to_str().unwrap().strip_suffix(".rs") {
            let parts = name.split('/').filter(|part| *part != "mod" && name != "main");
            let module: ModulePath = parts.map(String::from).collect();
            sources.insert(module, fs::read_to_string(&file).unwrap());
        }
    }
    let declaration = Regex::new(r"#\[cfg\(test\)\]\n(?:pub\S* )?mod (\w+);").unwrap();
    let mut for_tests = Vec::new();
    for (module, source) in &sources {
        for found in declaration.captures_iter(source) {
            for_tests.push([&module[..], &[found[1].into()]].concat());
        }
    }
    sources.retain(|module, _| !for_tests.iter().any(|test| module.starts_with(test)));
    sources
}

fn graph(sources: &BTreeMap<ModulePath, String>) -> Graph {
    let mut graph = Graph::new();
    for (module, source) in sources {
        for path in modules::imports(module, source) {
            // `#[path]` gives these other names. `os` stands for either system's folder.
            for system in ["linux", "macos"] {
                let rename = |part: &String| match &**part {
                    "os" => system.into(),
                    "macos_arguments" => "macos".into(),
                    _ => part.clone(),
                };
                let mut target: ModulePath = path.iter().map(rename).collect();
                while !sources.contains_key(&target) && target.pop().is_some() {}
                let depth = module.iter().zip(&target).take_while(|(a, b)| a == b).count();
                let member = |path: &[String]| match path.get(..=depth) {
                    Some(member) => member.join("::"),
                    None => [path, &["mod".into()]].concat().join("::"),
                };
                if *module != target {
                    let edges = graph.entry(member(module)).or_default();
                    edges.entry(member(&target)).or_insert_with(|| module.join("/"));
                }
            }
        }
    }
    graph
}

/// The shortest circle through each module that is in one, in words.
fn circles(graph: &Graph) -> Vec<String> {
    let mut circles = BTreeMap::new();
    for start in graph.keys() {
        let (mut routes, mut seen) = (vec![vec![start]], BTreeSet::new());
        while !routes.is_empty() {
            let route = routes.remove(0);
            let Some(edges) = graph.get(route[route.len() - 1]) else { continue };
            if edges.contains_key(start) {
                let steps = route.iter().zip(route[1..].iter().chain([&start]));
                let steps = steps.map(|(from, to)| format!("{} imports {to}", graph[*from][*to]));
                let members: BTreeSet<_> = route.iter().copied().collect();
                circles.entry(members).or_insert_with(|| steps.collect::<Vec<_>>().join(", "));
                break;
            }
            for next in edges.keys().filter(|next| seen.insert(*next)) {
                routes.push([&route[..], &[next]].concat());
            }
        }
    }
    circles.into_values().collect()
}

#[test]
fn no_imports_run_in_a_circle() {
    let graph = graph(&sources());
    assert!(graph["cli"].contains_key("ops") && graph["tmux::mod"].contains_key("tmux::client"));
    let circles = circles(&graph);
    assert!(circles.is_empty(), "imports run in a circle:\n{}", circles.join("\n"));
}

#[test]
fn a_module_imports_none_that_the_docs_list_above_it() {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/code.md")).unwrap();
    let lines = page.lines().skip_while(|line| *line != "src/").skip(1);
    let mut line_of = BTreeMap::new();
    for (number, line) in lines.map_while(|line| line.strip_prefix("  ")).enumerate() {
        for name in line.split("  ").next().unwrap().split(", ") {
            line_of.insert(name.trim_end_matches('/').trim_end_matches(".rs"), number);
        }
    }
    assert!(line_of["cli"] < line_of["model"]);
    let mut upward = Vec::new();
    for (from, edges) in &graph(&sources()) {
        for (to, file) in edges {
            if line_of.get(&**from).zip(line_of.get(&**to)).is_some_and(|(from, to)| to < from) {
                upward.push(format!("{file} imports {to}"));
            }
        }
    }
    assert!(upward.is_empty(), "against the order in docs/code.md:\n{}", upward.join("\n"));
}

#[test]
fn circles_are_found_between_folders_and_through_a_folders_own_file() {
    let files = [
        ("a", "pub use one::One;"),
        ("a/one", "use super::Shared;"),
        ("a/two", "use crate::b::three::Three;"),
        ("b", ""),
        ("b/three", "fn f() { crate::a::one::f() }"),
    ];
    let sources =
        files.map(|(name, source)| (name.split('/').map(String::from).collect(), source.into()));
    assert_eq!(
        circles(&graph(&sources.into())),
        ["a/two imports b, b/three imports a", "a imports a::one, a/one imports a::mod"]
    );
}
