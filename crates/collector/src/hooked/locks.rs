//! What a process's sites and its log mean under `--method contention`.

use std::cmp::Reverse;

use vesper_control::Switchboard;
use vesper_profile::{LockMetric, LockWait};
use vesper_protocol::locks::{CAUSED_TICKS, LOG_LENGTH, UNCOUNTED, WAITED_TICKS, WAITS};
use vesper_protocol::tallies::Tallies;

use super::books::{Books, Row, Values};
use super::resources::{Found, Resources};
use super::tenant::{Tenant, is_sound, tallies_in};
use crate::damage::is_far_ahead;
use crate::ticks::Ticks;

/// A shorter wait is only summed.
const LONG_WAIT_NS: u64 = 250_000;
/// Of the time so far. A shorter wait would be no mark on a timeline.
const LENGTH_DIVISOR: u64 = 10_000;
/// Of the time since the last reading. Every reading is a little late, which must leave no trace in the next slice.
const LATENESS_DIVISOR: u64 = 10;
const MOST_WAITS_IN_A_BATCH: usize = 2_000;

/// A figure's parts before and after the end of the present slice.
type Halves = [u64; 2];

/// What all processes share.
pub struct Locks {
    pub resources: Resources,
    ticks: Ticks,
    switches: Switchboard,
    origin_ns: u64,
    /// When all sites were last read.
    pub read_ns: u64,
    waits: Vec<LockWait>,
}

#[derive(Clone, Copy)]
pub struct LockSite {
    row: Row,
    found: Found,
    cut_in: Option<u32>,
    sums: [u64; 3],
    /// The start of the last wait that was seen open, and whether any of that has been recorded.
    open: (u64, bool),
}

impl Locks {
    pub fn new(switches: Switchboard, origin_ns: u64) -> Locks {
        Locks {
            resources: Resources::new(),
            ticks: Ticks::measure(false),
            switches,
            origin_ns,
            read_ns: 0,
            waits: Vec::new(),
        }
    }

    pub fn prepare(&self, tallies: Tallies) {
        tallies.header.log.long_wait.set(self.ticks.of_ns(LONG_WAIT_NS).max(1));
    }

    /// Before any process is read.
    pub fn catch_up(&mut self) {
        self.ticks.refine();
        self.switches.catch_up();
    }

    pub fn take_waits(&mut self) -> Vec<LockWait> {
        self.keep_longest();
        self.waits.sort_unstable_by_key(|wait| wait.start_ns);
        std::mem::take(&mut self.waits)
    }

    /// For a wait that has just ended.
    fn is_plausible(&self, [start, owed_from, end]: [u64; 3]) -> bool {
        /// Cores' counters differ by far less.
        const SLACK_NS: u64 = 10_000_000_000;
        let latest = vesper_protocol::area::ticks().saturating_add(self.ticks.of_ns(SLACK_NS));
        start.max(owed_from).max(end) <= latest
    }

    fn keep_longest(&mut self) {
        self.waits.sort_unstable_by_key(|wait| Reverse((wait.is_open, wait.length_ns())));
        self.waits.truncate(MOST_WAITS_IN_A_BATCH.max(self.waits.partition_point(|wait| wait.is_open)));
    }

    fn keep(&mut self, site: &LockSite, ticks: [u64; 2], holder_if_open: Option<u32>) {
        let [start_ns, end_ns] =
            ticks.map(|ticks| self.ticks.monotonic_ns(ticks).saturating_sub(self.origin_ns));
        let Row { thread, path, class } = site.row;
        let (is_open, holder_tid) = (holder_if_open.is_some(), holder_if_open.filter(|&tid| tid != 0));
        let wait = LockWait { thread, path, class, start_ns, end_ns, is_open, holder_tid };
        if is_open || wait.length_ns() >= LONG_WAIT_NS.max(end_ns / LENGTH_DIVISOR) {
            self.waits.push(wait);
        }
        if self.waits.len() > 16 * MOST_WAITS_IN_A_BATCH && !is_open {
            self.keep_longest();
        }
    }

    /// Adds the part of a wait in which its thread was switched on, and tells whether there was any.
    fn charge(&self, site: &LockSite, pid: u32, [owed_from, end]: [u64; 2], books: &mut Books) -> bool {
        let tid = books.threads.records[site.row.thread as usize].tid;
        let [from_ns, to_ns] =
            [owed_from, end].map(|ticks| self.ticks.monotonic_ns(ticks).max(self.origin_ns));
        let is_counted = owed_from & UNCOUNTED != 0 && self.switches.records(pid, tid, from_ns);
        let border_ns = self.origin_ns + books.slice().end;
        let split_ns = border_ns.min(to_ns).max(from_ns);
        let ns = [from_ns..split_ns, split_ns..to_ns].map(|part| self.switches.recorded_ns(pid, tid, part));
        let waits = [from_ns < border_ns, from_ns >= border_ns].map(|is_in| (is_in && is_counted).into());
        site.add_waits(waits, ns, books);
        ns != [0; 2]
    }

    /// A sum has no times, so it is taken to have grown evenly since the last reading.
    fn divide(&self, gain: u64, now_ns: u64, books: &Books) -> Halves {
        let since_ns = now_ns.saturating_sub(self.read_ns).max(1);
        let late_ns = now_ns.saturating_sub(books.slice().end).min(since_ns);
        if late_ns < since_ns / LATENESS_DIVISOR {
            return [gain, 0];
        }
        let late = (u128::from(gain) * u128::from(late_ns) / u128::from(since_ns)) as u64;
        [gain - late, late]
    }
}

impl LockSite {
    fn add_waits(&self, waits: Halves, ns: Halves, books: &mut Books) {
        let (count, time) = match self.found.is_lock {
            true => (LockMetric::Contentions, LockMetric::Blocked),
            false => (LockMetric::IdleWaits, LockMetric::Idle),
        };
        self.add(&[(count, waits), (time, ns)], books);
        let waits = waits[0] + waits[1];
        books.count_stacks(waits, self.cut_in, waits);
    }

    fn add(&self, figures: &[(LockMetric, Halves)], books: &mut Books) {
        let [mut present, mut next] = [Values::default(); 2];
        for &(metric, halves) in figures {
            [present[metric as usize], next[metric as usize]] = halves;
        }
        books.add((books.slice_number(), None), self.row, present);
        books.add_to_next(self.row, next);
    }
}

impl Tenant {
    /// `None` while its thread is not known.
    fn lock_site(&mut self, index: usize, books: &mut Books, locks: &mut Locks) -> Option<&mut LockSite> {
        let tallies = tallies_in(&self.memory);
        books.is_damaged |= index as u64 >= tallies.header.sites_used.get();
        let site = tallies.sites.get(index)?;
        if index >= self.lock_sites.len() {
            self.lock_sites.resize(self.sites_in_use(self.lock_sites.len(), books), None);
        }
        if self.lock_sites.get(index)?.is_none() {
            books.is_damaged |= !is_sound(site, &tallies);
            let thread = self.thread_at(site.thread.get())?;
            let path = locks.resources.path(site.node.get() as u32, &tallies, &mut self.stacks, books);
            let found = locks.resources.of(site, &tallies, &mut self.stacks, books);
            let row = Row { thread, path: path.id, class: found.class };
            self.lock_sites[index] =
                Some(LockSite { row, found, cut_in: path.cut_in, sums: [0; 3], open: (0, false) });
        }
        self.lock_sites[index].as_mut()
    }

    /// At the end, an entry that a killed thread left unwritten holds up no other.
    pub fn read_log(&mut self, books: &mut Books, locks: &mut Locks, is_end: bool) {
        let (pid, log) = (self.pid, &self.tallies().header.log);
        let (read, written) = (self.waits_read, log.written.get());
        if log.read.get() != read || written.wrapping_sub(read) > LOG_LENGTH as u64 {
            books.is_damaged = true;
            [&log.read, &log.written].into_iter().for_each(|word| word.set(read));
            return;
        }
        self.read_threads(books);
        for number in (read..written).take(LOG_LENGTH) {
            let entry = self.tallies().logged_wait(number);
            let index = entry.site.replace(0) as usize;
            if index == 0 && !is_end {
                return;
            }
            let [start, owed_from, end] = [&entry.start, &entry.owed_from, &entry.end].map(|word| word.get());
            self.waits_read = number + 1;
            self.tallies().header.log.read.set(number + 1);
            if index != 0 && !locks.is_plausible([start, owed_from, end]) {
                books.is_damaged = true;
                continue;
            }
            let Some(site) = (index != 0).then(|| self.lock_site(index, books, locks)).flatten() else {
                continue;
            };
            if locks.charge(site, pid, [owed_from, end], books) || site.open == (start, true) {
                locks.keep(site, [start, end], None);
            }
        }
    }

    /// Gives the present slice what the sites have gained, and open waits their time so far.
    pub(super) fn read_waits(&mut self, books: &mut Books, locks: &mut Locks, now_ns: u64, is_end: bool) {
        self.read_log(books, locks, is_end);
        let pid = self.pid;
        self.lock_sites.resize(self.sites_in_use(self.lock_sites.len(), books), None);
        for index in 0..self.lock_sites.len() {
            let shared = &self.tallies().sites[index];
            let (sums, owed_from) = ([0, 1, 2].map(|sum| shared.sums[sum].get()), shared.owed_from().get());
            let is_used = sums != [0; 3] || owed_from != 0;
            let Some(mut site) = is_used.then(|| self.lock_site(index, books, locks).copied()).flatten()
            else {
                continue;
            };
            let gain = |sum: usize| sums[sum].saturating_sub(site.sums[sum]);
            let [waits, waited_ns, caused_ns] =
                [gain(WAITS), locks.ticks.in_ns(gain(WAITED_TICKS)), locks.ticks.in_ns(gain(CAUSED_TICKS))]
                    .map(|gain| locks.divide(gain, now_ns, books));
            site.add_waits(waits, waited_ns, books);
            if site.found.is_lock {
                site.add(&[(LockMetric::Caused, caused_ns)], books);
            }
            books.is_damaged |=
                sums.iter().zip(site.sums).any(|(&new, old)| new < old) || is_far_ahead(owed_from);
            site.sums = sums;

            let until_ns = books.threads.records[site.row.thread as usize].end_ns.unwrap_or(now_ns);
            let until = locks.ticks.at_monotonic(locks.origin_ns + until_ns) & !UNCOUNTED;
            let shared = &self.tallies().sites[index];
            if (1..until).contains(&owed_from) && shared.owed_from().exchange(owed_from, until) {
                if owed_from & UNCOUNTED != 0 {
                    site.open = (owed_from, false);
                }
                site.open.1 |= locks.charge(&site, pid, [owed_from, until], books);
            }
            let owed_from = shared.owed_from().get();
            if is_end && site.open.1 && owed_from != 0 && owed_from & UNCOUNTED == 0 {
                locks.keep(&site, [site.open.0, until], Some(shared.holder().get() as u32));
            }
            self.lock_sites[index] = Some(site);
        }
    }
}
