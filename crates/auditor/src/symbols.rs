//! The dynamic section of a loaded object. Looking the loader's symbols up by hand ties us to no version of it.

use core::ops::Range;

use crate::text::string_at;

const DT_NEEDED: usize = 1;
const DT_PLTRELSZ: usize = 2;
const DT_HASH: usize = 4;
pub const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
pub const DT_RELA: usize = 7;
pub const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
const DT_GNU_HASH: usize = 0x6fff_fef5;

/// A tag and its value.
pub type Entry = [usize; 2];

#[repr(C)]
pub struct Relocation {
    pub place: usize,
    pub kind_and_symbol: usize,
    pub addend: usize,
}

#[repr(C)]
struct Symbol {
    name: u32,
    _kind: u16,
    section: u16,
    value: usize,
    size: usize,
}

#[derive(Clone, Copy)]
pub struct Dynamic {
    entries: *const Entry,
    bias: usize,
}

impl Dynamic {
    /// # Safety
    /// The address is that of the dynamic section of an object that the loader has mapped at `bias`.
    pub unsafe fn at(address: usize, bias: usize) -> Dynamic {
        Dynamic { entries: address as *const _, bias }
    }

    /// Without those of the PLT, which a linker may count as the last of them.
    pub fn relocations(self) -> &'static [Relocation] {
        let range = |table, size| self.table(table).zip(self.value(size)).map(|(at, size)| at..at + size);
        let Some(mut all) = range(DT_RELA, DT_RELASZ).filter(|all| !all.is_empty()) else { return &[] };
        if let Some(plt) = range(DT_JMPREL, DT_PLTRELSZ).filter(|plt| plt.end == all.end) {
            all.end = plt.start;
        }
        // SAFETY: the loader is about to read the same.
        unsafe { core::slice::from_raw_parts(all.start as *const _, all.len() / size_of::<Relocation>()) }
    }

    /// What an entry must hold for the loader to find a table at the address.
    pub fn value_for(self, address: usize) -> usize {
        let has_bias = self.value(DT_STRTAB) == self.table(DT_STRTAB);
        if has_bias { address } else { address.wrapping_sub(self.bias) }
    }

    pub fn entry(self, tag: usize) -> Option<&'static Entry> {
        self.entries(tag).next()
    }

    /// Other than the loader.
    pub fn needs_libraries(self) -> bool {
        let Some(names) = self.table(DT_STRTAB) else { return false };
        // SAFETY: such an entry gives the place of a string in the table.
        self.values(DT_NEEDED).any(|name| !unsafe { string_at(names + name) }.starts_with(b"ld-linux"))
    }

    /// The address of a symbol that the object defines.
    pub fn find(self, name: &[u8]) -> Option<usize> {
        self.extent_of(name).map(|extent| extent.start)
    }

    pub fn extent_of(self, name: &[u8]) -> Option<Range<usize>> {
        let (symbols, names) = (self.table(DT_SYMTAB)? as *const Symbol, self.table(DT_STRTAB)?);
        // SAFETY: the loader trusts these tables in the same way.
        unsafe {
            let mut candidates = self.candidates(name)?.map(|index| &*symbols.add(index));
            let symbol = candidates
                .find(|symbol| symbol.section != 0 && string_at(names + symbol.name as usize) == name)?;
            let start = self.bias.wrapping_add(symbol.value);
            Some(start..start.wrapping_add(symbol.size))
        }
    }

    /// The indices of the symbols that may have the name.
    fn candidates(self, name: &[u8]) -> Option<Range<usize>> {
        // SAFETY: as in `find`.
        let word = |table: usize, index: usize| unsafe { *(table as *const u32).add(index) } as usize;
        let Some(table) = self.table(DT_GNU_HASH) else {
            return Some(0..word(self.table(DT_HASH)?, 1));
        };
        let (bucket_count, first_hashed, buckets) = (word(table, 0), word(table, 1), 4 + 2 * word(table, 2));
        let hash = name.iter().fold(5381u32, |hash, &byte| hash.wrapping_mul(33).wrapping_add(byte.into()));
        let first = word(table, buckets + (hash as usize).checked_rem(bucket_count)?);
        let chain =
            buckets + bucket_count + Some(first).filter(|&first| first != 0)?.checked_sub(first_hashed)?;
        let last = (0..usize::MAX).find(|step| word(table, chain + step) & 1 != 0)?;
        Some(first..first + last + 1)
    }

    /// The loader adds the bias in place, unless the section is read-only.
    fn table(self, tag: usize) -> Option<usize> {
        self.value(tag).map(|address| if address < self.bias { address + self.bias } else { address })
    }

    fn value(self, tag: usize) -> Option<usize> {
        self.values(tag).next()
    }

    fn values(self, tag: usize) -> impl Iterator<Item = usize> {
        self.entries(tag).map(|entry| entry[1])
    }

    fn entries(self, tag: usize) -> impl Iterator<Item = &'static Entry> {
        // SAFETY: the section ends with a zero tag.
        let entries = (0..usize::MAX).map(move |index| unsafe { &*self.entries.add(index) });
        entries.take_while(|entry| entry[0] != 0).filter(move |entry| entry[0] == tag)
    }
}
