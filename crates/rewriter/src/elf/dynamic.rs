use object::{LittleEndian as LE, elf};

use super::{Elf, RawSymbol, Symbols, records, string_at};
use crate::Refusal;

pub(crate) type Relocation = elf::Rela64<LE>;

/// The tables that the loader reads.
pub(crate) struct Dynamic<'a> {
    pub address: u64,
    /// Without the closing `DT_NULL`.
    pub entries: Vec<(elf::DynamicTag, u64)>,
    /// How many entries fit in the segment, besides the closing one.
    pub capacity: usize,
    pub symbols: Symbols<'a>,
    /// `.gnu.version`: two bytes for each symbol.
    pub versions: Option<&'a [u8]>,
    pub relocations: &'a [Relocation],
    pub plt_relocations: &'a [Relocation],
}

impl<'a> Dynamic<'a> {
    pub fn parse(file: &Elf<'a>) -> Result<Dynamic<'a>, Refusal> {
        let segment = file.segment(elf::PT_DYNAMIC).ok_or(Refusal::Static)?;
        Dynamic::read(file, segment.p_vaddr.get(LE), segment.p_filesz.get(LE))
            .ok_or(Refusal::Damaged("dynamic section"))
    }

    fn read(file: &Elf<'a>, address: u64, size: u64) -> Option<Dynamic<'a>> {
        let raw: &[elf::Dyn64<LE>] = records(file.read(address, size)?);
        let count = raw.iter().position(|entry| entry.d_tag.get(LE) == elf::DT_NULL)?;
        let mut dynamic = Dynamic {
            address,
            entries: raw[..count].iter().map(|entry| (entry.d_tag.get(LE), entry.d_val.get(LE))).collect(),
            capacity: raw.len() - 1,
            symbols: Symbols::default(),
            versions: None,
            relocations: &[],
            plt_relocations: &[],
        };
        let eager = dynamic.table(file, elf::DT_RELA, elf::DT_RELASZ)?;
        let lazy = dynamic.table(file, elf::DT_JMPREL, elf::DT_PLTRELSZ)?;
        // Some linkers count the PLT's relocations among the others too.
        let shared = if eager.as_ptr_range().end == lazy.as_ptr_range().end { lazy.len() } else { 0 };
        dynamic.relocations = records(&eager[..eager.len().saturating_sub(shared)]);
        dynamic.plt_relocations = records(lazy);

        let count = dynamic.count_symbols(file)?;
        let symbols = file.read(dynamic.value(elf::DT_SYMTAB)?, count * size_of::<RawSymbol>() as u64)?;
        let names = file.read(dynamic.value(elf::DT_STRTAB)?, dynamic.value(elf::DT_STRSZ)?)?;
        dynamic.symbols = Symbols { raw: records(symbols), names };
        if let Some(versions) = dynamic.value(elf::DT_VERSYM) {
            dynamic.versions = Some(file.read(versions, count * 2)?);
        }
        Some(dynamic)
    }

    pub fn value(&self, tag: elf::DynamicTag) -> Option<u64> {
        self.entries.iter().rfind(|entry| entry.0 == tag).map(|entry| entry.1)
    }

    pub fn has_flag(&self, tag: elf::DynamicTag, flag: u64) -> bool {
        self.value(tag).is_some_and(|flags| flags & flag != 0)
    }

    /// The strings of the entries with that tag.
    pub fn names(&self, tag: elf::DynamicTag) -> impl Iterator<Item = &'a [u8]> {
        let entries = self.entries.iter().filter(move |entry| entry.0 == tag);
        entries.map(|entry| string_at(self.symbols.names, entry.1))
    }

    /// Empty if the file has no such table, and `None` if it cannot be read.
    pub fn table(&self, file: &Elf<'a>, start: elf::DynamicTag, size: elf::DynamicTag) -> Option<&'a [u8]> {
        match (self.value(start), self.value(size)) {
            (Some(start), Some(size @ 1..)) => file.read(start, size),
            _ => Some(&[]),
        }
    }

    /// A library may have an interpreter too, but only a program has `DT_DEBUG`.
    pub fn is_program(&self, file: &Elf) -> bool {
        !file.is_position_independent()
            || self.has_flag(elf::DT_FLAGS_1, elf::DF_1_PIE.0)
            || self.value(elf::DT_DEBUG).is_some() && file.segment(elf::PT_INTERP).is_some()
    }

    /// Whether it cannot be loaded by a glibc older than 2.34.
    pub fn needs_glibc_2_34(&self) -> bool {
        let names = self.symbols.names.split(|&byte| byte == 0);
        let minor = |name: &[u8]| str::from_utf8(name.strip_prefix(b"GLIBC_2.")?).ok()?.parse::<u32>().ok();
        names.filter_map(minor).any(|minor| minor >= 34)
    }

    /// No entry states it, so it is the most that a hash table, a relocation or the section reaches.
    fn count_symbols(&self, file: &Elf) -> Option<u64> {
        let relocated = self.relocations.iter().chain(self.plt_relocations);
        let mut count = relocated.map(|of| u64::from(of.r_sym(LE, false)) + 1).max().unwrap_or(1);
        if let Some(section) = file.sections.iter().find(|of| of.sh_type.get(LE) == elf::SHT_DYNSYM) {
            count = count.max(section.sh_size.get(LE) / size_of::<RawSymbol>() as u64);
        }
        if let Some(table) = self.value(elf::DT_HASH) {
            count = count.max(file.reader(table)?.after(4)?.u32()?.into());
        }
        if let Some(table) = self.value(elf::DT_GNU_HASH) {
            let table =
                object::read::elf::GnuHashTable::<super::FileHeader>::parse(LE, file.reader(table)?.bytes);
            count = count.max(table.ok()?.symbol_table_length(LE).unwrap_or(0).into());
        }
        Some(count)
    }
}
