//! What `/proc` shows of an agent, and must be the same after a return.

use std::collections::BTreeMap;
use std::fs;

/// Variables that belong to one terminal, shell or boot, and so are new with each.
const OF_THE_TERMINAL: &[&str] =
    &["TMUX", "TMUX_PANE", "SHLVL", "_", "PWD", "OLDPWD", "PS1", "OKAERI_BOOT_ID"];

pub type Variables = BTreeMap<String, String>;

/// The lines of its status with the user, the groups and the umask, and its niceness.
pub fn identity(pid: u32) -> Vec<String> {
    let (status, stat) = (read(pid, "status"), read(pid, "stat"));
    let is_identity =
        |line: &&str| ["Uid:", "Gid:", "Groups:", "Umask:"].iter().any(|key| line.starts_with(key));
    let nice = stat.rsplit(") ").next().and_then(|rest| rest.split(' ').nth(16));
    status.lines().filter(is_identity).chain(nice).map(From::from).collect()
}

pub fn variables(pid: u32, terminal: &str) -> Variables {
    parse(&read(pid, "environ"), terminal)
}

/// Parses a process's `environ`. The path of its own terminal becomes the words "its terminal".
pub fn parse(environ: &str, terminal: &str) -> Variables {
    let pairs = environ.split('\0').filter_map(|pair| pair.split_once('='));
    let own =
        pairs.filter(|(name, _)| !OF_THE_TERMINAL.contains(name) && !name.starts_with("DIRENV_"));
    own.map(|(name, value)| {
        (name.into(), if value == terminal { "its terminal" } else { value }.into())
    })
    .collect()
}

fn read(pid: u32, file: &str) -> String {
    fs::read_to_string(format!("/proc/{pid}/{file}")).expect("it is alive")
}
