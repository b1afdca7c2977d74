//! A random walk with the real Claude Code. After each return of a session it compares the mock's
//! requests, the footer and `/proc` with what was there before. The first difference that okaeri
//! has not announced ends it with a panic.
//!
//! `scripts/walk` runs it: `walk RETURNS SEED`.

mod actions;
mod by_hand;
mod compare;
mod interruptions;
mod launches;
mod session;
mod walk;

use anyhow::{Result, bail};
use okaeri_lab::{Sandbox, programs};

use walk::Walk;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [returns, seed] = &arguments[..] else {
        bail!("run scripts/walk");
    };
    let returns: usize = returns.parse()?;
    println!("seed {seed}");

    let sandbox = Sandbox::with_claude(programs::NEWEST_CLAUDE);
    launches::prepare_home(&sandbox);
    let mut walk = Walk::new(&sandbox, seed.parse()?);
    while walk.returns < returns {
        actions::renew_sessions(&mut walk);
        for _ in 0..walk.rng.usize(2..=5) {
            actions::act(&mut walk);
        }
        interruptions::interrupt(&mut walk);
        if walk.rng.u8(..8) == 0 || walk.returns >= returns {
            walk.note("all", "search for secrets");
            by_hand::assert_no_secret_has_leaked(&sandbox);
        }
    }
    // The history of a session is known to have come back only once the mock has been shown it.
    for session in &mut walk.sessions {
        session.prompt();
    }

    println!();
    for (what, count) in &walk.counts {
        println!("{count:5}  {what}");
    }
    println!("{} returns, no silent difference, no leak and no false alarm", walk.returns);
    Ok(())
}
