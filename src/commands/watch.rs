use anyhow::Result;

use super::Exit;
use crate::keeper::{Keeper, watch};

pub fn run() -> Result<Exit> {
    match watch::run(Keeper::open()?, &mut |_, _| None)? {}
}
