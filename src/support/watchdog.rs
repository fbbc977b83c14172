//! Enforces limits on this process's time and memory, for work on untrusted input that might never
//! end.

use std::time::{Duration, Instant};
use std::{fs, io, thread};

/// How often the limits are checked. A thread can fill some tens of megabytes between two checks.
const INTERVAL: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub struct ResourceLimits {
    pub time: Duration,
    /// The limit in bytes. It is enforced only on Linux, which reports how much is in use.
    pub memory: u64,
}

#[derive(Clone, Copy)]
pub enum Excess {
    Time,
    Memory,
}

/// Calls `stop` from another thread once a limit is exceeded.
pub fn start(limits: ResourceLimits, stop: impl FnOnce(Excess) + Send + 'static) -> io::Result<()> {
    let started = Instant::now();
    let watch = move || loop {
        thread::sleep(INTERVAL);
        if started.elapsed() > limits.time {
            return stop(Excess::Time);
        } else if allocated_bytes().is_some_and(|bytes| bytes > limits.memory) {
            return stop(Excess::Memory);
        }
    };
    thread::Builder::new().spawn(watch).map(drop)
}

/// The memory that this process has allocated. Memory-mapped packs do not count, since the system
/// can drop their pages.
fn allocated_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = |name: &str| {
        let line = status.lines().find_map(|line| line.strip_prefix(name))?;
        line.split_whitespace().next()?.parse::<u64>().ok()
    };
    Some((kibibytes("RssAnon:")? + kibibytes("VmSwap:").unwrap_or(0)) << 10)
}
