//! The command line, parsed by Claude Code's rules: `<x>` takes the next word whatever it is,
//! `[x]` takes it unless it is an option, and `<x...>` goes on until the next option.

use anyhow::{Context, Result};

use crate::switches::Switches;

const OPTIONS: &str = "\
--add-dir <directories...>
--agent <agent>
--agents <json-or-file>
--allow-dangerously-skip-permissions
--allowedTools, --allowed-tools <tools...>
--append-system-prompt <prompt>
--background, --bg
--bare
--betas <betas...>
--chrome
-c, --continue
--dangerously-skip-permissions
-d, --debug [filter]
--debug-file <path>
--disallowedTools, --disallowed-tools <tools...>
--effort <level>
--fallback-model <model>
--fork-session
-h, --help
--ide
--mcp-config <configs...>
--model <model>
-n, --name <name>
--no-chrome
--no-session-persistence
--output-format <format>
--permission-mode <mode>
--plugin-dir <path>
-p, --print
--rc, --remote-control [name]
--restricted
-r, --resume [value]
--safe-mode
--sdk-url <url>
--session-id <uuid>
--setting-sources <sources>
--settings <file-or-json>
--strict-mcp-config
--system-prompt <prompt>
--tools <tools...>
--verbose
-v, --version
-w, --worktree [name]
";

/// The accepted options, one to a line.
pub fn options(switches: &Switches) -> String {
    OPTIONS.to_owned() + &switches.text("options").unwrap_or_default()
}

pub fn help(options: &str) -> String {
    let lines: Vec<_> = options.lines().map(|line| format!("  {line}")).collect();
    let usage = "Usage: claude [options] [command] [prompt]";
    format!("{usage}\n\nOptions:\n{}", lines.join("\n"))
}

#[derive(Default)]
pub struct Arguments {
    /// Each option given, under its last spelling in the table, with its values.
    given: Vec<(String, Vec<String>)>,
    pub prompt: Option<String>,
}

impl Arguments {
    pub fn parse(words: &[String], options: &str) -> Result<Self> {
        let mut parsed = Self::default();
        let mut words = words.iter().cloned().peekable();
        let is_value = |word: &String| !word.starts_with('-') || word == "-";
        while let Some(word) = words.next() {
            if word == "--" {
                parsed.prompt = parsed.prompt.or(words.next());
                break;
            }
            if is_value(&word) {
                parsed.prompt.get_or_insert(word);
                continue;
            }
            let (flag, attached) = match word.split_once('=') {
                Some((flag, value)) => (flag, Some(value.to_owned())),
                None => (word.as_str(), None),
            };
            let option = options
                .lines()
                .find(|line| spellings(line).any(|spelling| spelling == flag))
                .with_context(|| format!("error: unknown option '{word}'"))?;

            let mut values = Vec::from_iter(attached);
            if values.is_empty() {
                if option.contains('<') {
                    let missing = || format!("error: option '{option}' argument missing");
                    values.push(words.next().with_context(missing)?);
                } else if option.contains('[') {
                    values.extend(words.next_if(is_value));
                }
                if option.contains("...") {
                    values.extend(std::iter::from_fn(|| words.next_if(is_value)));
                }
            }
            let name = spellings(option).last().unwrap_or(flag);
            parsed.given.push((name.to_owned(), values));
        }
        Ok(parsed)
    }

    pub fn has(&self, option: &str) -> bool {
        self.given.iter().any(|(name, _)| name == option)
    }

    pub fn values(&self, option: &str) -> impl Iterator<Item = &str> {
        let matching = self.given.iter().filter(move |(name, _)| name == option);
        matching.flat_map(|(_, values)| values).map(String::as_str)
    }

    /// Of an option given twice, the last wins.
    pub fn value(&self, option: &str) -> Option<&str> {
        self.values(option).last()
    }
}

fn spellings(option: &str) -> impl Iterator<Item = &str> {
    option.split([',', ' ']).filter(|word| word.starts_with('-'))
}
