//! The limit on open files. Many processes or threads can reach it, and what is optional must give way first.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub fn raise_limit() -> io::Result<()> {
    let limit = getrlimit(Resource::Nofile);
    Ok(setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit })?)
}

/// Call it before any thread is started. The kernel's table of descriptors grows in steps, and with threads each step
/// stalls them for milliseconds.
pub fn make_room() -> io::Result<()> {
    const ROOM: u64 = 4096;
    let highest = getrlimit(Resource::Nofile).current.unwrap_or(ROOM).min(ROOM).saturating_sub(1);
    Ok(rustix::io::fcntl_dupfd_cloexec(File::open("/")?, highest as i32).map(drop)?)
}

/// The lowest free number is always used, so keeping only those in the lower half leaves the other half free.
pub fn may_keep(descriptor: impl AsFd) -> bool {
    getrlimit(Resource::Nofile)
        .current
        .is_none_or(|limit| (descriptor.as_fd().as_raw_fd() as u64) < limit / 2)
}

pub fn are_used_up() -> bool {
    File::open("/")
        .and_then(|first| first.try_clone())
        .is_err_and(|error| error.raw_os_error() == Some(libc::EMFILE))
}

/// A pipe ends only when all its holders close it, so Vesper must not hold the target's.
pub fn give_up_standard_input_and_output() -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    Ok(rustix::stdio::dup2_stdout(&null)?)
}
