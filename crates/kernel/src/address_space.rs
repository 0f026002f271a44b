//! Living under `ulimit -v`, where an allocation that fails ends the process.

use rustix::process::{Resource, getrlimit};

/// This part of the limit is kept for the heap.
const RESERVE_DIVISOR: u64 = 4;

/// Call it before any thread is started. glibc would set aside 64 MB of addresses for each.
pub fn economise() {
    #[cfg(target_env = "gnu")]
    if getrlimit(Resource::As).current.is_some() {
        // SAFETY: no memory is passed.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}

/// Whether a mapping that this process can do without leaves it enough.
pub fn can_spare(bytes: usize) -> bool {
    let used = || {
        let pages: u64 = std::fs::read_to_string("/proc/self/statm").ok()?.split(' ').next()?.parse().ok()?;
        Some(pages * 4096)
    };
    let limit = getrlimit(Resource::As).current;
    limit.is_none_or(|limit| used().unwrap_or(0) + bytes as u64 <= limit - limit / RESERVE_DIVISOR)
}
