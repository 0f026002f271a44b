//! Gathering the evidence by which untimed calls get their time.

use rustc_hash::FxHashMap;
use vesper_kernel::{clock, proc};
use vesper_protocol::area::{self, Area};

use super::Threads;
use crate::harvest::Books;
use crate::harvest::evidence::Evidence;
use crate::harvest::tenant::Tenant;
use crate::modules::{Bodies, Keys, Space};

impl Threads {
    /// Looks at what each thread is doing, `since_ns` after the last time. Returns whether any has moved.
    pub fn observe(
        &mut self,
        area: Area,
        books: &mut Books,
        keys: &Keys,
        bodies: &Bodies,
        since_ns: u64,
    ) -> bool {
        let [start, end] = area.header.quick_probes.each_ref().map(|word| word.get());
        let Books { modules, unwinder, unsampled, .. } = books;
        let space = Space {
            layout: &keys.layout,
            modules,
            bodies,
            quick_probes: start..end,
            stop: Default::default(),
        };
        let mut has_moved = false;
        for ((tenant, place), number) in self.tenants.iter_mut().zip(area.threads).zip(0..) {
            let Some(Tenant { observer, tid, is_gone: false, .. }) = tenant else { continue };
            let current = area.index_of(place.current.get()).filter(|_| place.is_on.get() != 0);
            let has_run = observer.read_samples(&space, unwinder);
            let Some((index, node)) = current.map(|index| (index, &area.nodes[index])) else {
                // Not for a pause of the program's own, or they would be opened and closed all the time.
                if has_run && !books.switches.records(self.owner.pid, tid.unwrap_or(0), clock::now_ns()) {
                    observer.close_events();
                }
                continue;
            };
            if place.ended.get() != 0 {
                observer.close_events();
                continue;
            }
            let is_moving = observer.look(index as u32, node.calls.get(), has_run, since_ns);
            has_moved |= is_moving;
            let Some(tid) = *tid else { continue };
            if is_moving {
                observer.note_preemption(tid, since_ns);
            }
            let is_observed = place.observation.get() == area::Thread::OBSERVED;
            let is_wanted = is_observed || is_moving && self.inherited.contains(&number);
            // The id is the target's word, and must not lead to another program's thread.
            if observer.wants_events() && is_wanted && proc::has_thread(self.owner.pid, tid) {
                let obstacle = observer.open_events(tid).err().filter(|_| proc::is_alive(tid));
                *unsampled = unsampled.take().or(obstacle);
            }
        }
        has_moved
    }

    /// The places of the threads that have asked to be observed.
    pub fn asking<'a>(&self, area: Area<'a>) -> Vec<&'a area::Thread> {
        let places = self.tenants.iter().zip(area.threads).filter(|(tenant, _)| tenant.is_some());
        places
            .map(|(_, place)| place)
            .filter(|place| place.observation.get() == area::Thread::ASKED)
            .collect()
    }

    /// By place.
    pub fn take_evidence(&mut self) -> FxHashMap<u32, Evidence> {
        let tenants =
            self.tenants.iter_mut().zip(0..).filter_map(|(tenant, place)| Some((tenant.as_mut()?, place)));
        tenants.map(|(tenant, place)| (place, std::mem::take(&mut tenant.observer.evidence))).collect()
    }

    pub fn lacks_places(&self, area: Area) -> bool {
        area.header.threads_used.get().saturating_add(area.header.threads_reused.get()) > self.seen
    }
}
