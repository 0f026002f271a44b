//! Threads that are switched on, and run no probe.

use rustc_hash::{FxHashMap, FxHashSet};
use vesper_kernel::{Pid, proc};
use vesper_protocol::area::LEAST_NOTABLE_NS;

use super::Threads;
use crate::harvest::Books;

/// How the names of .NET's helper threads go on. They mostly sleep, and not in the user's code.
const DOTNET_HELPERS: [&str; 11] = [
    "BGC",
    "Debug",
    "EventPipe",
    "Finalizer",
    "Server GC",
    "SigHandler",
    "Sockets",
    "Synch",
    "Tiered",
    "Timer",
    "TP Gate",
];

fn is_dotnets_own(tid: Pid) -> bool {
    let name = proc::name(tid).unwrap_or_default();
    name.strip_prefix(".NET ")
        .is_some_and(|rest| DOTNET_HELPERS.iter().any(|helper| rest.starts_with(helper)))
}

impl Threads {
    /// Threads that began while the gate was closed have no place until their next probe.
    pub fn look_for_strangers(&mut self, books: &Books, now_ns: u64) {
        let (pid, mut strangers) = (self.owner.pid, FxHashMap::default());
        let placed: FxHashSet<Pid> = self.tenants.iter().flatten().filter_map(|tenant| tenant.tid).collect();
        for tid in proc::threads(pid).into_iter().filter(|tid| !placed.contains(tid)) {
            let since = self.strangers.get(&tid).copied().unwrap_or(now_ns);
            if books.switches.recorded_ns(pid, tid, since..now_ns) >= LEAST_NOTABLE_NS && !is_dotnets_own(tid)
            {
                self.unseen_strangers.insert(tid);
            }
            strangers.insert(tid, now_ns);
        }
        self.strangers = strangers;
    }

    /// How many have been switched on since their last probe, for time that is therefore in no call.
    pub fn unseen(&self) -> usize {
        self.tenants.iter().flatten().filter(|it| it.is_unseen()).count()
            + self.unseen_strangers.len()
            + self.gone_unseen
    }
}
