//! The steps that have been read, by address. Nobody waits for an entry: one that is being written is passed over.

use vesper_protocol::area::Word;

use super::modules::{self, Module};
use super::step::{Address, Step};
use crate::clr::memory;

const SET_BITS: u32 = 13;

struct Entry {
    /// The modules' generation, above a count that is odd during a write.
    version: Word,
    tag: Word,
    step: [Word; 2],
}

#[repr(align(64))]
struct Set([Entry; 2]);

static SETS: [Set; 1 << SET_BITS] = [const { Set([const { Entry::new() }; 2]) }; _];

#[inline(always)]
pub fn step_at(address: Address) -> Step {
    let set = &SETS[(address.tag().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - SET_BITS)) as usize];
    let generation = modules::generation();
    let known = set.0.iter().find_map(|entry| entry.get(address, generation));
    // An address in no module is not kept, since a library may yet be loaded there.
    let step = || Some(Step::unpack(learn(set, &modules::holding(address.inside())?, address)));
    (known.map(Step::unpack))
        .or_else(|| memory::known_place(address.tag()).map(Step::of_place))
        .or_else(step)
        .unwrap_or_else(|| memory::place(address.tag()).map_or_else(Step::outside_modules, Step::of_place))
}

#[cold]
#[inline(never)]
fn learn(Set([first, second]): &Set, module: &Module, address: Address) -> [u64; 2] {
    let step = Step::read(module, address).pack();
    // They take turns, so two addresses that share a set both stay.
    let older = if first.version.get() as u32 <= second.version.get() as u32 { first } else { second };
    older.put(address, module.generation, step);
    step
}

impl Entry {
    const fn new() -> Entry {
        Entry { version: Word::new(0), tag: Word::new(0), step: [const { Word::new(0) }; 2] }
    }

    fn get(&self, address: Address, generation: u32) -> Option<[u64; 2]> {
        let version = self.version.get();
        if self.tag.get() != address.tag() || version & 1 != 0 || version >> 32 != generation.into() {
            return None;
        }
        let step = [self.step[0].get(), self.step[1].get()];
        (self.version.get() == version).then_some(step)
    }

    fn put(&self, address: Address, generation: u32, step: [u64; 2]) {
        let version = self.version.get();
        if version & 1 == 0 && self.version.exchange(version, version + 1) {
            self.tag.set(address.tag());
            self.step[0].set(step[0]);
            self.step[1].set(step[1]);
            self.version.set(u64::from(generation) << 32 | u64::from((version as u32).wrapping_add(2)));
        }
    }
}
