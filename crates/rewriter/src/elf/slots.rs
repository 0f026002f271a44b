use object::{LittleEndian as LE, U64, elf};
use rustc_hash::FxHashMap;

use super::{Dynamic, Elf, records};

/// What the loader puts in a word of the file's data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slot {
    /// A function of another module, by its index in [`Slots::imports`].
    Import(u32),
    /// A function that gets no probes around it: the module's own, an ifunc's choice, or `__tls_get_addr`.
    Function,
    /// The address of the module's own code, in memory that is read-only once it is relocated.
    Constant(u64),
    TlsDescriptor,
}

#[derive(Clone, Copy)]
pub(crate) struct ImportSlot {
    pub address: u64,
    /// An index among the dynamic symbols.
    pub symbol: u32,
}

#[derive(Default)]
pub(crate) struct Slots {
    pub imports: Vec<ImportSlot>,
    by_address: FxHashMap<u64, Slot>,
    /// Every address of code that a relocation stores.
    pub code_pointers: Vec<u64>,
}

impl Slots {
    pub fn read(file: &Elf, dynamic: &Dynamic) -> Slots {
        let mut slots = Slots::default();
        for relocation in dynamic.relocations.iter().chain(dynamic.plt_relocations) {
            let (address, addend) = (relocation.r_offset.get(LE), relocation.r_addend.get(LE) as u64);
            let slot = match relocation.r_type(LE, false) {
                elf::R_X86_64_GLOB_DAT | elf::R_X86_64_JUMP_SLOT => {
                    slots.symbol_slot(dynamic, address, relocation.r_sym(LE, false))
                }
                elf::R_X86_64_IRELATIVE => Some(Slot::Function),
                elf::R_X86_64_TLSDESC => Some(Slot::TlsDescriptor),
                elf::R_X86_64_RELATIVE => {
                    slots.add_pointer(file, address, addend);
                    None
                }
                _ => None,
            };
            slots.by_address.extend(slot.map(|slot| (address, slot)));
        }
        for address in packed_places(dynamic.table(file, elf::DT_RELR, elf::DT_RELRSZ).unwrap_or_default()) {
            if let Some(target) = file.reader(address).and_then(|mut word| word.u64()) {
                slots.add_pointer(file, address, target);
            }
        }
        slots
    }

    pub fn at(&self, address: u64) -> Option<Slot> {
        self.by_address.get(&address).copied()
    }

    fn add_pointer(&mut self, file: &Elf, address: u64, target: u64) {
        if !file.is_code(target) {
            return;
        }
        self.code_pointers.push(target);
        let sealed = file.segment(elf::PT_GNU_RELRO);
        if sealed.is_some_and(|sealed| address.wrapping_sub(sealed.p_vaddr.get(LE)) < sealed.p_memsz.get(LE))
        {
            self.by_address.insert(address, Slot::Constant(target));
        }
    }

    fn symbol_slot(&mut self, dynamic: &Dynamic, address: u64, index: u32) -> Option<Slot> {
        let symbol = dynamic.symbols.raw.get(index as usize)?;
        if !matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC | elf::STT_NOTYPE) {
            return None;
        }
        // A call through the PLT to the module's own function is counted at its entry.
        if symbol.st_shndx.get(LE) != elf::SHN_UNDEF || dynamic.symbols.name(symbol) == b"__tls_get_addr" {
            return Some(Slot::Function);
        }
        self.imports.push(ImportSlot { address, symbol: index });
        Some(Slot::Import(self.imports.len() as u32 - 1))
    }
}

/// `DT_RELR`: an even word is an address, and an odd one is a bitmap of the 63 words that follow.
fn packed_places(table: &[u8]) -> Vec<u64> {
    let (mut places, mut next) = (Vec::new(), 0u64);
    for word in records::<U64<LE>>(table).iter().map(|word| word.get(LE)) {
        if word & 1 == 0 {
            places.push(word);
            next = word.wrapping_add(8);
        } else {
            places.extend(
                (0..63).filter(|bit| word >> (bit + 1) & 1 != 0).map(|bit| next.wrapping_add(8 * bit)),
            );
            next = next.wrapping_add(8 * 63);
        }
    }
    places
}
