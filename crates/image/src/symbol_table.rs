use std::sync::Arc;

use object::{LittleEndian as LE, elf};

use crate::header::{records, string_at};
use crate::{Image, ImageAddress, ImageError};

pub(crate) type RawSymbol = elf::Sym64<LE>;

/// `.symtab` or the dynamic symbols. The default is an empty one.
#[derive(Default)]
pub struct SymbolTable {
    pub(crate) entries: Arc<[u8]>,
    pub(crate) strings: Arc<[u8]>,
    /// `.gnu.version`, for the dynamic symbols.
    pub(crate) versions: Arc<[u8]>,
}

#[derive(Clone, Copy, Debug)]
pub struct Symbol {
    /// For [`SymbolTable::name`].
    pub name: u32,
    /// `None` for an import.
    pub address: Option<ImageAddress>,
    pub size: u64,
    pub kind: SymbolKind,
    pub binding: Binding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolKind {
    Function,
    /// Its address is that of a resolver, which picks one of several implementations at load time.
    IndirectFunction,
    /// What an assembler makes of a label.
    Untyped,
    /// The source file of the local symbols that follow.
    File,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    Global,
    Weak,
    Local,
}

impl SymbolTable {
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        records(&self.entries).iter().map(Symbol::from_raw)
    }

    pub fn get(&self, index: usize) -> Option<Symbol> {
        records(&self.entries).get(index).map(Symbol::from_raw)
    }

    /// Whether the symbol at this index is kept only for programs that were linked long ago, as `llseek` is.
    pub fn is_retired(&self, index: usize) -> bool {
        let is_hidden = self.versions.get(2 * index + 1).is_some_and(|high| high & 0x80 != 0);
        // `.symtab` spells such a version with one `@`, and the current one with two.
        let name = self.get(index).map_or(&[][..], |symbol| self.name(&symbol));
        is_hidden || name.iter().filter(|&&byte| byte == b'@').count() == 1
    }

    pub fn name(&self, symbol: &Symbol) -> &[u8] {
        string_at(&self.strings, symbol.name as usize)
    }
}

impl Symbol {
    fn from_raw(raw: &RawSymbol) -> Symbol {
        Symbol {
            name: raw.st_name.get(LE),
            address: (raw.st_shndx.get(LE) != elf::SHN_UNDEF).then(|| ImageAddress(raw.st_value.get(LE))),
            size: raw.st_size.get(LE),
            kind: match raw.st_type() {
                elf::STT_FUNC => SymbolKind::Function,
                elf::STT_GNU_IFUNC => SymbolKind::IndirectFunction,
                elf::STT_NOTYPE => SymbolKind::Untyped,
                elf::STT_FILE => SymbolKind::File,
                _ => SymbolKind::Other,
            },
            binding: match raw.st_bind() {
                elf::STB_LOCAL => Binding::Local,
                elf::STB_WEAK => Binding::Weak,
                _ => Binding::Global,
            },
        }
    }
}

impl Image {
    /// `.symtab`; `None` when the image is stripped.
    pub fn symbol_table(&self) -> Result<Option<SymbolTable>, ImageError> {
        self.symbol_section(elf::SHT_SYMTAB)
    }

    /// The imports and exports; empty for a static program.
    pub fn dynamic_symbols(&self) -> Result<SymbolTable, ImageError> {
        match self.symbol_section(elf::SHT_DYNSYM) {
            Ok(Some(table)) => Ok(table),
            Ok(None) | Err(ImageError::Damaged(_)) => {
                Ok(self.dynamic()?.and_then(|dynamic| dynamic.symbols()).unwrap_or_default())
            }
            Err(error) => Err(error),
        }
    }

    fn symbol_section(&self, kind: elf::SectionType) -> Result<Option<SymbolTable>, ImageError> {
        let Some(entries) = self.sections().iter().find(|section| section.kind == kind) else {
            return Ok(None);
        };
        let strings =
            self.sections().get(entries.link as usize).ok_or(ImageError::Damaged("symbol table"))?;
        let versions = self.section(".gnu.version").filter(|_| kind == elf::SHT_DYNSYM);
        let versions = versions.and_then(|versions| self.section_data(versions).ok()).unwrap_or_default();
        Ok(Some(SymbolTable {
            entries: self.section_data(entries)?,
            strings: self.section_data(strings)?,
            versions,
        }))
    }
}
