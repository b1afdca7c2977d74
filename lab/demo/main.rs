//! What `scripts/demo` shows: a tour of a power cut, or one of the two dashboards to try.

mod tour;

use std::env;
use std::io::stdin;
use std::process::{ExitCode, Stdio};

use okaeri_lab::showcase;
use okaeri_lab::web::WebServer;

fn main() -> ExitCode {
    match env::args().nth(1).as_deref() {
        None => tour::run(),
        Some("top") => return top(),
        Some("web") => web(),
        Some(_) => {
            eprintln!("usage: scripts/demo [top|web]");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}

fn top() -> ExitCode {
    let sandbox = showcase::sandbox();
    let mut okaeri = sandbox.command("okaeri");
    for name in ["TERM", "NO_COLOR"] {
        okaeri.envs(env::var_os(name).map(|value| (name, value)));
    }
    let status = okaeri.arg("top").stdin(Stdio::inherit()).status().unwrap();
    if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn web() {
    let sandbox = showcase::sandbox();
    let server = WebServer::start(&sandbox);
    println!("The agents are stand-ins, so their links to Claude lead nowhere.");
    println!("Open this in a browser on this machine, or through an ssh tunnel to its port:\n");
    println!("  {}\n", server.pairing_link(&["--expires", "1h"]));
    println!("Press Enter to end the demo.");
    stdin().read_line(&mut String::new()).unwrap();
}
