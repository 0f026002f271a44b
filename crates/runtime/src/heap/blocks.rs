//! A word for each place at which a block can start, in tables that mirror the address space.
//!
//! The allocator gives an address to one thread at a time, so a word needs no lock. Neighbours in the heap are
//! neighbours here, so the program's locality carries over.

use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::Relaxed;

use vesper_bare::system;
use vesper_protocol::area::Word;
use vesper_protocol::tallies::COHORT_BITS;

use super::sampling;
use crate::kernel::{self, MADV_WIPEONFORK};

const LEAF_WORDS: usize = 1 << 17;
const BRANCH_WORDS: usize = 1 << 14;

static ROOT: [Word; 1 << 13] = [const { Word::new(0) }; _];
/// No two blocks start within two to the power of this. The C library's lie 32 bytes apart or more.
static SPACING: Word = Word::new(5);
/// Under sampling, how many blocks have each hash. It spares nearly every `free` the tables.
static SAMPLED: [AtomicU8; 1 << 15] = [const { AtomicU8::new(0) }; _];
/// One for as long as every block is recorded.
static HOLDS_ALL: AtomicU8 = AtomicU8::new(0);

#[derive(Clone, Copy)]
pub struct Block {
    pub cohort: u32,
    /// Under sampling, all that it stands for.
    pub bytes: u64,
}

impl Block {
    pub const MOST_BYTES: u64 = u64::MAX >> COHORT_BITS;
}

pub struct Place {
    word: &'static Word,
    address: u64,
}

impl Place {
    #[inline]
    pub fn put(&self, block: Block) {
        self.word.set(block.bytes << COHORT_BITS | u64::from(block.cohort));
        self.count(1);
    }

    #[inline]
    pub fn take(&self) -> Option<Block> {
        let word = Some(self.word.get()).filter(|&word| word != 0)?;
        self.word.set(0);
        self.count(-1);
        Some(Block { cohort: (word % (1 << COHORT_BITS)) as u32, bytes: word >> COHORT_BITS })
    }

    /// A count that has reached its limit stays there.
    #[inline]
    fn count(&self, change: i8) {
        if HOLDS_ALL.load(Relaxed) == 0 {
            let changed = |count: u8| (count != u8::MAX).then(|| count.wrapping_add_signed(change));
            let _ = sampled(self.address).fetch_update(Relaxed, Relaxed, changed);
        }
    }
}

pub fn expect_small_blocks() {
    SPACING.set(3);
}

#[inline(always)]
fn sampled(address: u64) -> &'static AtomicU8 {
    &SAMPLED[(address >> 4 ^ address >> 19) as usize % SAMPLED.len()]
}

#[inline(always)]
pub fn may_hold(address: u64) -> bool {
    HOLDS_ALL.load(Relaxed) | sampled(address).load(Relaxed) != 0
}

#[inline]
pub fn take(address: u64) -> Option<Block> {
    find(address, |link, _| Some(link.get()).filter(|&table| table != 0))?.take()
}

/// `None` if there is no memory for it.
#[inline]
pub fn place(address: u64) -> Option<Place> {
    find(address, |link, words| {
        Some(link.get()).filter(|&table| table != 0).or_else(|| add_table(link, words))
    })
}

#[inline(always)]
fn find(address: u64, table_at: impl Fn(&Word, usize) -> Option<u64>) -> Option<Place> {
    let index = (address >> SPACING.get()) as usize;
    // SAFETY: a link leads to that many words, which are never unmapped.
    let word_of =
        |link, words, index| Some(unsafe { &*(table_at(link, words)? as *const Word).add(index % words) });
    let leaf = word_of(ROOT.get(index / LEAF_WORDS / BRANCH_WORDS)?, BRANCH_WORDS, index / LEAF_WORDS)?;
    Some(Place { word: word_of(leaf, LEAF_WORDS, index)?, address })
}

#[cold]
#[inline(never)]
fn add_table(link: &Word, words: usize) -> Option<u64> {
    let size = words * size_of::<Word>();
    let fresh = system::map_private(size).ok()? as u64;
    // SAFETY: no one has seen these pages. A fork starts with no blocks, and need not copy them.
    unsafe {
        if words == LEAF_WORDS {
            kernel::advise(fresh, size, MADV_WIPEONFORK);
        }
        if !link.exchange(0, fresh) {
            kernel::unmap(fresh, size);
        }
    }
    Some(link.get())
}

pub fn forget_all() {
    const MADV_DONTNEED: usize = 4;
    let tables = |links: &'static [Word]| links.iter().map(Word::get).filter(|&table| table != 0);
    // SAFETY: a link leads to a table of that size, and zeros are an empty one.
    unsafe {
        let branch = |start| core::slice::from_raw_parts(start as *const Word, BRANCH_WORDS);
        for leaf in tables(&ROOT).flat_map(|start| tables(branch(start))) {
            kernel::advise(leaf, LEAF_WORDS * size_of::<Word>(), MADV_DONTNEED);
        }
    }
    HOLDS_ALL.store((!sampling::is_on()).into(), Relaxed);
}
