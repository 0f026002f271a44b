//! A process's threads, by their places in its area.

mod observing;
mod unseen;

use rustc_hash::{FxHashMap, FxHashSet};
use vesper_kernel::Pid;
use vesper_kernel::proc::{self, Status};
use vesper_profile::Thread;
use vesper_protocol::area::{self, Area};

use super::tenant::{Tenant, name_in, user_share};
use super::{Books, End, Look, Owner};

/// A shorter interval is left for its probe to charge.
const LEAST_OPEN_NS: u64 = 5_000_000;

/// The time since a thread's last probe, in ticks.
pub struct OpenInterval {
    pub node: usize,
    pub length: u64,
    /// `None` if the thread was gone before it could be looked at.
    pub user_share: Option<f64>,
    /// For the last look: the end, on the thread's clock for calls.
    pub ends_calls_at: Option<u64>,
    /// They have outlasted the recording.
    pub calls_go_on: bool,
}

pub struct Threads {
    owner: Owner,
    tenants: Vec<Option<Tenant>>,
    seen: u64,
    /// Those with no place, and when each was first found to be switched on.
    strangers: FxHashMap<Pid, u64>,
    unseen_strangers: FxHashSet<Pid>,
    gone_unseen: usize,
    /// The places that may have untimed paths from an earlier thread.
    inherited: FxHashSet<u32>,
    /// The latest record of each id that a thread has had in its own eyes.
    by_inner_tid: FxHashMap<Pid, u32>,
}

impl Threads {
    pub fn new(owner: Owner) -> Threads {
        let (tenants, strangers, unseen_strangers) = Default::default();
        Threads {
            owner,
            tenants,
            seen: 0,
            strangers,
            unseen_strangers,
            gone_unseen: 0,
            inherited: FxHashSet::default(),
            by_inner_tid: FxHashMap::default(),
        }
    }

    pub fn seen(&self) -> u64 {
        self.seen
    }

    pub fn record(&self, place: u32) -> Option<u32> {
        Some(self.tenants.get(place as usize)?.as_ref()?.record)
    }

    pub fn record_of_tid(&self, inner: Pid) -> Option<u32> {
        self.by_inner_tid.get(&inner).copied()
    }

    pub fn is_gone(&self, place: u32) -> bool {
        self.tenants.get(place as usize).and_then(Option::as_ref).is_some_and(|tenant| tenant.is_gone)
    }

    /// Finds new threads, new names, and threads that are gone. At the `end`, all are.
    pub fn look(&mut self, area: Area, books: &mut Books, end: Option<u64>) {
        self.take_in(area, books);
        for (tenant, place) in self.tenants.iter_mut().zip(area.threads) {
            tenant.iter_mut().for_each(|tenant| tenant.look(place, self.owner.pid, books, end));
        }
    }

    pub fn take_in(&mut self, area: Area, books: &mut Books) {
        let used = area.threads.len().min(area.header.threads_used.get() as usize);
        self.tenants.resize_with(used.max(self.tenants.len()), || None);
        let Owner { record: process, pid, inner_pid, .. } = self.owner;
        let mut outer_tids = None;
        for (tenant, place) in self.tenants.iter_mut().zip(area.threads) {
            if tenant.is_none() && place.state.get() == area::Thread::RUNNING {
                let inner = place.tid.get() as Pid;
                let tid = match pid == inner_pid {
                    true => Some(inner),
                    false => outer_tids.get_or_insert_with(|| tids_by_inner(pid)).get(&inner).copied(),
                };
                let (name, start_ns) = (name_in(place), books.time_ns(place.started.get()));
                let thread =
                    |id| Thread { id, process, tid: tid.unwrap_or(inner), name, start_ns, end_ns: None };
                let record = books.threads.push(thread);
                self.by_inner_tid.insert(inner, record);
                *tenant = Some(Tenant::new(record, tid));
                self.unseen_strangers.remove(&tid.unwrap_or(inner));
                self.seen += 1;
            }
        }
    }

    pub fn open_intervals(&mut self, area: Area, books: &Books, now: u64, look: Look) -> Vec<OpenInterval> {
        let (pid, is_last) = (self.owner.pid, matches!(look, Look::Last(_)));
        let open = |(tenant, place): (&mut Option<Tenant>, &area::Thread)| {
            let tenant = tenant.as_mut().filter(|tenant| !tenant.is_gone)?;
            // A probe moves the time on before the node, so this order never gives a new node an old interval.
            let (current, last) = (place.current.get(), place.last.get());
            let (ids, silence) = ((pid, tenant.tid.unwrap_or(place.tid.get() as Pid)), &mut tenant.silence);
            silence.follow(ids, books, [last, now], place.is_on.get() == 0);
            let (length, is_long) =
                (books.ticks.of_ns(silence.stayed_on_ns), silence.stayed_on_ns >= LEAST_OPEN_NS);
            let is_wanted = is_long || !matches!(look, Look::Routine);
            let node = area.index_of(current).filter(|_| is_wanted && current != place.root.get())?;
            let tid =
                tenant.tid.filter(|_| is_long && (!silence.has_been_off || silence.user_share.is_none()));
            let seen = tid.and_then(|tid| user_share(pid, tid, place, now.saturating_sub(last), books));
            let user_share = seen.filter(|_| place.last.get() == last).or(silence.user_share);
            silence.user_share = user_share;
            let ends_calls_at = is_last.then(|| last.wrapping_add(length).wrapping_sub(place.skew.get()));
            let calls_go_on = now.saturating_sub(last) > length + books.ticks.of_ns(LEAST_OPEN_NS)
                || matches!(look, Look::Last(End { runs_on: true, .. }));
            tenant.has_vanished = !is_last && tenant.tid.is_some_and(|tid| !proc::has_thread(pid, tid));
            (!tenant.has_vanished).then_some(OpenInterval {
                node,
                length,
                user_share,
                ends_calls_at,
                calls_go_on,
            })
        };
        self.tenants.iter_mut().zip(area.threads).filter_map(open).collect()
    }

    pub fn gone(&self) -> FxHashSet<u32> {
        let places = self.tenants.iter().zip(0..);
        places
            .filter(|(tenant, _)| tenant.as_ref().is_some_and(|it| it.is_gone))
            .map(|(_, place)| place)
            .collect()
    }

    pub fn free(&mut self, area: Area, places: &FxHashSet<u32>) {
        for &place in places {
            self.gone_unseen +=
                usize::from(self.tenants[place as usize].take().is_some_and(|it| it.is_unseen()));
            let was_observed = area.threads[place as usize].observation.get() == area::Thread::OBSERVED;
            self.inherited.extend(was_observed.then_some(place));
            area.threads[place as usize].state.set(area::Thread::FREE);
        }
        area.header.threads_freed.add(places.len() as u64);
    }
}

fn tids_by_inner(pid: Pid) -> FxHashMap<Pid, Pid> {
    proc::threads(pid).into_iter().filter_map(|tid| Some((Status::of(tid).ok()?.inner_tid, tid))).collect()
}
