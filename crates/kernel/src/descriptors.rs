//! The limit on open files. Many processes or threads can reach it, and what is optional must give way first.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Kept between the soft limit and the hard one, where nothing else can take them.
const RESERVE: u64 = 4;

/// To all but the reserve.
pub fn raise_limit() -> io::Result<()> {
    let limit = getrlimit(Resource::Nofile);
    let current = limit.maximum.map(|most| most.saturating_sub(RESERVE));
    Ok(setrlimit(Resource::Nofile, Rlimit { current, ..limit })?)
}

/// For accepting a connection, whose other end would else be left waiting. Only one thread may call it.
pub fn with_reserve<T>(accept: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match accept() {
        Err(error) if error.raw_os_error() == Some(libc::EMFILE) => {
            let limit = getrlimit(Resource::Nofile);
            setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit })?;
            let accepted = accept();
            setrlimit(Resource::Nofile, limit)?;
            accepted
        }
        accepted => accepted,
    }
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

/// Whether so few are left, or have been, that opening something may have failed. It takes none itself.
pub fn have_run_short() -> bool {
    const HIGHEST: u64 = 12;
    /// A shell may pass on one or two high ones.
    const OPEN_AMONG_THEM: usize = 4;
    let is_open = |number: &u64| std::fs::symlink_metadata(format!("/proc/self/fd/{number}")).is_ok();
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    (limit.saturating_sub(HIGHEST)..limit).filter(is_open).count() >= OPEN_AMONG_THEM
}

/// A pipe ends only when all its holders close it, so Vesper must not hold the target's.
pub fn give_up_standard_input_and_output() -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    Ok(rustix::stdio::dup2_stdout(&null)?)
}
