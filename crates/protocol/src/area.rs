//! The memory that one process records in, and that the monitor maps too: a [`Header`], then
//! [`MOST_THREADS`] of [`Thread`], [`MOST_BODIES`] of [`Body`], then [`Node`]s, and its [`annex`](crate::annex).
//!
//! Times are ticks of the time stamp counter. A word that leads to a node holds its address in the target.
//! The target can write anything here, so the monitor checks whatever it follows.

use core::sync::atomic::AtomicU64;

use crate::annex::SharedShape;
use crate::board::SharedSwitch;
use crate::switch::Switch;
pub use crate::word::Word;

pub const MOST_THREADS: usize = 16_384;
pub const MOST_BODIES: usize = 1 << 16;
pub const MOST_COUNTERS: usize = 3;
/// How many chains a node's children are spread over, by the low bits of their keys.
pub const WAYS: usize = 16;

/// Under adaptive timing a path is judged after every so many calls.
pub const TRIAL_CALLS: u64 = 64;
/// Less time than this is not worth a warning.
pub const LEAST_NOTABLE_NS: u64 = 5_000_000;

/// The key of a thread's root, which stands for no function.
pub const ROOT_KEY: u64 = 1;
/// The key of the node above the calls that found no room in the tree.
pub const MORE_PATHS_KEY: u64 = 2;
/// The key of the node above open calls whose callers could not be found.
pub const TRUNCATED_KEY: u64 = 4;
/// The keys of the time that a thread gives to .NET's garbage collector, and to its JIT compiler.
pub const COLLECTOR_KEY: u64 = 5;
pub const COMPILER_KEY: u64 = 6;
/// The frame of a root, and of a call whose frame is not known. No probe's frame is above it or equals it.
pub const NO_FRAME: u64 = u64::MAX;

#[repr(C, align(256))]
pub struct Header {
    // From the monitor.
    /// Whether the monitor knows the process's modules already, from its parent.
    pub has_keys: Word,
    /// When it was made, which tells it from an earlier one at the same address.
    pub birth: Word,
    /// In bytes, without the annex.
    pub size: Word,
    pub annex: SharedShape,
    pub is_timed: Word,
    pub is_adaptive: Word,
    /// With 32 bits of fraction.
    pub ticks_per_ns: Word,
    /// A moment just before one of the kernel's timer interrupts, and the time between them.
    pub interrupt_at: Word,
    pub interrupt_period: Word,
    pub counter_count: Word,
    pub counters: [Counter; MOST_COUNTERS],
    /// How many threads' places the monitor has freed in all.
    pub threads_freed: Word,

    // From the runtime.
    /// The address of the area in the target.
    pub base: Word,
    /// The code of the probes that read no clock.
    pub quick_probes: [Word; 2],
    /// Whether some thread has asked to be observed.
    pub has_hot_paths: Word,
    /// What the probes of an untimed call take, in thousandths of a tick.
    pub untimed_cost: Word,
    pub is_calibrated: Word,
    pub cost: Cost,
    pub threads_used: Word,
    pub threads_reused: Word,
    /// It goes on past the capacity.
    pub nodes_used: Word,
    pub threads_missed: Word,
    pub calls_missed: Word,
    /// Forked children that could not reach the monitor. They write it themselves.
    pub children_missed: Word,
    pub counters_missed: Word,
    pub clocks_missed: Word,
    /// Some thread was on for a while with no probe, and had moved on before that time could be charged.
    pub waits_missed: Word,
    /// The longest such time that has been charged, all at once, since the monitor last cleared this.
    pub longest_late: Word,
    /// How much of all such time may have been on a core or off it.
    pub guessed: Word,
    /// Modules that got no probes, since the monitor could not be told of them.
    pub modules_missed: Word,
    pub bodies_used: Word,
}

#[repr(C)]
pub struct Counter {
    /// The type of a perf event, or [`Counter::USAGE`].
    pub kind: Word,
    pub config: Word,
    pub cost: Cost,
}

impl Counter {
    /// The sum of the fields of `getrusage` that `config` has a bit for, by their index in words.
    pub const USAGE: u64 = u64::MAX;
    pub const MINOR_FAULTS: u64 = 1 << 8;
    pub const MAJOR_FAULTS: u64 = 1 << 9;
    pub const CONTEXT_SWITCHES: u64 = 1 << 16 | 1 << 17;
}

/// What the two probes of a call add to the callee's figure, and to the caller's.
#[repr(C)]
pub struct Cost {
    pub inner: Word,
    pub outer: Word,
}

/// A thread's place. The monitor frees it once the thread is gone, and the next one carries on its tree.
#[repr(C, align(256))]
pub struct Thread {
    /// The innermost open call.
    pub current: Word,
    /// The time up to which nodes have been charged.
    pub last: Word,
    /// The probes' cost so far. A time less this is on the clock that calls are measured by.
    pub skew: Word,
    /// The address of the annex's first.
    pub histograms: Word,
    /// The copied code that last made a call, as far as the slow path has seen.
    pub caller_start: Word,
    pub caller_size: Word,

    pub state: Word,
    pub root: Word,
    pub tid: Word,
    pub name: [Word; 2],
    pub started: Word,
    /// When the thread began to exit, or zero. It may still run probes.
    pub ended: Word,
    pub reading: Reading,
    /// When the next timer interrupt is due.
    pub awaited: Word,
    /// How many more short intervals will have the clocks read after them.
    pub eager: Word,
    /// The longest interval since the last reading, and its node.
    pub skipped: Word,
    pub skipped_node: Word,
    pub counted: [Word; MOST_COUNTERS],
    pub counter_pages: [Word; MOST_COUNTERS],
    /// The node with [`MORE_PATHS_KEY`], and the runtime's own stack of the calls that are open beneath it.
    pub more_paths: Word,
    pub overflow_stack: Word,
    pub overflow_depth: Word,
    /// Its switches when it last looked, and the board's stamp then.
    pub switches: [SharedSwitch; 3],
    pub stamp: Word,
    pub is_on: Word,
    /// No path ceases to be timed until the runtime has asked, and the monitor is observing the thread.
    pub observation: Word,
}

impl Thread {
    pub const STARTING: u64 = 0;
    pub const RUNNING: u64 = 1;
    pub const FREE: u64 = 2;

    pub const ASKED: u64 = 1;
    pub const OBSERVED: u64 = 2;

    pub fn known_switches(&self) -> [Switch; 3] {
        self.switches.each_ref().map(SharedSwitch::get)
    }
}

/// The thread's CPU clocks, as last read.
#[repr(C)]
pub struct Reading {
    pub at: Word,
    pub cpu_ns: Word,
    /// These two move only at timer interrupts.
    pub sampled_ns: Word,
    pub sampled_user_ns: Word,
}

/// Code that the JIT has made for a probed method. A later one takes the place of any that it overlaps.
#[repr(C)]
pub struct Body {
    pub start: Word,
    /// The size, above the key.
    pub size_and_key: Word,
}

/// A call path of one thread, and the call that is open on it.
#[derive(Default)]
#[repr(C, align(256))]
pub struct Node {
    pub calls: Word,
    /// Written last: zero while the node is being made. While it is timed, the upper half is the index of its
    /// histogram, perhaps with [`Node::WATCHED`].
    pub key: Word,
    /// The time for which it was the innermost call, with the probes' cost. An interval in which untimed calls
    /// came and went goes to any one of them, or to their timed caller.
    pub own: Word,
    pub frame: Word,
    /// On the thread's clock for calls.
    pub start: Word,
    pub parent: Word,
    /// Signed, and each with one inner cost. They start as [`Node::NO_MIN`] and [`Node::NO_MAX`].
    pub min: Word,
    pub max: Word,

    /// The next child in its way.
    pub next: Word,
    /// The index of the thread's place, and perhaps [`Node::UNENDED`] and [`Node::INSIDE_WATCHED`].
    pub thread: Word,
    /// The part of `own` in which the thread was not on a core.
    pub off_core: Word,
    /// The timer interrupts that found it in each mode, as nanoseconds.
    pub sampled_user_ns: Word,
    pub sampled_kernel_ns: Word,
    /// Adaptive timing has no counters, and other uses for these.
    pub counted: [Word; MOST_COUNTERS],

    pub ways: [Word; WAYS],
}

impl Node {
    pub const NO_MIN: u64 = i64::MAX as u64;
    pub const NO_MAX: u64 = i64::MIN as u64;
    /// Added to the start of a call whose beginning was not recorded. Its length is then too far below zero to
    /// be taken for a minimum.
    pub const UNSEEN_START: u64 = 1 << 62;
    /// Some of its calls were counted but not timed, since no probe would have seen them end.
    pub const UNENDED: u64 = 1 << 32;
    pub const INSIDE_WATCHED: u64 = 1 << 33;
    /// With a spare histogram.
    pub const TIMED: u64 = 1 << 32;
    /// `--slowest` names its function. It stays timed, and each of its calls takes the slow path.
    pub const WATCHED: u64 = 1 << 63;

    pub fn function_key(&self) -> u64 {
        self.key.get() & (Node::TIMED - 1)
    }

    pub fn is_timed(&self) -> bool {
        self.key.get() >= Node::TIMED
    }

    pub fn is_watched(&self) -> bool {
        self.key.get() & Node::WATCHED != 0
    }

    pub fn histogram(&self) -> usize {
        ((self.key.get() & !Node::WATCHED) >> 32) as usize
    }

    /// The length of its calls since it was last judged or, once it is untimed, their mean then. The probes expect it in the first counter's place.
    pub fn trial_time(&self) -> &Word {
        &self.counted[0]
    }

    /// Its calls when it was last judged.
    pub fn timed_calls(&self) -> &Word {
        &self.counted[1]
    }

    /// `None` unless the open call's beginning was recorded. `now` is on the thread's clock for calls.
    pub fn age(&self, now: u64) -> Option<i64> {
        Some(now.wrapping_sub(self.start.get()) as i64).filter(|&age| age >= i32::MIN.into())
    }
}

const _: () = assert!(size_of::<Header>() == 512 && size_of::<Thread>() == 512 && size_of::<Node>() == 256);

#[derive(Clone, Copy)]
pub struct Area<'a> {
    pub header: &'a Header,
    pub threads: &'a [Thread; MOST_THREADS],
    pub bodies: &'a [Body; MOST_BODIES],
    pub nodes: &'a [Node],
}

impl<'a> Area<'a> {
    const BODIES_OFFSET: usize = size_of::<Header>() + MOST_THREADS * size_of::<Thread>();
    pub const NODES_OFFSET: usize = Area::BODIES_OFFSET + MOST_BODIES * size_of::<Body>();

    /// `None` unless the memory is aligned and has room for the threads.
    pub fn new(memory: &'a [AtomicU64]) -> Option<Area<'a>> {
        let start = memory.as_ptr().cast::<Header>();
        let nodes = size_of_val(memory).checked_sub(Area::NODES_OFFSET).filter(|_| start.is_aligned())?;
        // SAFETY: the four lie within `memory`, are aligned, and hold only atomic words and padding.
        unsafe {
            Some(Area {
                header: &*start,
                threads: &*start.add(1).cast(),
                bodies: &*start.byte_add(Area::BODIES_OFFSET).cast(),
                nodes: core::slice::from_raw_parts(
                    start.byte_add(Area::NODES_OFFSET).cast(),
                    nodes / size_of::<Node>(),
                ),
            })
        }
    }

    /// The index of the node that has this address in the target.
    pub fn index_of(&self, address: u64) -> Option<usize> {
        let offset = address.checked_sub(self.header.base.get())?.checked_sub(Area::NODES_OFFSET as u64)?;
        Some(offset as usize / size_of::<Node>()).filter(|&index| index < self.nodes.len())
    }
}

#[cfg(target_arch = "x86_64")]
pub fn ticks() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { core::arch::x86_64::_rdtsc() }
}
