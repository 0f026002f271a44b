//! Makes the loader put a library's thread-local storage in the static block.
//!
//! Once that block is laid out, the loader adds a library to it only when a relocation asks for an offset
//! from the thread pointer. So it is shown a copy of the library's relocations with one such at the end.
//! From then on it fills in the library's DTV entry as it makes each thread, and `__tls_get_addr` has
//! nothing to allocate. Only the loader's record is changed: the dynamic section may be read-only, or have
//! no entry for relocations.

use core::cell::Cell;

use crate::adviser::{NO_MEMORY, Reason};
use crate::link_map::LinkMap;
use crate::symbols::{DT_RELA, DT_RELASZ, Entry, Relocation};
use crate::text::Pages;

/// With symbol zero, which stands for the library itself.
const R_X86_64_TPOFF64: usize = 18;

/// A [`Head`], and the relocations after it. Dropping it puts the loader's records back.
pub struct Placement(Pages);

struct Head {
    _earlier: Option<Placement>,
    /// Words of the loader's record, and what they held.
    swaps: [(&'static Cell<*const Entry>, *const Entry); 2],
    entries: [Entry; 2],
    /// Where the loader writes the offset, which no one needs.
    offset: usize,
}

impl Placement {
    /// Adds to `all`, which must be kept until the loader has relocated the library.
    pub fn add(all: &mut Option<Placement>, map: LinkMap) -> Result<(), Reason> {
        let own = map.dynamic().relocations();
        // Linkers put the relative ones, which are most, first.
        if own.iter().rev().any(|relocation| relocation.kind_and_symbol == R_X86_64_TPOFF64) {
            return Ok(());
        }
        let slots = map.entry_slot(DT_RELA).zip(map.entry_slot(DT_RELASZ));
        let slots: [_; 2] = slots.ok_or("its loader is not one that Vesper knows")?.into();
        let size = size_of_val(own) + size_of::<Relocation>();
        let pages = Pages::new(size_of::<Head>() + size).ok_or(NO_MEMORY)?;
        let head = pages.address as *mut Head;
        // SAFETY: the pages were made for the head and one relocation more than the library has.
        unsafe {
            let table = head.add(1).cast::<Relocation>();
            head.write(Head {
                _earlier: all.take(),
                swaps: slots.map(|slot| (slot, slot.get())),
                entries: [[DT_RELA, map.dynamic().value_for(table as usize)], [DT_RELASZ, size]],
                offset: 0,
            });
            table.copy_from_nonoverlapping(own.as_ptr(), own.len());
            table.add(own.len()).write(Relocation {
                place: (&raw const (*head).offset as usize).wrapping_sub(map.bias()),
                kind_and_symbol: R_X86_64_TPOFF64,
                addend: 0,
            });
            slots.iter().zip(&(*head).entries).for_each(|(slot, entry)| slot.set(entry));
        }
        *all = Some(Placement(pages));
        Ok(())
    }
}

impl Drop for Placement {
    fn drop(&mut self) {
        // SAFETY: `add` wrote it, and nothing reads it again.
        let head = unsafe { (self.0.address as *const Head).read() };
        head.swaps.iter().for_each(|(slot, entry)| slot.set(*entry));
    }
}
