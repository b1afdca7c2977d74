//! Each figure beside its floor, from the same run. `scripts/bench [PART…]` builds and runs it.

mod copying;
mod figure;
mod fleet;
mod hosts;
mod moving;
mod restoring;
mod searching;
mod usage;
mod watching;

use std::process::ExitCode;
use std::time::Instant;

use figure::Figures;

type Part = (&'static str, fn(&mut Figures));

const PARTS: [Part; 19] = [
    ("8", |figures| restoring::stand_ins(figures, 8, 15, None)),
    ("80", |figures| restoring::stand_ins(figures, 80, 11, Some(2.0))),
    ("800", |figures| restoring::stand_ins(figures, 800, 3, Some(2.0))),
    ("real", restoring::real_agents),
    ("copy", copying::large_transcript),
    ("first-copy", copying::first_snapshot),
    ("search", searching::search),
    ("turn", copying::turns),
    ("typing", watching::eight_sessions),
    ("processes", watching::many_processes),
    ("side-files", watching::many_side_files),
    ("300", watching::many_sessions),
    ("working", watching::real_agents_working),
    ("idle", watching::idle),
    ("closed", watching::closed_sessions),
    ("terminals", watching::other_terminals),
    ("move", moving::moves),
    ("backup", moving::backups),
    ("hosts", hosts::listing),
];

fn main() -> ExitCode {
    let wanted: Vec<_> = std::env::args().skip(1).collect();
    if let Some(unknown) = wanted.iter().find(|name| !PARTS.iter().any(|(part, _)| part == name)) {
        eprintln!("there is no part {unknown}; there are {:?}", PARTS.map(|(name, _)| name));
        return ExitCode::from(2);
    }
    let mut figures = Figures::new();
    for (name, part) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            let started = Instant::now();
            part(&mut figures);
            eprintln!("part {name} took {} s", started.elapsed().as_secs());
        }
    }
    figures.exit_code()
}
