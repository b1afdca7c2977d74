//! Facts about the whole machine.

use std::fs;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

pub fn boot_id() -> String {
    first_line("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

pub fn machine_id() -> Option<String> {
    first_line("/etc/machine-id")
}

fn first_line(path: &str) -> Option<String> {
    Some(fs::read_to_string(path).ok()?.lines().next()?.to_owned())
}

pub fn uptime() -> Duration {
    clock_gettime(ClockId::Boottime).try_into().unwrap_or_default()
}

pub fn available_memory() -> Option<u64> {
    let kilobytes: u64 =
        field("/proc/meminfo", "MemAvailable:")?.split(' ').next()?.parse().ok()?;
    Some(kilobytes * 1024)
}

/// The value on the line of a /proc file that starts with `label`.
pub(super) fn field(path: &str, label: &str) -> Option<String> {
    let bytes = fs::read(path).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(text.lines().find_map(|line| line.strip_prefix(label))?.trim().to_owned())
}

pub fn has_default_route() -> bool {
    let table = |path| fs::read_to_string(path).unwrap_or_default();
    lists_default_route(&table("/proc/net/route"), &table("/proc/net/ipv6_route"))
}

fn lists_default_route(ipv4: &str, ipv6: &str) -> bool {
    const REJECT: u32 = 0x200;
    let any = |table: &str, prefix: usize, flags: usize| {
        table.lines().any(|line| {
            let columns: Vec<_> = line.split_whitespace().collect();
            let number = |at: usize| u32::from_str_radix(columns.get(at)?, 16).ok();
            number(prefix) == Some(0) && number(flags).is_some_and(|flags| flags & REJECT == 0)
        })
    };
    any(ipv4, 7, 3) || any(ipv6, 1, 8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_usable_default_route_counts() {
        let local = "eth0 0001A8C0 00000000 0001 0 0 0 00FFFFFF 0 0 0";
        let default = "eth0 00000000 0101A8C0 0003 0 0 0 00000000 0 0 0";
        let ipv6 = |flags| format!("{0} 00 {0} 00 {0} ffffffff 1 0 {flags} lo", "0".repeat(32));
        assert!(!lists_default_route(local, &ipv6("00200200")));
        assert!(lists_default_route(default, ""));
        assert!(lists_default_route(local, &ipv6("00000003")));
    }
}
