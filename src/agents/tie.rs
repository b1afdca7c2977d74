//! The ways in which a description can say which conversation a process is in.

use serde::Deserialize;

use super::pattern::{PathPattern, TextPattern};

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Keys")]
pub enum Tie {
    /// The process holds a file open that has the id in its path. The names in `except` fit that
    /// path and are not ids.
    Open { path: PathPattern, except: Vec<String> },
    /// A file that was written since the process started has `text`. The id is in either.
    File { path: PathPattern, text: TextPattern },
    /// The last line of a log that has `text` holds the id, unless a line with `ended` follows.
    Log { path: PathPattern, text: TextPattern, ended: Option<TextPattern> },
    /// The screen shows the last values of the JSON key `key` in one stored conversation.
    /// `file` is the one to read if the conversation is a directory.
    Shown { key: String, file: Option<PathPattern> },
}

/// A tie as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    open: Option<PathPattern>,
    #[serde(default)]
    except: Vec<String>,
    file: Option<PathPattern>,
    log: Option<PathPattern>,
    shown: Option<String>,
    text: Option<TextPattern>,
    ended: Option<TextPattern>,
    #[serde(rename = "in")]
    within: Option<PathPattern>,
}

impl TryFrom<Keys> for Tie {
    type Error = &'static str;

    fn try_from(keys: Keys) -> Result<Self, Self::Error> {
        let Keys { open, except, file, log, shown, text, ended, within } = keys;
        if open.is_none() && !except.is_empty() {
            return Err("`except` goes only with `open`");
        }
        let tie = match (open, file, log, shown, text, ended, within) {
            (Some(path), None, None, None, None, None, None) => Self::Open { path, except },
            (None, Some(path), None, None, Some(text), None, None) => Self::File { path, text },
            (None, None, Some(path), None, Some(text), ended, None) => {
                Self::Log { path, text, ended }
            }
            (None, None, None, Some(key), None, None, file) => Self::Shown { key, file },
            _ => return Err("expected { open }, { file, text }, { log, text } or { shown }"),
        };
        match &tie {
            Self::Open { path, .. } if !path.source().contains("{id}") => {
                Err("its path needs {id}")
            }
            Self::Log { text, .. } if !text.source().contains("{id}") => Err("its text needs {id}"),
            Self::File { path, text } | Self::Log { path, text, .. } => {
                let has = |word| path.source().contains(word) || text.source().contains(word);
                if !has("{id}") {
                    Err("its path or its text needs {id}")
                } else if !has("{pid}") && !has("{tty}") {
                    Err("it needs {pid} or {tty}, or two panes would get the same conversation")
                } else {
                    Ok(tie)
                }
            }
            _ => Ok(tie),
        }
    }
}

impl Tie {
    /// Says what it is, to follow "tied by".
    pub fn in_words(&self) -> String {
        match self {
            Self::Open { path, .. } => format!("the open file {}", path.source()),
            Self::File { path, .. } => format!("the file {}", path.source()),
            Self::Log { path, .. } => format!("the log {}", path.source()),
            Self::Shown { .. } => "the words on its screen".into(),
        }
    }
}
