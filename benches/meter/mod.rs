//! A process's CPU time and memory, read from /proc. Elsewhere than on Linux both are zero.

use std::fs;
use std::process::Child;
use std::time::Duration;

/// Of the threads that are alive, which for a busy server is all of them.
pub fn cpu(process: &Child) -> Duration {
    let threads = fs::read_dir(format!("/proc/{}/task", process.id())).into_iter().flatten();
    let stats = threads
        .flatten()
        .filter_map(|thread| fs::read_to_string(thread.path().join("schedstat")).ok());
    Duration::from_nanos(stats.filter_map(|stat| stat.split(' ').next()?.parse::<u64>().ok()).sum())
}

/// In megabytes. `measure` is a line of the process's status, such as `VmHWM`.
pub fn memory(process: &Child, measure: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap_or_default();
    let line = status.lines().find(|line| line.starts_with(measure));
    line.and_then(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok()).unwrap_or(0) / 1024
}
