//! Does okaeri all the harm that a bad day could, and checks after each blow that no record or
//! turn is lost and that no conversation was opened twice. The first loss ends it with a panic.
//!
//! `scripts/campaign` runs it, in the namespaces that it needs: `campaign kills|moves FAULTS SEED`.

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
    let [part, count, seed] = &arguments[..] else {
        bail!("run scripts/campaign");
    };
    println!("seed {seed}");
    let mut rng = Rng::with_seed(seed.parse()?);
    if part == "moves" {
        moves::run(&mut rng, count.parse()?);
    } else {
        outages::run(&mut rng);
        kills::run(&mut Fleet::new(rng.fork()), count.parse()?);
    }
    println!("no record or turn lost, no conversation opened twice, no ending left untold");
    Ok(())
}
