use anyhow::{Result, ensure};

use super::exit_code::ExitCode;
use crate::context::Context;
use crate::format::printable;
use crate::notify;

pub fn run(context: &Context) -> Result<ExitCode> {
    let results = notify::test(context);
    ensure!(
        !results.is_empty(),
        "no channel is set up; set notify.ntfy or notify.command in ~/.config/okaeri/config.toml"
    );
    for (channel, result) in &results {
        match result {
            Ok(()) => say!("{channel}: sent"),
            Err(error) => say!("{channel}: not sent: {}", printable(&format!("{error:#}"))),
        }
    }
    Ok(ExitCode::attention_if(results.iter().any(|(_, result)| result.is_err())))
}
