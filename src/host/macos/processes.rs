//! Reading and signalling processes, through libproc and sysctl.

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::io::Errno;
use rustix::process::{Pid, Signal};
use sysinfo::UpdateKind::Always;
use sysinfo::{ProcessRefreshKind as Wanted, ProcessesToUpdate, System};

use super::machine::stdout_of;
use crate::host::environment::parse_environment;
use crate::host::macos_arguments;
use crate::host::process_info::{Process, ProcessIdentity};
use crate::model::{Environment, OsText, ProcessId};

unsafe extern "C" {
    fn sandbox_check(pid: libc::pid_t, operation: *const libc::c_char, filter: i32, ...) -> i32;
}

impl Process {
    pub fn find(pid: u32) -> Option<Self> {
        const NO_DEVICE: u32 = u32::MAX;
        let info = bsd_info(pid).filter(|info| info.pbi_status != libc::SZOMB)?;
        let name = info.pbi_comm.map(|letter| letter as u8);
        Some(Self {
            pid,
            parent: info.pbi_ppid,
            group: info.pbi_pgid,
            has_terminal: info.e_tdev != NO_DEVICE,
            foreground: Some(info.e_tpgid).filter(|&group| group != 0),
            is_stopped: info.pbi_status == libc::SSTOP,
            start: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec,
            name: String::from_utf8_lossy(name.split(|&byte| byte == 0).next()?).into(),
            ..Self::default()
        })
    }

    pub fn cwd(&self) -> Option<PathBuf> {
        detail(self.pid, Wanted::nothing().with_cwd(Always), |process| Some(process.cwd()?.into()))
    }

    pub fn executable(&self) -> Option<PathBuf> {
        detail(self.pid, Wanted::nothing().with_exe(Always), |process| Some(process.exe()?.into()))
    }

    /// Always `None`: it is used to watch for keys, which kqueue does not report.
    pub fn terminal(&self) -> Option<PathBuf> {
        None
    }

    pub fn open_files(&self) -> Vec<PathBuf> {
        let listed = stdout_of("/usr/sbin/lsof", &["-nPw", "-Fn", "-p", &self.pid.to_string()]);
        let names = listed.split(|&byte| byte == b'\n').filter(|line| line.starts_with(b"n/"));
        names.map(|line| OsText::from_bytes(&line[1..]).path().into()).collect()
    }

    pub fn offsets_in(&self, _file: &Path) -> Vec<u64> {
        Vec::new()
    }

    pub fn age(&self) -> Duration {
        let started = SystemTime::UNIX_EPOCH + Duration::from_micros(self.start);
        started.elapsed().unwrap_or_default()
    }

    pub fn identity(&self) -> Option<ProcessIdentity> {
        let libc::proc_bsdinfo { pbi_uid: uid, pbi_gid: gid, .. } = bsd_info(self.pid)?;
        Some(ProcessIdentity { uid, gid, groups: Vec::new(), umask: None })
    }

    pub fn resident_bytes(&self) -> Option<u64> {
        detail(self.pid, Wanted::nothing().with_memory(), |process| Some(process.memory()))
    }

    pub fn limits(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether it is in a sandbox that its parent is not in. `sandbox-exec` leaves no process to show it.
    pub fn is_confined_below(&self, parent: &Self) -> bool {
        // SAFETY: with no operation it reads no further argument, and says if there is a sandbox.
        let in_sandbox = |pid: u32| unsafe { sandbox_check(pid as i32, std::ptr::null(), 0) } == 1;
        in_sandbox(self.pid) && !in_sandbox(parent.pid)
    }

    /// Only asked for after a use, which kqueue does not report.
    pub fn cpu_time(&self) -> Option<u64> {
        None
    }
}

pub fn all(skip: &dyn Fn(u32) -> bool) -> io::Result<Vec<Process>> {
    let mut system = System::new().map_err(|error| io::Error::other(error.to_string()))?;
    if system.refresh_processes_specifics(ProcessesToUpdate::All, true, Wanted::nothing()) == 0 {
        return Err(io::Error::other("the system lists none"));
    }
    let pids = system.processes().keys().map(|pid| pid.as_u32());
    Ok(pids.filter(|pid| !skip(*pid)).filter_map(Process::find).collect())
}

/// Always `None`, so that the whole list is read instead.
pub fn below(_roots: &[u32], _skip: &dyn Fn(u32) -> bool) -> Option<Vec<Process>> {
    None
}

/// What sysinfo leaves out: the group, the terminal, and the start to the microsecond.
fn bsd_info(pid: u32) -> Option<libc::proc_bsdinfo> {
    let size = size_of::<libc::proc_bsdinfo>() as i32;
    // SAFETY: `proc_bsdinfo` is plain integers, and no more than `size` bytes are written.
    unsafe {
        let mut info: libc::proc_bsdinfo = std::mem::zeroed();
        let written =
            libc::proc_pidinfo(pid as i32, libc::PROC_PIDTBSDINFO, 0, (&raw mut info).cast(), size);
        (written == size).then_some(info)
    }
}

fn detail<T>(
    pid: u32,
    wanted: Wanted,
    take: impl FnOnce(&sysinfo::Process) -> Option<T>,
) -> Option<T> {
    let (mut system, pid) = (System::new().ok()?, sysinfo::Pid::from_u32(pid));
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, wanted);
    take(system.process(pid)?)
}

/// Whether a process of this boot is still running.
pub fn is_alive(id: &ProcessId) -> bool {
    Process::find(id.pid).is_some_and(|found| found.start == id.start)
}

/// Reads `KERN_PROCARGS2`. sysinfo does too, but drops empty arguments and takes variables for them.
fn argument_bytes(pid: u32) -> Vec<u8> {
    // SAFETY: sysconf only returns a number.
    let mut length =
        usize::try_from(unsafe { libc::sysconf(libc::_SC_ARG_MAX) }).unwrap_or(1 << 20);
    let mut bytes = vec![0u8; length];
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid as i32];
    // SAFETY: the name has three parts, and no more than `length` bytes are written.
    let status = unsafe {
        let buffer = bytes.as_mut_ptr().cast();
        libc::sysctl(name.as_mut_ptr(), 3, buffer, &mut length, std::ptr::null_mut(), 0)
    };
    bytes.truncate(if status == 0 { length } else { 0 });
    bytes
}

pub fn argv(pid: u32) -> Vec<OsText> {
    let bytes = argument_bytes(pid);
    let parsed = macos_arguments::parse(&bytes).unwrap_or_default();
    parsed.argv.into_iter().map(OsText::from_bytes).collect()
}

pub fn env(pid: u32) -> Environment {
    let bytes = argument_bytes(pid);
    parse_environment(macos_arguments::parse(&bytes).unwrap_or_default().env.into_iter())
}

pub fn owner(pid: u32) -> Option<u32> {
    Some(bsd_info(pid)?.pbi_uid)
}

/// macOS has no pid namespaces.
pub fn inner_pid(_pid: u32) -> Option<u32> {
    None
}

pub fn signal_sender(pid: Pid) -> impl FnOnce(Signal) -> Result<(), Errno> {
    move |signal| rustix::process::kill_process(pid, signal)
}

pub fn zombie_status(_: &ProcessId) -> Option<i32> {
    None
}
