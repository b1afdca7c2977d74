//! Many processes, and who started whom.

use std::collections::HashMap;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::machine::boot_id;
use super::os::processes as os;
use super::process_info::Process;
use crate::model::ProcessId;

/// The process tree at one moment.
#[derive(Debug, Default)]
pub struct Processes {
    by_pid: HashMap<u32, Process>,
    children: HashMap<u32, Vec<u32>>,
}

impl Processes {
    /// Reads every process on the machine.
    pub fn all() -> Result<Self> {
        Ok(Self::new(os::all(&|_| false).context("cannot list processes")?))
    }

    /// Reads `pid` and its descendants, or every process where the system cannot list children.
    pub fn below(pid: u32) -> Result<Self> {
        Self::below_each(&[pid], &|_| false)
    }

    /// The same for several roots. It may leave out what `skip` picks, with all that is below that.
    pub fn below_each(roots: &[u32], skip: &dyn Fn(u32) -> bool) -> Result<Self> {
        os::below(roots, skip).map_or_else(Self::all, |found| Ok(Self::new(found)))
    }

    /// Reads only the processes whose pids are not among these, which costs far less than all.
    pub fn started_since(&self) -> Vec<Process> {
        os::all(&|pid| self.by_pid.contains_key(&pid)).unwrap_or_default()
    }

    /// Whether each of these processes still runs, under the name that it had.
    pub fn are_unchanged(&self) -> bool {
        self.iter().all(|was| {
            Process::find(was.pid).is_some_and(|now| now.start == was.start && now.name == was.name)
        })
    }

    fn new(mut processes: Vec<Process>) -> Self {
        processes.sort_by_key(|process| (process.start, process.pid));
        let children = processes.iter().map(|child| (child.parent, child.pid)).into_group_map();
        let by_pid = processes.into_iter().map(|process| (process.pid, process)).collect();
        Self { by_pid, children }
    }

    pub fn get(&self, pid: u32) -> Option<&Process> {
        self.by_pid.get(&pid)
    }

    /// The process that `id` names, and not a later one with the same pid.
    pub fn identified(&self, id: &ProcessId) -> Option<&Process> {
        self.get(id.pid).filter(|found| found.start == id.start && id.boot == boot_id())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Process> {
        self.by_pid.values()
    }

    /// The children of a process, oldest first.
    pub fn children(&self, parent: &Process) -> impl Iterator<Item = &Process> + use<'_> {
        let pids = self.children.get(&parent.pid).into_iter().flatten();
        pids.filter_map(|&pid| self.get(pid))
    }

    /// Everything below a process, nearest first.
    pub fn descendants(&self, root: &Process) -> Vec<&Process> {
        let mut found: Vec<_> = self.children(root).collect();
        let mut next = 0;
        while next < found.len() && found.len() <= self.by_pid.len() {
            found.extend(self.children(found[next]));
            next += 1;
        }
        found
    }

    /// The parent of a process, its parent, and so on.
    pub fn ancestors(&self, process: &Process) -> impl Iterator<Item = &Process> + use<'_> {
        // Bounded, because a pid reused during the scan could make a cycle.
        std::iter::successors(self.get(process.parent), |p| self.get(p.parent)).take(256)
    }
}
