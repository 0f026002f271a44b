//! Threads that are switched on, and run no probe.

use rustc_hash::{FxHashMap, FxHashSet};
use vesper_kernel::{Pid, proc};
use vesper_protocol::area::LEAST_NOTABLE_NS;

use super::Threads;
use crate::harvest::Books;

impl Threads {
    /// Threads that began while the gate was closed have no place until their next probe.
    pub fn look_for_strangers(&mut self, books: &Books, now_ns: u64) {
        let (pid, mut strangers) = (self.owner.pid, FxHashMap::default());
        let placed: FxHashSet<Pid> = self.tenants.iter().flatten().filter_map(|tenant| tenant.tid).collect();
        for tid in proc::threads(pid).into_iter().filter(|tid| !placed.contains(tid)) {
            let since = self.strangers.get(&tid).copied().unwrap_or(now_ns);
            if books.switches.recorded_ns(pid, tid, since..now_ns) >= LEAST_NOTABLE_NS {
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
