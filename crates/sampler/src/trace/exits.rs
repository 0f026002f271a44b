//! A traced process's pidfd becomes readable before its parent can wait for it: the tracer must do that first. Some
//! parents trust the pidfd, and GLib 2.74 then takes any status for 0. So their children are let go as they exit.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use vesper_kernel::clock::CpuTime;
use vesper_kernel::open_files;
use vesper_kernel::proc::{self, Status};
use vesper_kernel::ptrace::Tracee;
use vesper_kernel::wait::{Change, Ending};

use super::changes::Changes;
use super::x86_64::Context;

/// Other processes stay traced, since only a wait gives the CPU time of their last moments.
pub fn answer(tracee: Tracee, changes: &mut Changes) -> io::Result<()> {
    let Some(status) = status_for_watchful_parent(tracee) else { return tracee.resume(0) };
    let ending = Ending { status, cpu: CpuTime::of(tracee.0), usage: Default::default() };
    tracee.detach(0)?;
    changes.push(tracee.0, Change::Ended(ending));
    Ok(())
}

fn status_for_watchful_parent(tracee: Tracee) -> Option<ExitStatus> {
    let Status { pid, parent, .. } = Status::of(tracee.0).ok()?;
    if pid != tracee.0 || parent == std::process::id() || !open_files::has_pidfd(parent) {
        return None;
    }
    let status = ExitStatus::from_raw(tracee.event_message().ok()? as i32);
    // A first thread also ends, with status 0, by `pthread_exit` and by another thread's `exec`.
    let ends_process = !status.success()
        || Context(tracee.registers().ok()?).syscall() == Some(libc::SYS_exit_group)
        || proc::threads(pid) == [pid];
    ends_process.then_some(status)
}
