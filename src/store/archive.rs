//! The file that `export` writes: a gzipped tar of `manifest.json` and then, for each conversation,
//! `<agent>-<id>/` with `transcript.jsonl` or `whole`, `side/…` and `ancestors`, or with `dump.json`.
//! `memory-<session id>/` has a project's memory, and `work-<number>/` a repository's git packs.
//!
//! Both ways go through a staging directory, so sizes are known and a refusal leaves nothing.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};

use super::directory::Store;
use super::files;
use super::migration::migrate;
use super::records_file::FORMAT;
use crate::model::{OsText, Records, Session, SessionId, Work};

pub const TRANSCRIPT: &str = "transcript.jsonl";
pub const DUMP: &str = "dump.json";
pub const SIDE: &str = "side";
pub const WHOLE: &str = "whole";
pub const ANCESTORS: &str = "ancestors";
/// The side directory in which the first release kept what Claude Code's hooks export.
pub const SECRET_SIDE: &str = "session-env";
const MANIFEST: &str = "manifest.json";
const STAGING: &str = "staging";
const STAGING_LOCK: &str = "staging.lock";

const MAX_MANIFEST: u64 = 64 << 20;
/// An object counts as ten, which is about what it takes in memory.
const MAX_MANIFEST_VALUES: u64 = 3_000_000;
const MAX_FILES: u64 = 200_000;
const MAX_BYTES: u64 = 64 << 30;
/// For a header with a long name, or the padding at the end.
const MAX_OVERHEAD: u64 = 32 << 10;
const MANIFEST_TOO_LONG: &str = "its manifest is over the limit of 64 MiB";
const DAMAGED: &str = "it is damaged, cut short, or not an export of okaeri";

/// The hashes of the blocks of each file that the receiver has an earlier version of.
pub type Sums = BTreeMap<String, Vec<String>>;
const BLOCK: u64 = 256 << 10;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    /// How many files follow, and their size in all.
    files: u64,
    bytes: u64,
    /// The HOME that they come from.
    pub home: OsText,
    #[serde(default)]
    pub host: String,
    pub sessions: Vec<Session>,
    #[serde(default)]
    pub work: Vec<Work>,
    /// The directory that each session's memory is about.
    #[serde(default)]
    pub memories: BTreeMap<SessionId, OsText>,
    /// What a backup could not get of each session.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub problems: BTreeMap<SessionId, Vec<String>>,
    /// The files whose start is left out, since the receiver has it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    continued: BTreeMap<String, u64>,
}

/// A private directory that one export or import has to itself.
pub struct Staging {
    pub directory: PathBuf,
    /// Whether files may be staged as links, which change with their originals.
    pub may_link: bool,
    store: Store,
    /// Shared, so that an export can feed an import that uses the same store.
    lock: File,
}

/// Whether a path stays below the directory that it is joined to.
pub fn stays_below(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_)))
}

impl Store {
    pub fn staging(&self) -> Result<Staging> {
        self.staging_named(&uuid::Uuid::new_v4().to_string())
    }

    /// The caller makes sure that nothing else is using that name.
    pub fn staging_named(&self, name: &str) -> Result<Staging> {
        self.clear_staging();
        let name = format!("{STAGING}/{name}");
        files::remove(&self.root.join(&name))?;
        let lock = self.lock_file(STAGING_LOCK)?;
        lock.lock_shared()?;
        let directory = self.directory(&name)?;
        Ok(Staging { directory, may_link: true, store: self.clone(), lock })
    }

    /// Removes what a killed export or import has left, unless one is running.
    pub fn clear_staging(&self) {
        let staging = self.root.join(STAGING);
        if staging.exists()
            && let Ok(lock) = self.lock_file(STAGING_LOCK)
            && lock.try_lock().is_ok()
            && let Err(error) = files::remove(&staging)
        {
            log::warn!("cannot remove {}: {error}", staging.display());
        }
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        _ = files::remove(&self.directory);
        _ = self.lock.unlock();
        self.store.clear_staging();
    }
}

/// Refuses a manifest that would take too much memory to read.
fn check_manifest_text(text: &[u8]) -> Result<()> {
    ensure!(text.len() as u64 <= MAX_MANIFEST, MANIFEST_TOO_LONG);
    let weight = |byte: &u8| match byte {
        b'{' => 10,
        b'[' => 2,
        b',' | b':' => 1,
        _ => 0,
    };
    let values: u64 = text.iter().map(weight).sum();
    ensure!(values <= MAX_MANIFEST_VALUES, "its manifest is over the limit of 3,000,000 values");
    Ok(())
}

impl Manifest {
    pub fn new(home: OsText, host: String) -> Self {
        Self { format: FORMAT, home, host, ..Self::default() }
    }

    fn check_limits(&self) -> Result<()> {
        let sessions = self.sessions.len();
        ensure!(sessions <= Records::MAX_SESSIONS, "it is over the limit of 2,000 sessions");
        ensure!(self.files <= MAX_FILES, "it is over the limit of 200,000 files");
        ensure!(self.bytes <= MAX_BYTES, "it is over the limit of 64 GiB unpacked");
        Ok(())
    }

    fn read(file: impl Read, size: u64) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        ensure!(size <= MAX_MANIFEST, MANIFEST_TOO_LONG);
        let text = io::read_to_string(file).context(DAMAGED)?;
        check_manifest_text(text.as_bytes())?;
        let Versioned { format } = serde_json::from_str(&text).context(DAMAGED)?;
        ensure!(
            format <= FORMAT,
            "it is in format {format}, which is newer than this okaeri; upgrade okaeri"
        );
        let mut manifest = serde_json::from_str(&text).context(DAMAGED)?;
        migrate(&mut manifest, format);
        let manifest: Self = serde_json::from_value(manifest).context(DAMAGED)?;
        manifest.check_limits().map(|()| manifest)
    }
}

/// Creates a private file in a staging directory, and the directories above it. Nothing is synced.
pub fn create(path: &Path) -> io::Result<File> {
    create_like(path, 0)
}

/// Like [`create`], for the copy of a file with this mode.
pub fn create_like(path: &Path, mode: u32) -> io::Result<File> {
    make_parent(path)?;
    files::private_like(mode).write(true).create_new(true).open(path)
}

fn make_parent(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))
}

impl Staging {
    /// Where the files of one conversation are.
    pub fn of(&self, agent: &str, conversation: &str) -> PathBuf {
        self.directory.join(format!("{agent}-{conversation}"))
    }

    /// Where the packs of a repository are.
    pub fn work(&self, number: usize) -> PathBuf {
        self.of("work", &number.to_string())
    }

    /// Stages a file as a hard link, which costs no space. False where that cannot be done.
    pub fn link(&self, path: &Path, target: &Path) -> bool {
        self.may_link && make_parent(target).is_ok() && fs::hard_link(path, target).is_ok()
    }

    /// Makes the directory itself an archive, for restic.
    pub fn write_manifest(&self, manifest: &Manifest) -> Result<()> {
        let path = self.directory.join(MANIFEST);
        files::remove(&path)?;
        Ok(create(&path)?.write_all(&serde_json::to_vec_pretty(manifest)?)?)
    }

    pub fn read_manifest(&self) -> Result<Manifest> {
        let file = File::open(self.directory.join(MANIFEST)).context(DAMAGED)?;
        Manifest::read(&file, file.metadata()?.len())
    }

    pub fn sums(&self) -> io::Result<Sums> {
        let sum = |(name, metadata): (PathBuf, fs::Metadata)| {
            let file = File::open(self.directory.join(&name))?;
            let blocks =
                (0..metadata.len().div_ceil(BLOCK)).map(|_| files::hash((&file).take(BLOCK)));
            Ok((name.to_string_lossy().into(), blocks.collect::<io::Result<_>>()?))
        };
        files::walk(&self.directory).map(|found| sum(found?)).collect()
    }

    /// Writes an archive of what is staged. Nothing is written if that is over a limit. With the
    /// receiver's `sums` it is for that receiver alone, and is not compressed.
    pub fn pack(
        &self,
        mut manifest: Manifest,
        sums: Option<&Sums>,
        output: impl Write,
    ) -> Result<()> {
        let mut staged = Vec::new();
        for found in files::walk(&self.directory).take(MAX_FILES as usize + 1) {
            let ((name, metadata), mut start) = (found?, 0);
            files::check_size(&name, metadata.len())?;
            if let Some((name, blocks)) = name.to_str().and_then(|name| sums?.get_key_value(name)) {
                let file = File::open(self.directory.join(name))?;
                let next_block = || files::hash((&file).take(BLOCK)).ok();
                let is_same = |block: &&String| next_block().as_ref() == Some(block);
                let same = blocks.iter().take_while(is_same).count() as u64;
                start = metadata.len().min(same * BLOCK);
                manifest.continued.insert(name.clone(), start);
            }
            staged.push((name, start, metadata.len() - start));
        }
        (manifest.files, manifest.bytes) =
            (staged.len() as u64, staged.iter().map(|(.., size)| size).sum());
        manifest.check_limits()?;
        let manifest = serde_json::to_vec_pretty(&manifest)?;
        check_manifest_text(&manifest)?;

        let level = if sums.is_some() { Compression::none() } else { Compression::fast() };
        let mut tar =
            tar::Builder::new(GzEncoder::new(BufWriter::with_capacity(1 << 18, output), level));
        let mut append = |name: &Path, size, mode, content: &mut dyn Read| {
            let mut header = tar::Header::new_gnu();
            header.set_entry_type(tar::EntryType::Regular);
            header.set_mode(mode);
            header.set_mtime(jiff::Timestamp::now().as_second().unsigned_abs());
            header.set_size(size);
            // A transcript that is staged as a link may have grown.
            tar.append_data(&mut header, name, content.take(size))
        };
        append(MANIFEST.as_ref(), manifest.len() as u64, 0o600, &mut &manifest[..])?;
        for (name, start, size) in &staged {
            let mut file = File::open(self.directory.join(name))?;
            file.seek(SeekFrom::Start(*start))?;
            append(name, *size, file.metadata()?.mode() & 0o700, &mut file)?;
        }
        Ok(tar.into_inner()?.finish()?.flush()?)
    }

    /// Reads an archive to its checksum. Only regular files are made, and only in here. `earlier` has
    /// the files whose sums the sender was given.
    pub fn unpack(&self, input: impl Read, earlier: Option<&Self>) -> Result<Manifest> {
        let allowance = Cell::new(MAX_OVERHEAD);
        let mut tar = tar::Archive::new(Limited(GzDecoder::new(input), &allowance));
        let mut entries = tar.entries()?;
        let first = entries.next().context(DAMAGED)?.context(DAMAGED)?;
        allowance.set(MAX_MANIFEST);
        ensure!(*first.path_bytes() == *MANIFEST.as_bytes(), DAMAGED);
        let size = first.size();
        let manifest = Manifest::read(first, size)?;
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
            let is_in_place = stays_below(&name) && name.iter().count() <= 32;
            ensure!(
                entry.header().entry_type().is_file() && is_in_place,
                "it holds {name:?}, which is a link, a special file or out of its place"
            );
            ensure!(files_left > 0 && size <= bytes_left, "it holds more than its manifest says");
            (files_left, bytes_left) = (files_left - 1, bytes_left - size);
            files::check_size(&name, size)?;
            allowance.set(size);
            let mut file: Box<dyn Write> = if is_secret(&name) {
                Box::new(io::sink())
            } else {
                let mode = entry.header().mode().unwrap_or_default();
                let file = create_like(&self.directory.join(&name), mode);
                Box::new(file.with_context(|| format!("cannot unpack {name:?}"))?)
            };
            if let Some(&length) = name.to_str().and_then(|name| manifest.continued.get(name)) {
                let start = File::open(earlier.context(DAMAGED)?.directory.join(&name))?;
                ensure!(io::copy(&mut start.take(length), &mut file)? == length, DAMAGED);
            }
            ensure!(io::copy(&mut entry, &mut file).context(DAMAGED)? == size, DAMAGED);
            allowance.set(MAX_OVERHEAD);
        }
        io::copy(&mut tar.into_inner(), &mut io::sink()).context(DAMAGED)?;
        ensure!((files_left, bytes_left) == (0, 0), DAMAGED);
        Ok(manifest)
    }
}

fn is_secret(name: &Path) -> bool {
    name.iter().skip(1).take(2).eq([SIDE, SECRET_SIDE])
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
