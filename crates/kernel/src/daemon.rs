//! A process that outlives the command that started it.

use std::fs::{self, File};
use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::check;

/// Runs `life` in a process that has no terminal, no parent to reap it here, and none of this one's descriptors.
/// Returns the other end of the pipe that `life` is given. Call it before any thread.
pub fn spawn(life: impl FnOnce(PipeWriter)) -> io::Result<PipeReader> {
    let (reader, writer) = io::pipe()?;
    // SAFETY: there is no other thread to hold a lock, and the child never returns.
    let child = check(unsafe { libc::fork() })?;
    if child != 0 {
        // SAFETY: no memory is passed.
        unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) };
        return Ok(reader);
    }
    let _ = rustix::process::setsid();
    // The leader of a session could gain a terminal again, and its child cannot.
    // SAFETY: as for the first fork.
    if unsafe { libc::fork() } == 0 && let_go_of_all_but(writer.as_raw_fd()).is_ok() {
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| life(writer)));
    }
    // SAFETY: it ends the child without running the parent's exit handlers.
    unsafe { libc::_exit(0) }
}

/// The command will lead a session and a group of its own, out of reach of this terminal's keys and its hang-up.
pub fn leave_terminal(command: &mut Command) {
    // SAFETY: `setsid` is safe between a fork and an exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

fn let_go_of_all_but(kept: RawFd) -> io::Result<()> {
    crate::descriptors::give_up_standard_input_and_output()?;
    rustix::stdio::dup2_stderr(File::options().write(true).open("/dev/null")?)?;
    let entries = fs::read_dir("/proc/self/fd")?.flatten();
    let open: Vec<RawFd> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&it| it > libc::STDERR_FILENO && it != kept) {
        // SAFETY: its owner is in a frame that this process never returns to.
        unsafe { libc::close(descriptor) };
    }
    Ok(())
}
