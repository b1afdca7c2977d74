//! The file that `export` writes: a gzipped tar of `manifest.json` and then, for each conversation,
//! `<agent>-<id>/` with `transcript.jsonl` and `side/…`, or with `dump.json`.
//!
//! Both ways go through a staging directory, so sizes are known and a refusal leaves nothing.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde::{Deserialize, Serialize};

use super::directory::Store;
use super::files;
use crate::model::{OsText, Records, Session};

pub const TRANSCRIPT: &str = "transcript.jsonl";
pub const DUMP: &str = "dump.json";
pub const SIDE: &str = "side";
const MANIFEST: &str = "manifest.json";

const FORMAT: u32 = 2;
const MAX_MANIFEST: u64 = 64 << 20;
const MAX_FILES: u64 = 200_000;
const MAX_BYTES: u64 = 64 << 30;
/// For a header with a long name, or the padding at the end.
const MAX_OVERHEAD: u64 = 32 << 10;
const DAMAGED: &str = "it is damaged, cut short, or not an export of okaeri";

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    /// How many files follow, and their size in all.
    files: u64,
    bytes: u64,
    /// The HOME that they come from.
    pub home: OsText,
    pub sessions: Vec<Session>,
}

/// A private directory that one export or import has to itself.
pub struct Staging {
    directory: PathBuf,
    _lock: File,
}

/// Whether a path stays below the directory that it is joined to.
pub fn stays_below(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_)))
}

impl Store {
    pub fn staging(&self) -> Result<Staging> {
        let lock = self.lock_file("staging.lock")?;
        lock.lock()?;
        // One that was killed has left its files.
        _ = fs::remove_dir_all(self.root.join("staging"));
        Ok(Staging { directory: self.directory("staging")?, _lock: lock })
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.directory);
    }
}

impl Manifest {
    fn check_limits(&self) -> Result<()> {
        ensure!(
            self.sessions.len() <= Records::MAX_SESSIONS,
            "it is over the limit of 2,000 sessions"
        );
        ensure!(self.files <= MAX_FILES, "it is over the limit of 200,000 files");
        ensure!(self.bytes <= MAX_BYTES, "it is over the limit of 64 GiB unpacked");
        Ok(())
    }

    fn read(entry: tar::Entry<impl Read>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        ensure!(*entry.path_bytes() == *MANIFEST.as_bytes(), DAMAGED);
        ensure!(entry.size() <= MAX_MANIFEST, "its manifest is over the limit of 64 MiB");
        let text = io::read_to_string(entry).context(DAMAGED)?;
        let Versioned { format } = serde_json::from_str(&text).context(DAMAGED)?;
        ensure!(
            format <= FORMAT,
            "it is in format {format}, which is newer than this okaeri; upgrade okaeri"
        );
        let mut manifest = serde_json::from_str(&text).context(DAMAGED)?;
        if format < FORMAT {
            super::format1::migrate(&mut manifest);
        }
        let manifest: Self = serde_json::from_value(manifest).context(DAMAGED)?;
        manifest.check_limits().map(|()| manifest)
    }
}

/// A new private file, and the directories above it.
pub fn create(path: &Path) -> io::Result<File> {
    files::make_directory(path.parent().unwrap_or(path))?;
    files::private().write(true).create_new(true).open(path)
}

impl Staging {
    /// Where the files of one conversation are.
    pub fn of(&self, agent: &str, conversation: &str) -> PathBuf {
        self.directory.join(format!("{agent}-{conversation}"))
    }

    /// Afterwards `output` is as it was, or the whole archive.
    pub fn pack(&self, home: OsText, sessions: Vec<Session>, output: &Path) -> Result<()> {
        let staged = files::below(&self.directory);
        let bytes = staged.iter().map(|(_, metadata)| metadata.len()).sum();
        let manifest =
            Manifest { format: FORMAT, files: staged.len() as u64, bytes, home, sessions };
        manifest.check_limits()?;
        let manifest = serde_json::to_vec_pretty(&manifest)?;

        let file = tempfile::NamedTempFile::new_in(output.parent().unwrap_or(output))?;
        let mut tar =
            tar::Builder::new(GzEncoder::new(BufWriter::new(file.as_file()), Compression::fast()));
        let mut append = |name: &Path, size, content: &mut dyn Read| {
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(tar::EntryType::Regular);
            header.set_mode(0o600);
            header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
            header.set_size(size);
            tar.append_data(&mut header, name, content)
        };
        append(MANIFEST.as_ref(), manifest.len() as u64, &mut &manifest[..])?;
        for (name, metadata) in &staged {
            append(name, metadata.len(), &mut File::open(self.directory.join(name))?)?;
        }
        tar.into_inner()?.finish()?.into_inner().map_err(io::Error::from)?.sync_all()?;
        file.persist(output)?;
        Ok(files::sync_parent(output)?)
    }

    /// Reads an archive to its checksum. Only regular files are made, and only in here.
    pub fn unpack(&self, input: &Path) -> Result<Manifest> {
        let allowance = Cell::new(MAX_OVERHEAD);
        let mut tar = tar::Archive::new(Limited(GzDecoder::new(File::open(input)?), &allowance));
        let mut entries = tar.entries()?;
        let first = entries.next().context(DAMAGED)?.context(DAMAGED)?;
        allowance.set(MAX_MANIFEST);
        let manifest = Manifest::read(first)?;
        let needed = manifest.bytes + manifest.files * 4096 + (1 << 20);
        ensure!(
            files::free_space(&self.directory).is_none_or(|free| free >= needed),
            "it needs {} MiB in {}, which has less free",
            needed >> 20,
            self.directory.display()
        );

        let (mut files_left, mut bytes_left) = (manifest.files, manifest.bytes);
        allowance.set(MAX_OVERHEAD);
        for entry in entries {
            let mut entry = entry.context(DAMAGED)?;
            let (name, size) = (entry.path().context(DAMAGED)?.into_owned(), entry.size());
            ensure!(
                entry.header().entry_type().is_file()
                    && stays_below(&name)
                    && name.iter().count() <= 32,
                "it holds {name:?}, which is a link, a special file or out of its place"
            );
            ensure!(files_left > 0 && size <= bytes_left, "it holds more than its manifest says");
            (files_left, bytes_left) = (files_left - 1, bytes_left - size);
            allowance.set(size);
            let mut file = create(&self.directory.join(&name))
                .with_context(|| format!("cannot unpack {name:?}"))?;
            ensure!(io::copy(&mut entry, &mut file).context(DAMAGED)? == size, DAMAGED);
            allowance.set(MAX_OVERHEAD);
        }
        io::copy(&mut tar.into_inner(), &mut io::sink()).context(DAMAGED)?;
        ensure!((files_left, bytes_left) == (0, 0), DAMAGED);
        Ok(manifest)
    }
}

/// Gives no more than is allowed, since tar reads a long name into memory whatever its length.
struct Limited<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Limited<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        let left = self.1.get().checked_sub(length as u64);
        self.1.set(left.ok_or_else(|| io::Error::other("a header is too long"))?);
        Ok(length)
    }
}
