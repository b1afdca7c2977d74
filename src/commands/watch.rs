use anyhow::Result;

use super::Exit;
use crate::keeper::{Keeper, watch};
use crate::report::notify;

pub fn run() -> Result<Exit> {
    match watch::run(Keeper::open()?, &mut notify::after_look)? {}
}
