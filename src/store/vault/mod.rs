//! Private copies of conversations, in `vault/<agent>-<conversation id>/`.
//!
//! | in that directory | what it is |
//! |---|---|
//! | `0.jsonl`, `1.jsonl`… | the versions of a transcript of JSON lines ([`LineCopy`]) |
//! | `whole` | a transcript that is another kind of file, or a directory ([`Mirror`]) |
//! | `side/<name>/` | the files of a side directory ([`Mirror`]) |
//! | `imported/`, `dump.json` | what an import has brought, until the next resume |
//! | `ancestors` | fingerprints of the versions that were exported or imported |
//! | `previous*`, `replaced-*` | what a rewrite or a repair has replaced |

mod batch;
mod bytes;
mod damage;
mod entry;
mod imports;
mod join;
mod line_copy;
mod lines;
mod mirror;
mod mirror_repair;
#[cfg(test)]
mod tests;

pub use damage::{Damage, Role};
pub use entry::VaultEntry;
pub use imports::{Arrival, fingerprint, fingerprint_of_turns};
pub use line_copy::LineCopy;
pub use mirror::Mirror;
