//! Finding the processes that a command names.

use std::fs;

use vesper_kernel::proc::{self, Status};
use vesper_kernel::{Pid, users};

use crate::session::{SessionError, Target, Which};

/// At least one, and parents mostly first. A name finds only the user's own processes, unless that is root.
pub fn find(which: &Which, caller: Pid) -> Result<Vec<Pid>, SessionError> {
    let missing = || SessionError::NoSuchProcess(which.clone());
    if let &Which::Id(id) = which {
        return match Status::of(id).map_err(|_| missing())?.pid {
            pid if pid == caller || pid == std::process::id() => {
                Err(SessionError::CannotAttach(format!("process {pid} is Vesper itself")))
            }
            pid => Ok(vec![pid]),
        };
    }
    let user = users::current();
    let is_ours = |pid| user == 0 || Status::of(pid).is_ok_and(|status| status.uid == user);
    let entries = fs::read_dir("/proc")?.flatten();
    let mut pids: Vec<Pid> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    pids.retain(|&pid| {
        matches(which, pid)
            && pid != caller
            && !proc::is_vesper(pid)
            && is_ours(pid)
            && proc::has_live_thread(pid)
    });
    pids.sort_unstable();
    if pids.is_empty() { Err(missing()) } else { Ok(pids) }
}

pub fn matches(which: &Which, pid: Pid) -> bool {
    match which {
        Which::Id(id) => *id == pid,
        Which::Name(name) => {
            proc::name(pid).as_ref() == Some(name) || program(pid).is_some_and(|program| program == *name)
        }
    }
}

pub fn target(pid: Pid) -> Target {
    let name = proc::name(pid).unwrap_or_default();
    Target { pid, name: program(pid).filter(|whole| proc::is_cut_from(&name, whole)).unwrap_or(name) }
}

/// The process and its ancestors.
pub fn lineage(pid: Pid) -> impl Iterator<Item = Pid> {
    std::iter::successors(Some(pid), |&pid| Some(Status::of(pid).ok()?.parent)).take_while(|&pid| pid != 0)
}

fn program(pid: Pid) -> Option<String> {
    let path = fs::read_link(proc::path(pid, "exe")).ok()?;
    Some(path.file_name()?.to_string_lossy().trim_end_matches(" (deleted)").to_owned())
}
