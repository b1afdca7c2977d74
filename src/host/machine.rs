//! Which machine and which boot this is, and what time.

use std::env;
use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;

use super::os::machine as os;
use super::process_info::Process;
use crate::model::{Clock, ProcessId};

/// The id of this boot. `OKAERI_BOOT_ID` overrides it, which is how a test reboots.
pub fn boot_id() -> &'static str {
    static BOOT: LazyLock<String> =
        LazyLock::new(|| env::var("OKAERI_BOOT_ID").unwrap_or_else(|_| os::boot_id()));
    &BOOT
}

/// The id that tells this machine from others that share the home directory.
pub fn machine_id() -> String {
    os::machine_id().unwrap_or_else(hostname)
}

pub fn hostname() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

/// The time now, by the calendar and since the boot.
pub fn clock() -> Clock {
    Clock {
        now: Timestamp::now(),
        boot: boot_id().into(),
        uptime_ms: os::uptime().as_millis() as u64,
    }
}

/// When the first process started, in milliseconds since boot. A container that is restarted keeps
/// its boot id, and this is what tells.
pub fn system_started_ms() -> u64 {
    let first = Process::find(1).filter(|_| cfg!(target_os = "linux"));
    let age = first.map_or(Duration::MAX, |first| first.age());
    os::uptime().saturating_sub(age).as_millis() as u64
}

/// Whether the machine, or the container, has been started since that process was.
pub fn has_booted_since(process: &ProcessId) -> bool {
    let first = Process::find(1).filter(|_| cfg!(target_os = "linux"));
    process.boot != boot_id() || first.is_some_and(|first| first.start > process.start)
}
