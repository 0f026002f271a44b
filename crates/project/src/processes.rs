//! The running processes that the user can attach to.

use std::cmp::Reverse;
use std::fs;
use std::path::Path;

use serde::Serialize;
use vesper_kernel::proc::{self, Status};
use vesper_kernel::{Pid, users};

use crate::words;

const MOST_NAMED: usize = 8;

#[derive(Clone, Debug, Serialize)]
pub struct Process {
    pub pid: Pid,
    pub name: String,
    pub command: String,
    #[serde(skip)]
    parent: Pid,
    /// The kernel's, which it cuts short, and that of the program's file.
    #[serde(skip)]
    other_names: [String; 2],
}

/// The user's own, or anyone's for root, but never Vesper. The newest first.
pub fn list() -> Vec<Process> {
    let user = users::current();
    let describe = |pid| {
        let status = Status::of(pid).ok().filter(|status| user == 0 || status.uid == user)?;
        let (arguments, short) = (proc::arguments(pid), proc::name(pid)?);
        let program = file_name(&fs::read_link(proc::path(pid, "exe")).ok()?.to_string_lossy());
        let assembly = arguments.iter().skip(1).find(|word| program == "dotnet" && word.ends_with(".dll"));
        let name = match assembly {
            Some(assembly) => file_name(assembly),
            None if program.starts_with(&short) || proc::is_cut_from(&short, &program) => program.clone(),
            None => short.clone(),
        };
        let command = words::join(&arguments);
        Some(Process { pid, name, command, parent: status.parent, other_names: [short, program] })
    };
    let mut processes: Vec<_> =
        proc::processes().into_iter().filter(|&pid| !proc::is_vesper(pid)).filter_map(describe).collect();
    processes.sort_by_cached_key(|it| Reverse((proc::start_ns(it.pid).map(|start| start.start), it.pid)));
    processes
}

/// The one of that name. A server's workers do not count, since they are recorded with their parent.
pub(crate) fn find(name: &str) -> Result<Pid, String> {
    let mut named = list();
    named.retain(|process| process.name == name || process.other_names.iter().any(|other| other == name));
    let eldest = named.iter().filter(|process| named.iter().all(|other| other.pid != process.parent));
    match &eldest.map(|process| process.pid).collect::<Vec<_>>()[..] {
        [] => Err(format!("no process of yours is named {name}. Start it first")),
        [pid] => Ok(*pid),
        pids => {
            let some: Vec<_> = pids.iter().take(MOST_NAMED).map(Pid::to_string).collect();
            Err(format!(
                "{} processes are named {name}, such as {}. Name one by its pid",
                pids.len(),
                some.join(", ")
            ))
        }
    }
}

fn file_name(path: &str) -> String {
    Path::new(path.trim_end_matches(" (deleted)")).file_name().unwrap_or_default().display().to_string()
}
