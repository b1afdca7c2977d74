//! Moving sessions to another machine: export and import.

mod archives;
mod databases;
mod transfers;

use okaeri_lab::{Output, Sandbox};

/// The path of an archive of the sessions that `arguments` choose.
#[track_caller]
fn export(from: &Sandbox, arguments: &[&str]) -> String {
    let file = from.path("sessions.tar.gz").display().to_string();
    from.okaeri(&[&["export", "--output", &file], arguments].concat()).success();
    file
}

#[track_caller]
fn import(to: &Sandbox, file: &str) -> Output {
    to.okaeri(&["import", file])
}
