//! Reads the text of a description, and names any mistake in it by line and key.

use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

use super::command_line::options_in;
use super::description::Description;
use super::description_rules;

/// The keys that say which program is meant, and that a fork under another name must not inherit.
const OWN_KEYS: [&str; 3] = ["title", "tested", "program"];
/// The keys that are merged with the inherited ones. Any other replaces what it inherits.
const SECTIONS: [&str; 2] = ["options", "commands"];

/// One file, parsed but not yet joined with what it extends.
pub struct DescriptionFile<'a> {
    pub text: &'a str,
    keys: Table,
}

impl<'a> DescriptionFile<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let keys = text.parse().map_err(|error| toml_mistake(text, &error))?;
        Ok(Self { text, keys })
    }

    /// Checks each key by itself, which gives a mistake its line.
    pub fn check_keys(&self) -> Result<(), String> {
        let checked = toml::from_str::<Description>(self.text);
        checked.map(drop).map_err(|error| toml_mistake(self.text, &error))
    }

    pub fn extends(&self) -> Option<&str> {
        self.keys.get("extends")?.as_str()
    }

    /// Says what is wrong with a key, and where that is written.
    pub fn mistake(&self, key: &str, what: &str) -> String {
        let (table, _) = DeTable::parse_recoverable(self.text);
        let written = table.get_ref().keys().find(|written| written.get_ref() == key);
        match written.map(|written| line_at(self.text, written.span().start)) {
            Some(line) => format!("line {line}, `{key}`: {what}"),
            None => format!("`{key}`, which the file does not set: {what}"),
        }
    }

    /// Its keys on top of inherited ones.
    pub fn over(&self, mut inherited: Table, is_same_agent: bool) -> Table {
        inherited.retain(|key, _| is_same_agent || !OWN_KEYS.contains(&key));
        for (key, value) in self.keys.clone() {
            match (inherited.get_mut(&key), value) {
                (Some(Value::Table(section)), Value::Table(own)) if SECTIONS.contains(&&*key) => {
                    section.extend(own);
                }
                (_, value) => _ = inherited.insert(key, value),
            }
        }
        inherited
    }

    /// Makes the description out of all its keys. `has_code` is for one with its own adapter.
    pub fn build(&self, name: &str, keys: Table, has_code: bool) -> Result<Description, String> {
        if self.keys.get("name").is_some_and(|written| written.as_str() != Some(name)) {
            return Err(self.mistake("name", "an agent is named after its file; remove this key"));
        }
        let mut description: Description =
            keys.try_into().map_err(|error| toml_mistake("", &error))?;
        description.name = name.into();
        if !has_code {
            description_rules::check(&description)
                .map_err(|(key, what)| self.mistake(key, what))?;
            fill_in_defaults(&mut description);
        }
        let variables = description.home_variables().filter(|name| !name.starts_with('-'));
        let variables: Vec<_> = variables.map(str::to_owned).collect();
        description.env.retain(|name| !variables.contains(name));
        description.env.extend(variables);
        if description.title.is_empty() {
            description.title = name.into();
        }
        Ok(description)
    }
}

/// Adds what follows from the other keys, for an agent with no code of its own.
fn fill_in_defaults(description: &mut Description) {
    const USUAL_MEMORY_MB: u64 = 300;
    if description.memory_mb == 0 {
        description.memory_mb = USUAL_MEMORY_MB;
    }
    // With nothing dropped there is no need to tell values from other words.
    description.options.others_take_one_word = !description.keep_positionals;
    let resume_options = options_in(&description.resume);
    if description.has_ids() {
        description.opens.extend(resume_options.last().cloned());
    } else {
        description.options.switches.extend(resume_options.clone());
    }
    let Description { opens, opens_another, new, .. } = &*description;
    let picking = [resume_options, opens.clone(), opens_another.clone(), options_in(new)];
    description.drop.extend(picking.concat());
    // Last, an option that has lost its value cannot take one of okaeri's words for it.
    if !description.resume.iter().any(|word| word == "{args}") {
        description.resume.push("{args}".into());
    }
}

fn toml_mistake(text: &str, error: &toml::de::Error) -> String {
    let at = error.span().map(|span| span.start).filter(|_| !text.is_empty());
    let (table, _) = DeTable::parse_recoverable(text);
    let mut what =
        error.message().replace("u64", "a whole number").replace("a sequence", "a list in [ ]");
    // serde lists every key that there is.
    if let Some((unknown, known)) =
        what.strip_prefix("unknown field `").and_then(|rest| rest.split_once('`'))
    {
        let distance = |key: &&str| strsim::damerau_levenshtein(&unknown.to_lowercase(), key);
        let nearest = known.split('`').skip(1).step_by(2).min_by_key(distance);
        what = format!("unknown key; did you mean `{}`?", nearest.unwrap_or_default());
    }
    let Some(at) = at else { return what };
    match key_at(table.get_ref(), at) {
        Some(key) => format!("line {}, `{key}`: {what}", line_at(text, at)),
        None => format!("line {}: {what}", line_at(text, at)),
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

/// The dotted name of the innermost key that is written at an offset, or whose value is.
fn key_at(table: &DeTable, offset: usize) -> Option<String> {
    table.iter().find_map(|(key, value)| {
        if let DeValue::Table(inner) = value.get_ref()
            && let Some(inner) = key_at(inner, offset)
        {
            return Some(format!("{}.{inner}", key.get_ref()));
        }
        let is_here = key.span().contains(&offset) || value.span().contains(&offset);
        is_here.then(|| key.get_ref().to_string())
    })
}
