//! What `okaeri remote` speaks: it greets, and then each side sends lines of JSON. The first names
//! a call, the second has its arguments, and every answer is a result.

use std::io::{self, BufRead, Read, Write};

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The first word of the greeting. The second is `PROTOCOL`, and the third okaeri's version.
pub const GREETING: &str = "okaeri-remote";
/// Raised when a message or the archive changes so that the last release could not read it.
pub const PROTOCOL: &str = "1";
pub const MAX_LINE: u64 = 16 << 20;

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    /// Run a command line. What follows is its input and output.
    Run,
    List,
    /// List again at each change.
    Follow,
    Check,
    Search,
    Turns,
    /// What a dashboard has to ask before an action.
    Ask,
    Act,
    MoveOut,
    MoveIn,
}

pub fn write(mut output: impl Write, message: &impl Serialize) -> io::Result<()> {
    output.write_all(&[serde_json::to_vec(message)?, b"\n".into()].concat())?;
    output.flush()
}

pub fn read_line(input: impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    input.take(MAX_LINE).read_until(b'\n', &mut line)?;
    match line.last() {
        Some(b'\n') => Ok(line),
        _ if line.len() as u64 == MAX_LINE => {
            Err(io::Error::other("it sent a line of over 16 MiB"))
        }
        _ => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

/// Reads the next message of the okaeri that has called this one.
pub fn request<T: DeserializeOwned>() -> Result<T> {
    Ok(serde_json::from_slice(&read_line(io::stdin().lock())?)?)
}

pub fn answer(result: Result<impl Serialize>) -> Result<()> {
    Ok(write(io::stdout().lock(), &result.map_err(|error| format!("{error:#}")))?)
}

/// Sends bytes between two lines, as pieces that each start with their length.
pub struct Pieces<T> {
    stream: T,
    /// What is left to read of the present piece. Nothing after the last.
    left: Option<u64>,
}

impl<T> Pieces<T> {
    pub fn new(stream: T) -> Self {
        Self { stream, left: Some(0) }
    }
}

impl<W: Write> Pieces<W> {
    pub fn finish(mut self) -> io::Result<()> {
        self.stream.write_all(&0u64.to_be_bytes())?;
        self.stream.flush()
    }
}

impl<W: Write> Write for Pieces<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !bytes.is_empty() {
            self.stream.write_all(&(bytes.len() as u64).to_be_bytes())?;
            self.stream.write_all(bytes)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}

impl<R: Read> Read for Pieces<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.left == Some(0) {
            let mut length = [0; 8];
            self.stream.read_exact(&mut length)?;
            self.left = Some(u64::from_be_bytes(length)).filter(|length| *length > 0);
        }
        let Some(left) = self.left.as_mut().filter(|_| !buffer.is_empty()) else { return Ok(0) };
        let read = self.stream.by_ref().take(*left).read(buffer)?;
        *left -= read as u64;
        if read == 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(read) }
    }
}
