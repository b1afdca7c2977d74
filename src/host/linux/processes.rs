//! Reading and signalling processes, through `/proc`.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, Signal};

use super::machine::{field, uptime};
use crate::host::environment::parse_environment;
use crate::host::process_info::{Process, ProcessIdentity};
use crate::host::program::strip_deleted_suffix;
use crate::model::{Environment, OsText, ProcessId};

impl Process {
    /// The process that has this pid now.
    pub fn find(pid: u32) -> Option<Self> {
        try_read(pid).ok()?
    }

    pub fn cwd(&self) -> Option<PathBuf> {
        link(self.pid, "cwd").map(strip_deleted_suffix)
    }

    pub fn executable(&self) -> Option<PathBuf> {
        link(self.pid, "exe").map(strip_deleted_suffix)
    }

    /// The terminal that it reads keys from.
    pub fn terminal(&self) -> Option<PathBuf> {
        link(self.pid, "fd/0").filter(|path| self.has_terminal && path.starts_with("/dev"))
    }

    pub fn open_files(&self) -> Vec<PathBuf> {
        descriptors(self.pid).map(|(_, path)| path).collect()
    }

    /// The offset of each descriptor that it has on `file`. Empty on macOS.
    pub fn offsets_in(&self, file: &Path) -> Vec<u64> {
        let info = |fd: OsString| format!("/proc/{}/fdinfo/{}", self.pid, fd.display());
        let on_file = descriptors(self.pid).filter(|(_, path)| path == file);
        on_file.filter_map(|(fd, _)| field(&info(fd), "pos:")?.parse().ok()).collect()
    }

    /// How long it has run. On Linux, setting the clock does not change this.
    pub fn age(&self) -> Duration {
        let since_boot = self.start * 1000 / rustix::param::clock_ticks_per_second();
        uptime().saturating_sub(Duration::from_millis(since_boot))
    }

    /// Whom it runs as. `None` if it has ended.
    pub fn identity(&self) -> Option<ProcessIdentity> {
        parse_identity(&text(self.pid, "status")?)
    }

    /// The memory that it has in RAM, without its children's.
    pub fn resident_bytes(&self) -> Option<u64> {
        let pages: u64 = text(self.pid, "statm")?.split(' ').nth(1)?.parse().ok()?;
        Some(pages * rustix::param::page_size() as u64)
    }

    /// Its limits on time, memory, files and processes, and those of its control group. Linux only.
    pub fn limits(&self) -> Vec<String> {
        let [table, groups] =
            ["limits", "cgroup"].map(|name| text(self.pid, name).unwrap_or_default());
        let group = groups.lines().find_map(|line| line.strip_prefix("0::")).unwrap_or_default();
        let limit = |name: &str, text: &str| {
            Some(format!("{name} {}", text.split_whitespace().next()?.parse::<u64>().ok()?))
        };
        // Agents change the others themselves, such as that of open files.
        let soft = ["cpu time", "file size", "data size", "processes", "address space"]
            .map(|name| limit(name, table.split_once(&format!("Max {name} "))?.1));
        let of_group = ["memory.max", "memory.high", "cpu.max"].map(|name| {
            limit(name, &fs::read_to_string(format!("/sys/fs/cgroup{group}/{name}")).ok()?)
        });
        soft.into_iter().chain(of_group).flatten().collect()
    }

    /// Whether it has namespaces other than ours, or has given up rights that `parent` has.
    pub fn is_confined_below(&self, parent: &Self) -> bool {
        let differs = |name: &&str| {
            let ours = fs::read_link(format!("/proc/self/{name}")).ok();
            ours.zip(link(self.pid, name)).is_some_and(|(ours, its)| ours != its)
        };
        // Landlock and seccomp sandboxes need no namespace, but all of them must set this flag.
        let gave_up_rights = |pid| status(pid, "NoNewPrivs:").is_some_and(|flag| flag == "1");
        ["ns/mnt", "ns/user", "ns/pid", "ns/net", "root"].iter().any(differs)
            || (gave_up_rights(self.pid) && !gave_up_rights(parent.pid))
    }

    /// A number that grows whenever the process runs.
    pub fn cpu_time(&self) -> Option<u64> {
        // A process that is running now has not been charged for it yet.
        for _ in 0..20 {
            if !status(self.pid, "State:")?.starts_with('R') {
                break;
            }
            std::thread::sleep(Duration::from_micros(250));
        }
        let counters = text(self.pid, "schedstat")?;
        counters.split(' ').next()?.parse().ok().filter(|&nanoseconds| nanoseconds > 0)
    }
}

pub fn all(skip: &dyn Fn(u32) -> bool) -> io::Result<Vec<Process>> {
    let mut processes = Vec::new();
    for entry in fs::read_dir("/proc")? {
        if let Some(pid) = entry?.file_name().to_str().and_then(|name| name.parse().ok())
            && !skip(pid)
        {
            processes.extend(try_read(pid)?);
        }
    }
    Ok(processes)
}

/// Reads processes and their descendants. `None` if this kernel does not list children.
pub fn below(roots: &[u32], skip: &dyn Fn(u32) -> bool) -> Option<Vec<Process>> {
    fs::metadata("/proc/thread-self/children").ok()?;
    let mut processes = Vec::new();
    let mut pending = roots.to_vec();
    while let Some(pid) = pending.pop() {
        if skip(pid) {
            continue;
        }
        processes.extend(try_read(pid).ok()?);
        for task in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(task.path().join("children")).unwrap_or_default();
            pending.extend(children.split(' ').filter_map(|pid| pid.parse::<u32>().ok()));
        }
    }
    Some(processes)
}

/// Reads a process. `None` means that it has ended, and an error that it could not be read.
fn try_read(pid: u32) -> io::Result<Option<Process>> {
    let mut stat = [0; 1024];
    match File::open(format!("/proc/{pid}/stat")).and_then(|mut file| file.read(&mut stat)) {
        Ok(length) => Ok(parse_stat(pid, &String::from_utf8_lossy(&stat[..length]))),
        Err(error) => match Errno::from_io_error(&error) {
            Some(Errno::NOENT | Errno::SRCH | Errno::ACCESS | Errno::PERM) => Ok(None),
            _ => Err(error),
        },
    }
}

fn parse_stat(pid: u32, stat: &str) -> Option<Process> {
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let fields: Vec<_> = rest.splitn(21, ' ').collect();
    let start = fields.get(19)?.parse().ok()?;
    if matches!(fields[0], "Z" | "X") {
        return None;
    }
    Some(Process {
        pid,
        parent: fields[1].parse().ok()?,
        group: fields[2].parse().ok()?,
        has_terminal: fields[4].parse::<i32>().is_ok_and(|device| device != 0),
        foreground: fields[5].parse().ok(),
        is_stopped: fields[0] == "T",
        start,
        name: name.into(),
        ..Process::default()
    })
}

/// The wait status of a process that has ended, and that its parent has not yet waited for.
pub fn zombie_status(id: &ProcessId) -> Option<i32> {
    let stat = text(id.pid, "stat")?;
    let fields: Vec<_> = stat.rsplit_once(") ")?.1.split_whitespace().collect();
    let is_it = matches!(*fields.first()?, "Z" | "X") && fields.get(19)?.parse() == Ok(id.start);
    if is_it { fields.get(49)?.parse().ok() } else { None }
}

/// Whether a process of this boot is still running.
pub fn is_alive(id: &ProcessId) -> bool {
    Process::find(id.pid).is_some_and(|found| found.start == id.start)
}

pub fn argv(pid: u32) -> Vec<OsText> {
    let bytes = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    let words = bytes.split_inclusive(|&byte| byte == 0);
    words.map(|word| OsText::from_bytes(word.strip_suffix(&[0]).unwrap_or(word))).collect()
}

pub fn env(pid: u32) -> Environment {
    let bytes = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
    parse_environment(bytes.split(|&byte| byte == 0))
}

fn text(pid: u32, name: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{name}")).ok()?).into())
}

fn link(pid: u32, name: &str) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/{name}")).ok()
}

/// Each descriptor's number, and what it has open.
fn descriptors(pid: u32) -> impl Iterator<Item = (OsString, PathBuf)> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name(), fs::read_link(entry.path()).ok()?)))
}

pub fn owner(pid: u32) -> Option<u32> {
    Some(fs::metadata(format!("/proc/{pid}")).ok()?.uid())
}

fn parse_identity(status: &str) -> Option<ProcessIdentity> {
    let value = |label| status.lines().find_map(|line| line.strip_prefix(label));
    let numbers = |label| -> Option<Vec<u32>> {
        value(label)?.split_whitespace().map(|number| number.parse().ok()).collect()
    };
    let mut groups = numbers("Groups:")?;
    groups.sort_unstable();
    groups.dedup();
    Some(ProcessIdentity {
        uid: *numbers("Uid:")?.get(1)?,
        gid: *numbers("Gid:")?.get(1)?,
        groups,
        umask: value("Umask:").and_then(|umask| u32::from_str_radix(umask.trim(), 8).ok()),
    })
}

pub fn inner_pid(pid: u32) -> Option<u32> {
    status(pid, "NSpid:")?.split_whitespace().last()?.parse().ok()
}

fn status(pid: u32, label: &str) -> Option<String> {
    field(&format!("/proc/{pid}/status"), label)
}

/// A function that signals the process that has this pid now, by a pidfd where there are those.
pub fn signal_sender(pid: Pid) -> impl FnOnce(Signal) -> Result<(), Errno> {
    let pidfd = rustix::process::pidfd_open(pid, PidfdFlags::empty());
    move |signal| match pidfd {
        Ok(pidfd) => rustix::process::pidfd_send_signal(pidfd, signal),
        Err(_) => rustix::process::kill_process(pid, signal),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_brackets_and_a_zombie_is_not_alive() {
        let stat =
            |state| format!("7 (a) b (c) {state} 1 7 7 34816 9 0 0 0 0 0 0 0 0 0 20 0 1 0 555 0 0");
        let process = parse_stat(7, &stat("S")).unwrap();
        assert_eq!((process.name.as_str(), process.start), ("a) b (c", 555));
        assert_eq!((process.parent, process.foreground), (1, Some(9)));
        assert!(parse_stat(7, &stat("Z")).is_none());
    }

    #[test]
    fn the_effective_user_and_every_group_are_read() {
        let status =
            "Name:\tsu\nUmask:\t0077\nUid:\t5\t6\t6\t6\nGid:\t7\t8\t8\t8\nGroups:\t27 4 \n";
        let identity = ProcessIdentity { uid: 6, gid: 8, groups: vec![4, 27], umask: Some(0o77) };
        assert_eq!(parse_identity(status), Some(identity));
    }
}
