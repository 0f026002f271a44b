//! Where the JIT has put the probed methods.
//!
//! The hook of a framework's method looks up its return address in a map, which has a bit for each grain of the user's
//! probed code. The monitor gets a list, by which it places its samples.

use core::ops::Range;

use vesper_protocol::area::{Area, Body, MOST_BODIES, Word};

use crate::{area, kernel, session};

/// The JIT aligns its code to this.
pub const GRAIN_BITS: u32 = 4;
/// The grains in a leaf of the map.
pub const LEAF_BITS: u32 = 24;
pub const LEAVES: usize = 1 << (47 - LEAF_BITS - GRAIN_BITS);
const LEAF_WORDS: usize = (1 << LEAF_BITS) / 64;

pub static PROBED_CODE: Word = Word::new(0);
static BODIES: Word = Word::new(0);
static BODIES_USED: Word = Word::new(0);

pub fn prepare() -> Option<()> {
    leaves().map(drop)
}

fn leaves() -> Option<&'static [Word; LEAVES]> {
    // SAFETY: it holds only words.
    unsafe { kernel::table(&PROBED_CODE) }
}

fn bodies() -> Option<&'static [Body; MOST_BODIES]> {
    // SAFETY: a body holds only words.
    unsafe { kernel::table(&BODIES) }
}

/// A method's earlier bodies come again with each new one.
pub fn add(code: Range<u64>, key: u64) {
    (code.start >> GRAIN_BITS..code.end.div_ceil(1 << GRAIN_BITS)).try_for_each(mark);
    session::exclusively(|| {
        let body = bodies()?.get(BODIES_USED.get() as usize)?;
        body.start.set(code.start);
        body.size_and_key.set((code.end - code.start) << 32 | key);
        BODIES_USED.increment();
        area::current().map(publish)
    });
}

fn mark(grain: u64) -> Option<()> {
    // SAFETY: it holds only words.
    let leaf = unsafe { kernel::table::<Word, LEAF_WORDS>(leaves()?.get((grain >> LEAF_BITS) as usize)?) }?;
    leaf[grain as usize / 64 % LEAF_WORDS].update(|bits| bits | 1 << (grain % 64));
    Some(())
}

/// Copies those that the area lacks. Call it exclusively.
pub fn publish(area: Area) {
    let (known, used) = (area.header.bodies_used.get() as usize, BODIES_USED.get() as usize);
    let own = (used > known).then(bodies).flatten().and_then(|all| all.get(known..used));
    for (body, place) in own.unwrap_or_default().iter().zip(area.bodies.iter().skip(known)) {
        place.start.set(body.start.get());
        place.size_and_key.set(body.size_and_key.get());
    }
    area.header.bodies_used.set(used as u64);
}
