//! Several hosts in one list, each behind a real sshd.

mod commands;
mod dashboards;
mod faults;

use okaeri_lab::ssh::Sshd;
use okaeri_lab::{Sandbox, Value, json};

use crate::commands::scenes::{installed, kept};

/// Two machines with one session each, both named `app`.
fn two_hosts() -> (Sandbox, Sandbox) {
    let (here, there) = (installed(), installed());
    kept(&here, "app");
    there.start("app").ask("quince");
    there.snapshot();
    (here, there)
}

fn list_as_box<'a>(here: &Sandbox, there: &'a Sandbox) -> Sshd<'a> {
    let sshd = Sshd::start(there);
    sshd.admit(here, "box");
    here.configure("hosts", json!(["box"]));
    sshd
}

/// Replaces a host's okaeri with one that gives this answer to any call.
fn answer_with(there: &Sandbox, answer: Value) {
    there.write("answer", format!("{}\n", json!({"Ok": answer})));
    let greet = "echo okaeri-remote 1 0.3.0; read call; read arguments";
    there.shim("okaeri", &format!("{greet}; cat answer; printf '\\033[2J' >&2"));
}
