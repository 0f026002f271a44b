//! Reading one process's shared memory, while it runs and after it has ended.

mod evidence;
mod memory;
mod nodes;
mod seal;
mod sharing;
mod single_calls;
mod tenant;
mod threads;
mod times;

use std::io;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};
use vesper_control::Switchboard;
use vesper_kernel::{Pid, clock, proc};
use vesper_profile::{Thread, Timing};
use vesper_protocol::area::{Area, ticks};
use vesper_sampler::Table;
use vesper_sampler::machine::Obstacle;
use vesper_unwind::Unwinder;

use self::memory::Memory;
pub use self::memory::leaves_room_for_others;
use self::nodes::Nodes;
use self::seal::Seal;
use self::single_calls::SingleCalls;
use self::threads::Threads;
use self::times::Interrupts;
use crate::Settings;
use crate::ledger::Ledger;
use crate::losses::Loss;
use crate::modules::{Bodies, Function, Keys, Modules, Watchlist};
use crate::span_ring::SpanRing;
use crate::ticks::Ticks;

pub const AREA_NAME: &str = "vesper-calls";
/// Above this many, threads are looked at more often, so that their places are freed in time.
const CROWD: u64 = 2048;
const LEAST_NOTABLE_GUESS_NS: u64 = 20_000_000;
/// Taking in threads to observe takes at most this part of the time.
const ADMISSION_DIVISOR: u32 = 10;
const FIRST_EARLY_LOOK: Duration = Duration::from_millis(15);
const LAST_EARLY_LOOK: Duration = Duration::from_millis(100);

/// What the harvests of all processes add to.
pub struct Books {
    pub ledger: Ledger,
    pub modules: Modules,
    pub threads: Table<Thread>,
    pub ticks: Ticks,
    pub switches: Switchboard,
    /// The start of the run, on the monotonic clock.
    pub origin_ns: u64,
    /// In ticks.
    pub last_cut: Option<u64>,
    /// Imports that were counted but not timed.
    pub untimed: FxHashSet<Function>,
    /// Why some thread with untimed calls has no samples.
    pub unsampled: Option<Obstacle>,
    pub watchlist: Watchlist,
    pub timeline: SpanRing,
    interrupts: FxHashMap<Function, Interrupts>,
    unwinder: Unwinder,
}

impl Books {
    pub fn new(
        settings: &Settings,
        ledger: Ledger,
        ticks: Ticks,
        switches: Switchboard,
        origin_ns: u64,
    ) -> Books {
        let (threads, untimed, interrupts) = Default::default();
        Books {
            ledger,
            modules: Modules::new(),
            threads,
            ticks,
            switches,
            origin_ns,
            last_cut: None,
            untimed,
            unsampled: None,
            watchlist: Watchlist::new(&settings.slowest),
            timeline: SpanRing::new(settings.timeline_limit.unwrap_or(0) as usize),
            interrupts,
            unwinder: Unwinder::default(),
        }
    }

    fn time_ns(&self, ticks: u64) -> u64 {
        self.ticks.monotonic_ns(ticks).saturating_sub(self.origin_ns)
    }
}

pub struct Harvest {
    pub keys: Keys,
    bodies: Bodies,
    pub birth: u64,
    is_late: bool,
    /// In ticks.
    reaped_at: u64,
    has_crossed_a_cut: bool,
    memory: Memory,
    seal: Seal,
    is_timed: bool,
    started: Instant,
    early_look: Duration,
    next_admission: Instant,
    threads: Threads,
    nodes: Nodes,
    single_calls: SingleCalls,
}

#[derive(Clone, Copy)]
pub enum Look {
    Routine,
    /// Every open call is charged up to this time in the run.
    Cut(u64),
    /// They are closed, too.
    Last(End),
}

#[derive(Clone, Copy)]
pub struct End {
    pub time_ns: u64,
    /// The process's whole time in user mode.
    pub user_ns: Option<u64>,
    /// It is the recording that ends, not the process.
    pub runs_on: bool,
}

/// A process, as Vesper and as it knows itself.
#[derive(Clone, Copy)]
pub struct Owner {
    pub record: u32,
    pub pid: Pid,
    pub inner_pid: Pid,
    /// It ran before it joined, and not because it had just begun.
    pub is_late: bool,
}

impl Harvest {
    /// Also gives the descriptor for the process.
    pub fn new(
        owner: Owner,
        parents_keys: Option<Keys>,
        settings: &Settings,
        ticks: &Ticks,
    ) -> io::Result<(Harvest, OwnedFd)> {
        let (memory, descriptor) = Memory::new(owner.pid, settings)?;
        let is_timed = settings.timing != Timing::Counts;
        let is_adaptive = settings.timing == Timing::Adaptive;
        let has_keys = parents_keys.is_some();
        let mut harvest = Harvest {
            keys: parents_keys.unwrap_or_default(),
            bodies: Bodies::default(),
            birth: vesper_protocol::area::ticks(),
            is_late: owner.is_late,
            reaped_at: vesper_protocol::area::ticks(),
            has_crossed_a_cut: false,
            memory,
            seal: Seal::default(),
            is_timed,
            started: Instant::now(),
            early_look: FIRST_EARLY_LOOK,
            next_admission: Instant::now(),
            threads: Threads::new(owner),
            nodes: Nodes::new(is_adaptive),
            single_calls: SingleCalls::default(),
        };
        let header = harvest.memory.area().header;
        header.birth.set(harvest.birth);
        header.has_keys.set(has_keys.into());
        header.is_timed.set(is_timed.into());
        header.is_adaptive.set(is_adaptive.into());
        header.counter_count.set(settings.counters.len() as u64);
        settings
            .counters
            .iter()
            .zip(&header.counters)
            .for_each(|(counter, place)| counter.describe_in(place));
        ticks.publish(header);
        harvest.seal = Seal::of(header);
        Ok((harvest, descriptor))
    }

    pub fn size(&self) -> u64 {
        self.memory.size()
    }

    /// Tells the process of the functions that `--slowest` names, among the modules that it has announced.
    pub fn watch(&mut self, books: &mut Books) {
        if let Some(annex) = self.memory.annex() {
            self.single_calls.watch(annex, self.keys.watched(&books.modules, &mut books.watchlist));
        }
    }

    /// Whether it should be read before the slice ends: while it is young, so that even a short process has
    /// its waiting threads seen, or because its threads' places are running out.
    pub fn wants_a_look(&mut self) -> bool {
        if self.early_look < LAST_EARLY_LOOK && self.started.elapsed() >= self.early_look {
            self.early_look = 2 * self.started.elapsed();
            return self.is_timed;
        }
        let header = self.memory.area().header;
        let started = header.threads_used.get().saturating_add(header.threads_reused.get());
        started.saturating_sub(self.threads.seen()) > CROWD
    }

    /// Gathers evidence of where untimed calls spend their time. Returns whether any thread has moved.
    pub fn observe(&mut self, books: &mut Books, since_ns: u64) -> bool {
        let area = self.memory.area();
        if area.header.has_hot_paths.get() == 0 {
            return false;
        }
        if self.threads.lacks_places(area) {
            self.threads.take_in(area, books);
        }
        if Instant::now() >= self.next_admission && !self.threads.asking(area).is_empty() {
            // All that it has measured so far is exact, and must not go into a pool.
            let began = Instant::now();
            self.reap(books, Look::Cut(clock::now_ns() - books.origin_ns));
            self.next_admission = Instant::now() + began.elapsed() * ADMISSION_DIVISOR;
            let asking = self.threads.asking(self.memory.area());
            asking
                .into_iter()
                .for_each(|place| place.observation.set(vesper_protocol::area::Thread::OBSERVED));
        }
        self.bodies.catch_up(self.memory.area());
        self.threads.observe(self.memory.area(), books, &self.keys, &self.bodies, since_ns)
    }

    /// Adds what is new.
    pub fn reap(&mut self, books: &mut Books, look: Look) {
        let area = self.memory.area();
        self.seal.check(area);
        books.ticks.publish(area.header);
        let in_ticks = |time_ns| books.ticks.at_monotonic(books.origin_ns + time_ns);
        let (cut, end, user_ns) = match look {
            Look::Routine => (None, None, None),
            Look::Cut(time_ns) => (Some(in_ticks(time_ns)), None, None),
            Look::Last(End { time_ns, user_ns, .. }) => (None, Some(in_ticks(time_ns)), user_ns),
        };
        // Before the threads and the nodes are read, so that all those of these calls will be known.
        let annex = self.memory.annex();
        let taken = annex.map(|annex| self.single_calls.take(annex, end.is_some()));
        // In this order, a thread that is found gone has all its nodes read, and an interval that ends
        // meanwhile is left for the next time rather than counted twice.
        self.threads.look(area, books, end);
        self.nodes.read(area, books, &self.keys);
        let now = end.or(cut).unwrap_or_else(ticks);
        let (late, since) = (area.header.longest_late.get(), std::mem::replace(&mut self.reaped_at, now));
        if late != 0 && area.header.longest_late.exchange(late, 0) {
            self.has_crossed_a_cut |= books.last_cut.is_some_and(|cut| cut.saturating_add(late) > since);
        }
        books.switches.catch_up();
        let open =
            if self.is_timed { self.threads.open_intervals(area, books, now, look) } else { Vec::new() };
        if self.is_timed && (self.is_late || books.switches.was_ever_off()) {
            self.threads.look_for_strangers(books, books.ticks.monotonic_ns(now));
        }
        // First all that the probes have charged, so as to know what is left for intervals that were never seen.
        self.nodes.settle(area, books, &self.threads, &FxHashMap::default(), self.is_timed);
        let uncharged = self.nodes.charge_open(area, books, &self.threads, &open, user_ns);
        self.nodes.settle(area, books, &self.threads, &uncharged, self.is_timed);
        self.nodes.share_pools(area, books, &mut self.threads);
        let freed = self.threads.gone();
        if let Some((annex, taken)) = annex.zip(taken) {
            let process = single_calls::Process { area, annex, nodes: &self.nodes, threads: &self.threads };
            self.single_calls.deliver(&process, books, taken, &open);
            self.nodes.lengths.deliver(area, annex, books, &self.threads, end.is_some());
        }
        if end.is_none() && !freed.is_empty() {
            self.nodes.forget_extremes(area, &freed);
            self.threads.free(area, &freed);
        }
    }

    /// In ticks, once it is known.
    pub fn call_cost(&self) -> Option<u64> {
        let cost = &self.memory.area().header.cost;
        Some(times::plausible_cost(cost.inner.get()) + times::plausible_cost(cost.outer.get()))
            .filter(|&cost| cost > 0)
    }

    /// Each kind, and how often it happened.
    pub fn losses(&self, ticks: &Ticks) -> [(Loss, u64); 14] {
        let Area { header, threads, .. } = self.memory.area();
        let used = &threads[..threads.len().min(header.threads_used.get() as usize)];
        let guessed_ns = ticks.in_ns(header.guessed.get());
        let is_much_guessed = guessed_ns >= LEAST_NOTABLE_GUESS_NS.max(self.nodes.user_ns() / 4);
        let annex = self.memory.annex();
        [
            (Loss::Paths, used.iter().any(|thread| thread.more_paths.get() != 0).into()),
            (Loss::Calls, header.calls_missed.get()),
            (Loss::Threads, header.threads_missed.get()),
            (Loss::Children, header.children_missed.get()),
            (Loss::Counters, header.counters_missed.get()),
            (Loss::Clocks, header.clocks_missed.get()),
            (
                Loss::Waits,
                self.threads.unseen() as u64 + u64::from(self.is_timed && header.waits_missed.get() != 0),
            ),
            (Loss::Guesses, if is_much_guessed { guessed_ns / 1_000_000 } else { 0 }),
            (Loss::Cuts, (self.is_timed && self.has_crossed_a_cut).into()),
            (Loss::Modules, header.modules_missed.get()),
            (Loss::Damage, (self.seal.is_broken || self.nodes.is_damaged()).into()),
            (Loss::Lengths, annex.is_some_and(single_calls::lacks_histograms).into()),
            (Loss::Watched, self.single_calls.unwatched()),
            (Loss::BrokenCalls, self.single_calls.broken_calls(annex)),
        ]
    }
}

pub fn has_area(pid: Pid) -> bool {
    let name = format!("/memfd:{AREA_NAME}");
    proc::maps(pid).is_ok_and(|maps| maps.iter().any(|mapping| mapping.path.starts_with(name.as_bytes())))
}
