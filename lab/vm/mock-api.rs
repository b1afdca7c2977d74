//! `mock-api ADDRESS`: the mock API at an address that stays the same from boot to boot.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::{env, io, thread};

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let address = env::args().nth(1).context("usage: mock-api ADDRESS")?;
    let api = okaeri_lab::mock_api::start();
    // The mock takes any free port, so connections are passed on to it.
    for client in TcpListener::bind(address)?.incoming() {
        let (client, mock) =
            (client?, TcpStream::connect(api.url().trim_start_matches("http://"))?);
        for (mut from, mut to) in [(client.try_clone()?, mock.try_clone()?), (mock, client)] {
            thread::spawn(move || {
                _ = io::copy(&mut from, &mut to);
                _ = to.shutdown(Shutdown::Write);
            });
        }
    }
    Ok(())
}
