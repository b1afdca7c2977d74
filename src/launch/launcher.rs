//! Decides which of a session's launchers is run again, and what is lost with the others.

use std::net::{IpAddr, TcpStream, ToSocketAddrs};
use std::time::Duration;

use crate::agents::command_line;
use crate::environment::Classes;
use crate::model::{
    Difference, Environment, Launch, Launcher, OsText, ProblemKind, Replay, Sandbox,
};

/// A launcher that is run in the place of the agent's program.
#[derive(Clone)]
pub struct Replayed {
    pub words: Vec<OsText>,
    /// The session's arguments, where the launcher adds the rest itself.
    pub args: Option<Vec<OsText>>,
    /// The variables that it is to set.
    pub sets: Vec<String>,
    /// How many launchers were above it.
    pub depth: usize,
}

/// Returns the outermost launcher that may be run again. `listed` has the names in the config.
pub fn choose(launch: &Launch, listed: &[String]) -> Option<Replayed> {
    if let Some(Sandbox::Wrapper(words)) = &launch.sandbox {
        return Some(Replayed { words: words.clone(), args: None, sets: Vec::new(), depth: 0 });
    }
    for (depth, launcher) in launch.launchers.iter().enumerate() {
        let is_listed = |words: &[OsText]| {
            // An imported record's name is not proof of what its words run.
            command_line::program(words).is_some_and(|program| {
                listed.iter().any(|entry| OsText::new(entry).file_name() == program.file_name())
            })
        };
        let (words, args) = match &launcher.replay {
            Replay::Always { words } => (words, None),
            Replay::IfListed { words, args } if is_listed(words) => (words, Some(args.clone())),
            _ => continue,
        };
        return Some(Replayed { words: words.clone(), args, sets: launcher.sets.clone(), depth });
    }
    None
}

/// Says what the session lacks without a launcher.
pub fn difference(launcher: &Launcher, launch: &Launch, classes: &Classes) -> Difference {
    let name = &launcher.name;
    let what = format!("it was started by {name}, which is not run again");
    let fix = match launcher.replay {
        Replay::IfListed { .. } => format!(
            "to run `{name}` again at each launch, add `launchers = [{name:?}]` to the config"
        ),
        _ => String::new(),
    };
    let set_addresses = launcher.sets.iter().filter(|name| classes.is_address(name));
    let mut addresses = set_addresses.filter_map(|name| launch.env.get(name));
    match addresses.find(|address| loopback(address).is_some()) {
        Some(address) => {
            let what = format!("{what}, so nothing would serve {address}");
            Difference::stopping(ProblemKind::Difference, what, fix)
        }
        None => Difference::named(what, fix),
    }
}

/// Names each of the agent's addresses on this machine at which nothing listens.
pub fn unserved_addresses(env: &Environment, classes: &Classes) -> Vec<Difference> {
    let mut differences = Vec::new();
    for (name, address) in env.iter().filter(|(name, _)| classes.is_address(name)) {
        let Some((host, port)) = loopback(address) else { continue };
        let mut sockets = (&*host, port).to_socket_addrs().into_iter().flatten();
        if !sockets.any(|to| TcpStream::connect_timeout(&to, Duration::from_secs(1)).is_ok()) {
            let what = format!("nothing listens on port {port}, where its {name} points");
            differences.push(Difference::named(what, "start the program that serves it"));
        }
    }
    differences
}

/// The host and port of an address on this machine.
fn loopback(address: &OsText) -> Option<(String, u16)> {
    let address: hyper::Uri = address.to_str()?.parse().ok()?;
    let host = address.host()?.trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    is_local.then_some((host.into(), address.port_u16()?))
}
