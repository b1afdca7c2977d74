//! `okaeri agents`, and the table in the docs that must agree with it.

use okaeri_lab::{Sandbox, Value, programs};

const DOCS: &str = include_str!("../../docs/agents.md");

fn row_in_docs(agent: &Value) -> String {
    let text = |key: &str| agent[key].as_str().unwrap().to_owned();
    let yes_or_no = |key: &str| if agent[key].as_bool().unwrap() { "yes" } else { "no" }.to_owned();
    let tested =
        agent["tested"].as_array().unwrap().iter().map(|version| version.as_str().unwrap());
    let cells = [
        text("title"),
        format!("`{}`", text("name")),
        tested.collect::<Vec<_>>().join(", "),
        text("tie"),
        yes_or_no("flags_visible"),
        yes_or_no("vault"),
        yes_or_no("continue_prompt"),
        yes_or_no("rehearsal"),
    ];
    format!("| {} |", cells.join(" | "))
}

#[test]
fn the_docs_and_the_lab_agree_with_the_descriptions() {
    let listed = Sandbox::new().okaeri(&["agents", "--json"]).success().json();
    let agents = listed["agents"].as_array().unwrap();
    let table = DOCS.lines().skip_while(|line| !line.starts_with("| Agent | `--agent`")).skip(2);
    let in_docs: Vec<_> = table.take_while(|line| line.starts_with('|')).collect();
    assert_eq!(in_docs, agents.iter().map(row_in_docs).collect::<Vec<_>>());
    for agent in agents {
        let pinned = programs::pinned_version(agent["name"].as_str().unwrap());
        assert!(agent["tested"].as_array().unwrap().contains(&pinned.into()), "{agent}");
    }
}

#[test]
fn every_key_that_a_described_agent_ships_with_is_in_the_docs() {
    const KEYS: &str = include_str!("../../docs/describing-an-agent.md");
    let sandbox = Sandbox::new();
    for name in ["aider", "cline", "grok", "kimi", "omp", "pi", "qwen", "vibe"] {
        let description = sandbox.okaeri(&["agents", name]).success().stdout;
        let assignments = description.lines().filter(|line| line.starts_with(char::is_lowercase));
        for key in assignments.map(|line| line.split([' ', '.']).next().unwrap()) {
            let is_explained = [format!("`{key}"), format!("\n{key}")].map(|at| KEYS.contains(&at));
            assert!(is_explained.contains(&true), "{name} has `{key}`");
        }
    }
}

#[test]
fn it_lists_what_is_installed_and_prints_descriptions_that_a_user_can_copy() {
    let sandbox = Sandbox::new();
    sandbox.script(".local/bin/omp", "echo omp/19.0.1");
    sandbox.script(".local/bin/grok", "exit 1");
    let table = sandbox.okaeri(&["agents"]).success().stdout;
    for (name, installed) in [("omp", "19.0.1"), ("grok", "unknown"), ("qwen", "no")] {
        let line = table.lines().find(|line| line.starts_with(name)).unwrap();
        assert_eq!(line.split_whitespace().nth(1), Some(installed), "{table}");
    }

    for name in ["aider", "cline", "grok", "kilo", "kimi", "omp", "pi", "qwen", "vibe"] {
        let description = sandbox.okaeri(&["agents", name]).success().stdout;
        sandbox.write(format!(".config/okaeri/agents/my-{name}.toml"), description);
    }
    sandbox.okaeri(&["agents"]).success().prints("my-kilo");
    sandbox.okaeri(&["agents", "quen"]).exits(2).warns("unknown agent quen");
    sandbox.okaeri(&["agents", "qwen", "--try", "nowhere"]).exits(2).warns("nowhere");
}
