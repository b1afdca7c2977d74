//! Errors, warnings and hints, on stderr.

use std::collections::VecDeque;
use std::io::Write;

use itertools::Itertools;
use log::{Level, LevelFilter, Log, Metadata, Record};
use parking_lot::Mutex;

use super::output::{BAD, DOUBTFUL};
use crate::format::printable;

/// The latest warnings. The watcher meets the same problem at every look, and tells of it once.
struct Logger(Mutex<VecDeque<String>>);

pub fn install(verbose: bool) {
    static LOGGER: Logger = Logger(Mutex::new(VecDeque::new()));
    if log::set_logger(&LOGGER).is_ok() {
        log::set_max_level(if verbose { LevelFilter::Debug } else { LevelFilter::Info });
    }
}

impl Log for Logger {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.target().starts_with("okaeri")
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        // An indented line is part of the message; any other newline is a user's text.
        let text = record.args().to_string().split("\n  ").map(printable).join("\n  ");
        let label = match record.level() {
            Level::Error => format!("{BAD}error:{BAD:#} "),
            Level::Warn => {
                let mut said = self.0.lock();
                if said.contains(&text) {
                    return;
                }
                said.truncate(99);
                said.push_front(text.clone());
                format!("{DOUBTFUL}warning:{DOUBTFUL:#} ")
            }
            Level::Info => String::new(),
            Level::Debug | Level::Trace => "debug: ".into(),
        };
        _ = anstream::stderr().write_all(format!("{label}{text}\n").as_bytes());
    }

    fn flush(&self) {}
}
