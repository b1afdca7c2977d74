//! Facts about the whole machine.

use std::process::Command;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use sysctl::{Ctl, Sysctl};
use sysinfo::System;

use crate::host::child;

pub fn boot_id() -> String {
    // The time of the boot is second best, since it moves when the clock is set.
    let session = Ctl::new("kern.bootsessionuuid").and_then(|ctl| ctl.value_string());
    session.unwrap_or_else(|_| System::boot_time().unwrap_or_default().to_string())
}

/// The hardware UUID. The host name will not do: a Mac takes a new one from each network.
pub fn machine_id() -> Option<String> {
    let mut id = [0; 16];
    let limit = libc::timespec { tv_sec: 5, tv_nsec: 0 };
    // SAFETY: it writes one UUID, which is 16 bytes.
    let found = unsafe { libc::gethostuuid(id.as_mut_ptr(), &limit) } == 0;
    found.then(|| format!("{:032x}", u128::from_be_bytes(id)))
}

/// The time since the boot. On macOS this clock goes on during sleep.
pub fn uptime() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().unwrap_or_default()
}

pub fn available_memory() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory();
    Some(system.available_memory()).filter(|&bytes| bytes > 0)
}

pub fn has_default_route() -> bool {
    // `route` exits 0 even if it finds none.
    ["-inet", "-inet6"].iter().any(|family| {
        let printed = stdout_of("/sbin/route", &["-n", "get", family, "default"]);
        String::from_utf8_lossy(&printed).contains("interface:")
    })
}

/// What a system program prints; nothing if it fails.
pub(super) fn stdout_of(program: &str, args: &[&str]) -> Vec<u8> {
    // In the C locale lsof would escape all that is not ASCII.
    let mut command = Command::new(program);
    let output =
        child::output(command.args(args).env("LC_ALL", "en_US.UTF-8"), Duration::from_secs(5));
    output.map(|output| output.stdout).unwrap_or_default()
}
