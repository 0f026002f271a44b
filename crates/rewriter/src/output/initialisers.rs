//! Finds the end of a module's initialisers. One that defines the allocator runs the stub there too.

use object::{LittleEndian as LE, elf};

use super::append;
use crate::elf::{Dynamic, Elf, Relocation};
use crate::writer::Writer;
use crate::x86_64::Initialiser;

/// The last word of `DT_INIT_ARRAY`. It is replaced in place, since an old program finds the array by itself.
pub(super) struct LastInitialiser {
    pub address: u64,
    /// What the word used to lead to.
    pub callee: Initialiser,
}

impl LastInitialiser {
    /// If a relocation fills the word, this reserves another in `data` for it to fill.
    pub fn find(file: &Elf, dynamic: &Dynamic, data: &mut Writer) -> Option<LastInitialiser> {
        let last = (dynamic.value(elf::DT_INIT_ARRAYSZ)? / 8).checked_sub(1)?;
        let address = dynamic.value(elf::DT_INIT_ARRAY)?.checked_add(8 * last)?;
        let stored = file.reader(address)?.u64()?;
        let callee = if dynamic.relocations.iter().any(|of| of.r_offset.get(LE) == address) {
            Initialiser::Through(append(data, &[&[0; 8]]).start)
        } else {
            Initialiser::At(stored)
        };
        Some(LastInitialiser { address, callee })
    }

    pub fn redirect(&self, relocations: &mut Vec<Relocation>, stub: u64) {
        let Initialiser::Through(slot) = self.callee else { return };
        for relocation in relocations.iter_mut().filter(|of| of.r_offset.get(LE) == self.address) {
            relocation.r_offset.set(LE, slot);
        }
        relocations.push(Relocation {
            r_offset: object::U64::new(LE, self.address),
            r_info: Relocation::r_info(LE, false, 0, elf::R_X86_64_RELATIVE),
            r_addend: object::I64::new(LE, stub as i64),
        });
    }
}
