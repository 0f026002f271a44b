//! Filling in a process's record.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use vesper_kernel::clock::CpuTime;
use vesper_kernel::pidfd::PidFd;
use vesper_kernel::{Pid, descriptors, proc};
use vesper_profile::Process;

pub fn executable(pid: Pid) -> Option<String> {
    let path = fs::read_link(proc::path(pid, "exe")).ok()?;
    Some(path.to_string_lossy().trim_end_matches(" (deleted)").to_owned())
}

/// `None` if the process is gone, or descriptors are scarce.
pub fn handle(pid: Pid) -> Option<PidFd> {
    PidFd::open(pid).ok().filter(|handle| descriptors::may_keep(handle))
}

pub fn complete_name(record: &mut Process) {
    let paths = record.arguments.iter().take(3).chain(&record.executable);
    let mut names = paths.filter_map(|path| path.rsplit('/').next());
    if let Some(whole) = names.find(|name| proc::is_cut_from(&record.name, name)) {
        record.name = whole.to_owned();
    }
}

/// Whether the time could be worked out.
pub fn charge(record: &mut Process, before: Option<CpuTime>, now: Option<CpuTime>) -> bool {
    let Some((before, now)) = before.zip(now) else { return false };
    let total = now.total_ns.saturating_sub(before.total_ns);
    (record.cpu_ns, record.kernel_ns) =
        (Some(total), Some(now.kernel_ns.saturating_sub(before.kernel_ns).min(total)));
    true
}

pub fn set_status(record: &mut Process, status: ExitStatus) {
    (record.exit_code, record.signal) =
        (status.code().map(|code| code as u32), status.signal().map(|signal| signal as u32));
}
