use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use rustix::process::Signal;

use super::os::processes as os;
use crate::model::{Environment, OsText, ProcessId};
use crate::wait;

/// How long a process gets to end after each signal.
const GRACE: Duration = Duration::from_secs(10);

/// A live process. What costs a further read is read when first asked for, and is empty if the
/// process has gone by then.
#[derive(Debug, Default)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    pub group: u32,
    /// The group in the foreground of its terminal, where the system tells.
    pub foreground: Option<u32>,
    pub has_terminal: bool,
    /// In the system's own unit: for telling processes apart, not for showing.
    pub start: u64,
    /// The kernel's short name for it.
    pub name: String,
    pub(super) argv: OnceCell<Vec<OsText>>,
    pub(super) env: OnceCell<Environment>,
}

impl Process {
    pub fn find(pid: u32) -> Option<Self> {
        os::read(pid)
    }

    /// The very process that `id` names, not one that has its pid now.
    pub fn identified(id: &ProcessId) -> Option<Self> {
        let this_boot = id.boot == super::boot_id();
        this_boot.then(|| Self::find(id.pid))?.filter(|found| found.start == id.start)
    }

    pub fn id(&self) -> ProcessId {
        ProcessId { boot: super::boot_id().into(), pid: self.pid, start: self.start }
    }

    pub fn argv(&self) -> &[OsText] {
        self.argv.get_or_init(|| os::argv(self.pid))
    }

    /// The environment that it was started with.
    pub fn env(&self) -> &Environment {
        self.env.get_or_init(|| os::env(self.pid))
    }

    pub fn cwd(&self) -> Option<PathBuf> {
        os::cwd(self.pid).map(super::without_deleted_mark)
    }

    pub fn executable(&self) -> Option<PathBuf> {
        os::executable(self.pid).map(super::without_deleted_mark)
    }

    pub fn open_files(&self) -> Vec<PathBuf> {
        os::open_files(self.pid)
    }

    /// How far it has got in `file`, for each time that it has it open. Only Linux tells.
    pub fn offsets_in(&self, file: &Path) -> Vec<u64> {
        os::offsets_in(self.pid, file)
    }

    pub fn age(&self) -> Duration {
        os::age(self.start)
    }

    pub fn started(&self) -> Timestamp {
        Timestamp::now() - self.age()
    }

    pub fn has_our_uid(&self) -> bool {
        os::owner(self.pid) == Some(rustix::process::getuid().as_raw())
    }

    /// The pid that it knows itself by, which differs inside a sandbox.
    pub fn inner_pid(&self) -> u32 {
        os::inner_pid(self.pid).unwrap_or(self.pid)
    }

    /// Whether it has namespaces other than ours, or has given up rights that `parent` has.
    pub fn is_confined_below(&self, parent: &Self) -> bool {
        os::is_confined(self.pid, parent.pid)
    }

    /// A number that grows whenever the process runs.
    pub fn cpu_time(&self) -> Option<u64> {
        os::cpu_time(self.pid)
    }

    /// Signals the process, unless it has gone.
    pub fn signal(id: &ProcessId, signal: Signal) -> Result<()> {
        os::signal(id, signal).with_context(|| format!("cannot signal process {}", id.pid))
    }

    /// Asks processes to end, and then makes them.
    pub fn end(processes: &[ProcessId]) -> Result<()> {
        let survivor = || processes.iter().find(|id| Self::identified(id).is_some());
        for signal in [Signal::TERM, Signal::KILL] {
            // All are signalled, even if one refuses.
            processes.iter().map(|id| Self::signal(id, signal)).fold(Ok(()), Result::and)?;
            wait::until(GRACE, || survivor().is_none());
        }
        match survivor() {
            Some(id) => bail!("process {} will not end; is it stuck on a disk or a mount?", id.pid),
            None => Ok(()),
        }
    }

    pub fn is_shell(&self) -> bool {
        const SHELLS: &[&str] = &[
            "sh", "ash", "dash", "bash", "zsh", "fish", "ksh", "mksh", "csh", "tcsh", "nu",
            "xonsh", "elvish", "pwsh",
        ];
        let program = self.argv().first().map(OsText::file_name).unwrap_or_default();
        SHELLS.contains(&program.trim_start_matches('-'))
    }

    /// A shell that reads what a person types, not a script or a `-c` command.
    pub fn is_interactive_shell(&self) -> bool {
        let mut words = self.argv().iter().skip(1);
        while let Some(word) = words.next() {
            match word.bytes() {
                b"--rcfile" | b"--init-file" | b"--init-command" | b"-C" | b"-o" => {
                    _ = words.next()
                }
                [b'-', b'-', ..] => {}
                [b'-', letters @ ..] if !letters.contains(&b'c') => {}
                _ => return false,
            }
        }
        self.is_shell()
    }
}

/// The process tree at one moment.
#[derive(Debug, Default)]
pub struct Processes {
    by_pid: HashMap<u32, Process>,
    children: HashMap<u32, Vec<u32>>,
}

impl Processes {
    pub fn all() -> Result<Self> {
        Ok(Self::of(os::all().context("cannot list processes")?))
    }

    /// At least `pid` and all that descends from it.
    pub fn below(pid: u32) -> Result<Self> {
        os::below(pid).map_or_else(Self::all, |processes| Ok(Self::of(processes)))
    }

    fn of(mut processes: Vec<Process>) -> Self {
        processes.sort_by_key(|process| (process.start, process.pid));
        let mut tree = Self::default();
        for process in processes {
            tree.children.entry(process.parent).or_default().push(process.pid);
            tree.by_pid.insert(process.pid, process);
        }
        tree
    }

    pub fn get(&self, pid: u32) -> Option<&Process> {
        self.by_pid.get(&pid)
    }

    pub fn identified(&self, id: &ProcessId) -> Option<&Process> {
        self.get(id.pid).filter(|found| found.start == id.start && id.boot == super::boot_id())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Process> {
        self.by_pid.values()
    }

    /// Oldest first.
    pub fn children(&self, parent: &Process) -> impl Iterator<Item = &Process> + use<'_> {
        let pids = self.children.get(&parent.pid).into_iter().flatten();
        pids.filter_map(|&pid| self.get(pid))
    }

    /// Nearest first.
    pub fn descendants(&self, root: &Process) -> Vec<&Process> {
        let mut found: Vec<_> = self.children(root).collect();
        let mut next = 0;
        while next < found.len() && found.len() <= self.by_pid.len() {
            found.extend(self.children(found[next]));
            next += 1;
        }
        found
    }

    /// Nearest first.
    pub fn ancestors(&self, process: &Process) -> impl Iterator<Item = &Process> + use<'_> {
        // Bounded, because a pid reused during the scan could make a cycle.
        std::iter::successors(self.get(process.parent), |p| self.get(p.parent)).take(256)
    }
}
