//! Earlier versions of the records, as `generations/<number>-<boot>.json`.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::directory::Store;
use super::files;
use super::records_file::{self, Loaded};
use crate::model::{Records, SessionId};

const RECENT: usize = 30;
const BOOTS: usize = 10;

pub struct Generation {
    pub number: u64,
    boot: String,
    path: PathBuf,
}

impl Generation {
    /// Nothing if it is damaged.
    pub fn read(&self) -> Result<Option<Records>> {
        Ok(match records_file::load(&self.path)? {
            Loaded::Whole(records) => Some(*records),
            Loaded::Absent | Loaded::Damaged(_) => None,
        })
    }
}

impl Store {
    /// Lists the generations, newest first, with a warning if they cannot be listed.
    pub fn generations(&self) -> Vec<Generation> {
        self.list_generations().inspect_err(|error| log::warn!("{error:#}")).unwrap_or_default()
    }

    fn list_generations(&self) -> Result<Vec<Generation>> {
        let directory = self.root.join("generations");
        let failure = || format!("cannot read {}", directory.display());
        let parse = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let (number, boot) = name.strip_suffix(".json")?.split_once('-')?;
            Some(Generation { number: number.parse().ok()?, boot: boot.into(), path: entry.path() })
        };
        let mut generations = Vec::new();
        if directory.is_dir() {
            for entry in fs::read_dir(&directory).with_context(failure)? {
                generations.extend(parse(entry.with_context(failure)?));
            }
        }
        generations.sort_by_key(|generation| std::cmp::Reverse(generation.number));
        Ok(generations)
    }

    pub fn generation(&self, number: u64) -> Result<Records> {
        let all = self.list_generations()?;
        let Some(found) = all.iter().find(|generation| generation.number == number) else {
            bail!("there is no generation {number}; `okaeri history` lists them");
        };
        match found.read()? {
            Some(records) => Ok(self.opened(records)),
            None => bail!("generation {number} is damaged; `okaeri history` lists the others"),
        }
    }

    pub(super) fn last_whole_generation(&self) -> Result<Option<Records>> {
        let all = self.list_generations()?;
        all.iter().find_map(|generation| generation.read().transpose()).transpose()
    }

    /// A failure costs only the copy, so it is a warning.
    pub(super) fn keep_generation(&self, records: &Records, bytes: &[u8]) {
        let boot: String =
            records.boot.chars().filter(char::is_ascii_alphanumeric).take(32).collect();
        let write = || -> Result<()> {
            let directory = self.directory("generations")?;
            // Renamed into place, since a reader may be falling back on it.
            let temporary = directory.join("new");
            files::create(&temporary)?.write_all(bytes)?;
            let name = format!("{:06}-{boot}.json", records.generation);
            Ok(fs::rename(temporary, directory.join(name))?)
        };
        if let Err(error) = write() {
            log::warn!("cannot keep a generation of the records: {error:#}");
        }
        let generations = self.generations();
        let mut boots = 0;
        for (index, generation) in generations.iter().enumerate() {
            let last_of_boot = index == 0 || generations[index - 1].boot != generation.boot;
            boots += usize::from(last_of_boot);
            if index >= RECENT && !(last_of_boot && boots <= BOOTS) {
                _ = fs::remove_file(&generation.path);
            }
        }
    }

    /// Deletes the oldest generation, to make room on a full disk. False if there is none left.
    pub(super) fn delete_oldest_generation(&self) -> bool {
        self.generations().last().is_some_and(|oldest| fs::remove_file(&oldest.path).is_ok())
    }

    /// Takes a forgotten session out of the past too, so that no fallback brings it back.
    pub fn erase_from_generations(&self, id: &SessionId) -> Result<()> {
        self.rewrite_generations(|records| records.erase(id))
    }

    /// Writes anew, in today's format, each generation of which `change` returns true.
    pub(super) fn rewrite_generations(&self, change: impl Fn(&mut Records) -> bool) -> Result<()> {
        for generation in self.list_generations()? {
            if let Some(mut records) = generation.read()?.map(|records| self.opened(records))
                && change(&mut records)
            {
                let bytes = records_file::serialise(&self.masked(&records).0)?;
                files::replace(&generation.path, &bytes)?;
            }
        }
        Ok(())
    }
}
