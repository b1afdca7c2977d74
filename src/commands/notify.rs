use anyhow::{Result, ensure};

use super::Exit;
use crate::keeper::Keeper;
use crate::report::{notify, printable};

pub fn run(keeper: &Keeper) -> Result<Exit> {
    let results = notify::test(keeper);
    ensure!(
        !results.is_empty(),
        "no channel is set up; set notify.ntfy or notify.command in ~/.config/okaeri/config.toml"
    );
    let mut exit = Exit::Well;
    for (channel, result) in results {
        match result {
            Ok(()) => say!("{channel}: sent"),
            Err(error) => {
                say!("{channel}: not sent: {}", printable(&format!("{error:#}")));
                exit = Exit::Attention;
            }
        }
    }
    Ok(exit)
}
