use object::{LittleEndian as LE, elf};

use super::{Elf, records, string_at};

pub(crate) type RawSymbol = elf::Sym64<LE>;

/// `.symtab` or `.dynsym`, with its strings.
#[derive(Clone, Copy, Default)]
pub(crate) struct Symbols<'a> {
    pub raw: &'a [RawSymbol],
    pub names: &'a [u8],
}

impl<'a> Symbols<'a> {
    pub fn name(&self, symbol: &RawSymbol) -> &'a [u8] {
        string_at(self.names, symbol.st_name.get(LE).into())
    }

    pub fn defined(&self) -> impl Iterator<Item = &'a RawSymbol> + use<'a> {
        self.raw.iter().filter(|symbol| symbol.st_shndx.get(LE) != elf::SHN_UNDEF)
    }

    pub fn functions(&self) -> impl Iterator<Item = &'a RawSymbol> + use<'a> {
        self.defined().filter(|symbol| matches!(symbol.st_type(), elf::STT_FUNC | elf::STT_GNU_IFUNC))
    }
}

impl<'a> Elf<'a> {
    /// `.symtab` and the index of its section.
    pub fn symbol_table(&self) -> Option<(Symbols<'a>, usize)> {
        let index = self.sections.iter().position(|section| section.sh_type.get(LE) == elf::SHT_SYMTAB)?;
        let section = &self.sections[index];
        let names = self.section_bytes(self.sections.get(section.sh_link.get(LE) as usize)?)?;
        Some((Symbols { raw: records(self.section_bytes(section)?), names }, index))
    }
}
