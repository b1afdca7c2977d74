//! Takes an agent's command line apart.

use serde::Deserialize;

use crate::host::Process;
use crate::model::OsText;

/// The words that name the program, and its arguments. For `node --flag cli.js a` the first three
/// words name the program.
pub fn split(argv: &[OsText]) -> (&[OsText], &[OsText]) {
    const INTERPRETERS: &[&str] =
        &["node", "nodejs", "bun", "sh", "dash", "bash", "zsh", "python", "Python", "perl", "ruby"];
    const TAKES_A_VALUE: &[&str] = &["-r", "--require", "--import", "--loader"];
    let Some(program) = argv.first() else { return (argv, argv) };
    let mut script = 0;
    let without_version =
        program.file_name().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if INTERPRETERS.contains(&without_version) {
        script = 1;
        while let Some(option) = argv.get(script).filter(|word| is_option(word)) {
            if option == "-c" || option == "-lc" {
                return argv.split_at(1);
            }
            script += 1 + usize::from(TAKES_A_VALUE.iter().any(|known| option == known));
        }
    }
    argv.split_at((script + 1).min(argv.len()))
}

/// The program or script that a command line runs.
pub fn program(argv: &[OsText]) -> Option<&OsText> {
    split(argv).0.last()
}

pub fn arguments_of(process: &Process) -> &[OsText] {
    split(process.argv()).1
}

fn is_option(word: &OsText) -> bool {
    word.len() > 1 && word.bytes().starts_with(b"-")
}

/// Which of an agent's options take values.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grammar {
    pub switches: Vec<String>,
    /// A switch may be followed by `true` or `false`, which is then its value.
    pub switches_take_booleans: bool,
    pub one_value: Vec<String>,
    pub optional_value: Vec<String>,
    pub lists: Vec<String>,
    /// Any other option takes one word, unless that looks like a prompt.
    #[serde(skip)]
    pub others_take_one_word: bool,
}

/// An option with its values, or a word that belongs to no option.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// Without any `=value`. Empty for a positional word.
    pub option: String,
    pub values: Vec<OsText>,
    /// As they were given.
    pub words: Vec<OsText>,
    /// Not in the grammar: its values are a guess.
    pub unknown: bool,
}

impl Argument {
    pub fn new(option: &str, values: Vec<OsText>) -> Self {
        let words = std::iter::once(option.into()).chain(values.clone()).collect();
        Self { option: option.into(), values, words, unknown: false }
    }

    fn positional(word: &OsText) -> Self {
        let words = vec![word.clone()];
        Self { option: String::new(), values: words.clone(), words, unknown: false }
    }

    /// `--option=value`, the one form in which no value is taken for an option.
    pub fn attached(option: &str, value: &str) -> Self {
        let words = vec![OsText::new(format!("{option}={value}"))];
        Self { words, ..Self::new(option, vec![value.into()]) }
    }

    pub fn is_positional(&self) -> bool {
        self.option.is_empty()
    }

    pub fn is(&self, options: &[impl AsRef<str>]) -> bool {
        options.iter().any(|option| option.as_ref() == self.option)
    }

    pub fn value(&self) -> Option<&str> {
        self.values.first()?.to_str()
    }
}

impl Grammar {
    pub fn parse(&self, args: &[OsText]) -> Vec<Argument> {
        let mut parsed = Vec::new();
        let mut rest = args;
        while let Some((word, after)) = rest.split_first() {
            rest = after;
            if word == "--" {
                parsed.extend(rest.iter().map(Argument::positional));
                break;
            } else if !is_option(word) {
                parsed.push(Argument::positional(word));
            } else if let Some((option, value)) = self.attached_value(word) {
                let words = vec![word.clone()];
                parsed.push(Argument { option, values: vec![value], words, unknown: false });
            } else if let Some((first, others)) = self.bundle(word) {
                parsed.push(Argument::new(&first, Vec::new()));
                parsed.extend(self.parse(&[&[others], rest].concat()));
                break;
            } else {
                let option = word.to_string();
                let count = self.value_count(&option, rest);
                let taken = count.unwrap_or_else(|| self.guess_count(rest));
                let values = rest[..taken].to_vec();
                rest = &rest[taken..];
                let words = [std::slice::from_ref(word), &values].concat();
                parsed.push(Argument { option, values, words, unknown: count.is_none() });
            }
        }
        parsed
    }

    pub fn has(&self, args: &[OsText], options: &[impl AsRef<str>]) -> bool {
        last(&self.parse(args), options).is_some()
    }

    /// The value of the last of these options.
    pub fn value(&self, args: &[OsText], options: &[impl AsRef<str>]) -> Option<String> {
        Some(last(&self.parse(args), options)?.value()?.to_owned())
    }

    /// The values of all of these options.
    pub fn values(&self, args: &[OsText], options: &[&str]) -> Vec<OsText> {
        let given = self.parse(args).into_iter().filter(|argument| argument.is(options));
        given.flat_map(|argument| argument.values).collect()
    }

    /// The words that belong to no option.
    pub fn positionals(&self, args: &[OsText]) -> Vec<OsText> {
        words(self.parse(args).into_iter().filter(Argument::is_positional))
    }

    /// How many of the following words a known option takes.
    fn value_count(&self, option: &str, rest: &[OsText]) -> Option<usize> {
        let first = rest.len().min(1);
        let is_in = |options: &[String]| options.iter().any(|known| known == option);
        if is_in(&self.switches) {
            let is_boolean = rest.first().is_some_and(|word| word == "true" || word == "false");
            Some(usize::from(self.switches_take_booleans && is_boolean))
        } else if is_in(&self.one_value) {
            Some(first)
        } else if is_in(&self.optional_value) {
            Some(plain_words(rest).min(1))
        } else if is_in(&self.lists) {
            Some(first + plain_words(&rest[first..]))
        } else {
            None
        }
    }

    /// How many of the following words to give to an option that is not in the grammar.
    fn guess_count(&self, rest: &[OsText]) -> usize {
        if !self.others_take_one_word {
            return plain_words(rest);
        }
        // A sentence in Japanese has no spaces.
        let is_sentence = |word: &OsText| {
            let text = word.to_string_lossy();
            text.contains(char::is_whitespace) || !text.is_ascii() && !text.contains('/')
        };
        usize::from(rest.first().is_some_and(|word| !is_option(word) && !is_sentence(word)))
    }

    /// `--option=value`, or `-ovalue`.
    fn attached_value(&self, word: &OsText) -> Option<(String, OsText)> {
        let bytes = word.bytes();
        if self.value_count(&word.to_string(), &[]).is_some() {
            return None;
        }
        let (option, value) = if bytes.starts_with(b"--") {
            let equals = bytes.iter().position(|&byte| byte == b'=')?;
            (&bytes[..equals], &bytes[equals + 1..])
        } else {
            let (short, value) = bytes.split_at(2);
            let known = self.value_count(str::from_utf8(short).ok()?, &["value".into()]);
            (known == Some(1) && !value.is_empty()).then_some((short, value))?
        };
        Some((String::from_utf8_lossy(option).into(), OsText::from_bytes(value)))
    }

    /// `-ab` as `-a` and `-b`, where `-a` is a switch.
    fn bundle(&self, word: &OsText) -> Option<(String, OsText)> {
        let (first, others) = word.to_str()?.split_at_checked(2)?;
        (self.switches.iter().any(|known| known == first) && !others.is_empty())
            .then(|| (first.into(), OsText::new(format!("-{others}"))))
    }
}

fn plain_words(words: &[OsText]) -> usize {
    words.iter().take_while(|word| !is_option(word)).count()
}

pub fn words(arguments: impl IntoIterator<Item = Argument>) -> Vec<OsText> {
    arguments.into_iter().flat_map(|argument| argument.words).collect()
}

/// The options among some words, without any `=value`.
pub fn options_in(words: &[String]) -> Vec<String> {
    let options = words.iter().filter(|word| word.starts_with('-'));
    options.map(|word| word.split('=').next().unwrap_or_default().to_owned()).collect()
}

pub fn last<'a>(arguments: &'a [Argument], options: &[impl AsRef<str>]) -> Option<&'a Argument> {
    arguments.iter().rfind(|argument| argument.is(options))
}

/// Removes a first prompt that was taken for the value of an option that okaeri does not know.
pub fn drop_first_prompt(arguments: &mut [Argument], was_prompt: impl Fn(&OsText) -> bool) {
    for argument in arguments.iter_mut().filter(|argument| argument.unknown) {
        if let Some(at) = argument.values.iter().position(&was_prompt) {
            argument.values.truncate(at);
            argument.words.truncate(at + 1);
        }
    }
}

pub fn is_uuid(word: &str) -> bool {
    word.len() == 36 && uuid::Uuid::try_parse(word).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::samples::words as line;

    #[test]
    fn an_interpreter_and_its_options_belong_to_the_program() {
        for (argv, program_words) in [
            ("claude --model opus", 1),
            ("node /lib/cli.js --model opus", 2),
            ("/usr/bin/node --no-warnings -r hook.js /lib/cli.js x", 5),
            ("bash -c claude", 1),
            ("node", 1),
            ("/venv/bin/python3.12 /venv/bin/aider main.py", 2),
            ("python -m aider main.py", 3),
        ] {
            assert_eq!(split(&line(argv)).0.len(), program_words, "{argv}");
        }
    }
}
