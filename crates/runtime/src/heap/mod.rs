//! `--method memory`: the hooks that `libvesper-heap.so` leads to.
//!
//! | Module | Job |
//! |---|---|
//! | `hooks`, `foreign` | The `malloc` family, and the further entries of an allocator such as jemalloc |
//! | `mappings` | Anonymous `mmap` |
//! | `blocks` | From a block's address to its size and cohort |
//! | `cohorts` | What is live, and what was at the peak |
//! | `sampling` | `--period` |

mod blocks;
pub mod cohorts;
mod foreign;
mod hooks;
mod mappings;
pub mod sampling;

use core::ffi::{c_char, c_int};

use vesper_protocol::area::Word;
use vesper_protocol::tallies::{Pool, Tallies, size_class};

use self::blocks::Block;
use self::sampling::Sampler;
use crate::clr::memory::{self, Nursery};
use crate::hooked::{self, Caller, Visit, locals};

static IS_HOOKED: Word = Word::new(0);

pub struct ThreadState {
    pub sampler: Sampler,
    pub nursery: Nursery,
    /// The address of its latest allocation, if that was recorded, and its allowance just afterwards.
    latest: (u64, u64),
}

impl ThreadState {
    /// For new tallies. A fork goes on with its parent's sampler, whose point may be what has made it join.
    pub fn begin(&mut self, is_new_thread: bool) {
        self.latest = (0, 0);
        self.sampler.seed();
        if is_new_thread {
            self.sampler.restart();
        }
    }
}

/// The initialiser of `libvesper-heap.so`.
#[unsafe(no_mangle)]
unsafe extern "C" fn vesper_hook_heap(_: c_int, _: *const *const c_char, environment: *const *const c_char) {
    hooks::find_all();
    mappings::find_all();
    // SAFETY: the loader calls it so.
    if unsafe { hooked::prepare(environment) } {
        if foreign::hook() {
            blocks::expect_small_blocks();
        }
        IS_HOOKED.set(hooked::join_at_start().into());
    }
}

/// Before any thread records in new tallies. The blocks of a parent, or of an earlier session, are not theirs.
pub fn begin(tallies: &Tallies) {
    sampling::begin(tallies.header.period.get());
    blocks::forget_all();
    mappings::forget_all();
    memory::forget_all();
}

#[inline(always)]
fn is_hooked() -> bool {
    IS_HOOKED.get() != 0
}

#[inline(never)]
fn allocated(address: u64, size: u64, caller: Caller) -> Option<()> {
    locals().turns.add(1);
    let mut visit = Visit::begin()?;
    let weight = visit.heap().sampler.weigh(size);
    visit.heap().latest = (0, 0);
    if weight == 0 || !visit.is_on() {
        return None;
    }
    let tallies = visit.tallies;
    let Some(place) = blocks::place(address) else {
        tallies.header.missed.increment();
        return None;
    };
    // Its free went by a way that has no hook.
    if let Some(old) = place.take() {
        cohorts::release(tallies, Pool::Heap, old.cohort, old.bytes, false);
    }
    let site = visit.site_of(caller.position(), size_class(size));
    let bytes = size.saturating_mul(weight).min(Block::MOST_BYTES);
    place.put(Block { cohort: cohorts::charge(tallies, Pool::Heap, site, weight, bytes), bytes });
    visit.heap().latest = (address, locals().allowance.get());
    Some(())
}

/// Call it before the block is freed, when no other thread can have been given its address.
#[inline]
fn take(address: u64) -> Option<Block> {
    hooked::current()?;
    blocks::take(address)
}

/// It counts whatever the switches say, or the block would seem to leak.
#[inline(never)]
fn freed(address: u64, block: Block) -> Option<()> {
    let mut visit = Visit::begin()?;
    let is_short_lived = visit.heap().latest == (address, locals().allowance.get());
    if is_short_lived {
        visit.heap().latest = (0, 0);
    }
    cohorts::release(visit.tallies, Pool::Heap, block.cohort, block.bytes, is_short_lived);
    Some(())
}
