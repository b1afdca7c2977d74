//! Has another host run a command line whose names are `HOST:NAME`.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::exit_code::ExitCode;
use crate::format::printable_lines;
use crate::model::OsText;
use crate::remote::ssh::{self, Connection, GREETING_LIMIT};
use crate::remote::wire::{Call, MAX_LINE};
use crate::ui::hosts;
use crate::ui::view::SessionView;

#[derive(Clone, Serialize, Deserialize)]
pub struct CommandLine {
    pub args: Vec<OsText>,
    /// The host's own names, to be used in the place of those among `args`.
    pub names: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Prints {
    /// What an agent has said, in which nothing is changed.
    Answer,
    Json,
    Text,
}

impl CommandLine {
    /// For a command that takes over the terminal.
    pub fn on_terminal(&self, host: &str) -> Result<Command> {
        Ok(ssh::command(host, Some(&serde_json::to_vec(self)?)))
    }

    pub fn run_on(&self, host: &str, input: &str, prints: Prints) -> Result<ExitCode> {
        let mut connection =
            Connection::open(Some(host), GREETING_LIMIT).with_context(|| host.to_owned())?;
        connection.set_limit(Duration::MAX);
        let (prefix, names) = (host.to_owned(), self.names.clone());
        connection.relay_messages(move |line| {
            log::info!("{prefix}: {}", hosts::qualify_all(line, &prefix, &names))
        });
        connection.send(&Call::Run)?;
        connection.send(self)?;
        // It may refuse the command before it has read its input.
        _ = connection.input.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
        let output = BufReader::new(connection.output.by_ref().take(MAX_LINE));
        let mut is_garbled = false;
        if prints == Prints::Json {
            match serde_json::from_reader(output) {
                Ok(json) => say!("{:#}", with_host(json, host)),
                Err(_) => is_garbled = true,
            }
        } else {
            for line in output.split(b'\n').map_while(Result::ok) {
                let mut line = printable_lines(&String::from_utf8_lossy(&line));
                if prints == Prints::Text {
                    line = hosts::qualify_all(&line, host, &self.names);
                }
                say!("{line}");
            }
        }
        match connection.wait().0 {
            Some(0) if is_garbled => Err(anyhow!("{host}: {}", ssh::incompatible(""))),
            Some(0) => Ok(ExitCode::Success),
            Some(1) => Ok(ExitCode::Attention),
            Some(2) => Ok(ExitCode::CouldNotRun),
            _ => Err(anyhow!(
                "{host}: the connection was lost, or it printed over 16 MiB; `okaeri ls` shows what was done"
            )),
        }
    }
}

fn with_host(mut json: Value, host: &str) -> Value {
    for row in json.get_mut("sessions").and_then(Value::as_array_mut).into_iter().flatten() {
        if let (Ok(mut view), Some(row)) = (SessionView::deserialize(&*row), row.as_object_mut()) {
            hosts::relabel(&mut view, host);
            row.extend(serde_json::json!(view).as_object().cloned().unwrap_or_default());
        }
    }
    json
}
