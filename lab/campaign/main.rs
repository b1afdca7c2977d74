//! Does okaeri all the harm that a bad day could, and checks after each blow that no record or
//! turn is lost and that no conversation was opened twice. The first loss ends it with a panic.
//!
//! `scripts/campaign` runs it, in the mount namespace that it needs: `campaign FAULTS MOVES SEED`.

mod endings;
mod fleet;
mod kills;
mod moves;
mod outages;

use anyhow::{Result, bail};
use fastrand::Rng;

use fleet::Fleet;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [kills, moves, seed] = &arguments[..] else {
        bail!("run scripts/campaign");
    };
    println!("seed {seed}");
    let mut rng = Rng::with_seed(seed.parse()?);
    outages::run(&mut rng);
    kills::run(&mut Fleet::new(rng.fork()), kills.parse()?);
    moves::run(&mut rng, moves.parse()?);
    println!("no record or turn lost, no conversation opened twice, no ending left untold");
    Ok(())
}
