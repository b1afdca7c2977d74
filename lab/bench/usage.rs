//! What a process has used, from `/proc`.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

fn read(pid: u32, file: &str) -> String {
    fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap()
}

fn field(pid: u32, file: &str, label: &str) -> f64 {
    let text = read(pid, file);
    let value = text.lines().find_map(|line| line.strip_prefix(label)).unwrap();
    value.trim().trim_end_matches(" kB").parse().unwrap()
}

/// A size from its status, such as `VmRSS:`.
pub fn megabytes(pid: u32, label: &str) -> f64 {
    field(pid, "status", label) * 1024.0 / 1e6
}

/// Its user and system time, and that of the children that it has waited for.
pub fn cpu_seconds(pid: u32) -> f64 {
    const TICKS_PER_SECOND: f64 = 100.0;
    let stat = read(pid, "stat");
    let times = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(4);
    times.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS_PER_SECOND
}

/// The bytes that it and its children have passed to `write`, and those of the pages they dirtied.
pub fn bytes_written(pid: u32) -> [f64; 2] {
    ["wchar:", "write_bytes:"].map(|label| field(pid, "io", label))
}

/// A text that changes whenever the process runs.
pub fn schedule(pid: u32) -> String {
    read(pid, "schedstat")
}

/// Returns once the process has not run for that long.
pub fn wait_until_quiet(pid: u32, quiet: Duration) {
    okaeri_lab::wait_until("the watcher to rest", || {
        let before = schedule(pid);
        sleep(quiet);
        schedule(pid) == before
    });
}
