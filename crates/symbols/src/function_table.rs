use std::cell::OnceCell;
use std::ops::Range;

use rustc_hash::FxHashMap;
use vesper_image::{Binding, Image, Symbol, SymbolKind, SymbolTable};

use crate::aliases::Obscurity;
use crate::demangle::{cold_part_owner, source_name, without_version};
use crate::range_map::RangeMap;

/// The functions in a module's symbol tables, by address.
pub(crate) struct FunctionTable {
    tables: Vec<SymbolTable>,
    /// A label, which is a symbol with no size, has an empty range.
    entries: RangeMap<Entry>,
    /// From the start of each cold part to that of its function.
    cold_owners: OnceCell<FxHashMap<u64, u64>>,
}

#[derive(Clone, Copy)]
struct Entry {
    table: u8,
    /// Counts the table's file symbols, to tell apart static functions of one name.
    source_file: u32,
    /// Of the symbol in its table.
    index: u32,
    symbol: Symbol,
}

impl FunctionTable {
    /// `layout` is any image of the module: it says where the code is.
    pub fn new(tables: Vec<SymbolTable>, layout: &Image) -> FunctionTable {
        let mut entries = Vec::new();
        for (number, table) in tables.iter().enumerate() {
            let mut source_file = 0;
            for (symbol, index) in table.symbols().zip(0..) {
                source_file += u32::from(symbol.kind == SymbolKind::File);
                if let Some(start) = symbol.address
                    && !matches!(symbol.kind, SymbolKind::File | SymbolKind::Other)
                    && start.0 != 0
                    && symbol.name != 0
                    && layout.is_code(start)
                {
                    let entry = Entry { table: number as u8, source_file, index, symbol };
                    entries.push((start.0..start.0.saturating_add(symbol.size), entry));
                }
            }
        }
        FunctionTable { tables, entries: RangeMap::new(entries), cold_owners: OnceCell::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.entries().is_empty()
    }

    /// The addresses of each symbol.
    pub fn ranges(&self) -> impl Iterator<Item = &Range<u64>> {
        self.entries.entries().iter().map(|(range, _)| range)
    }

    /// The start of the symbol whose size covers the address.
    pub fn start_of(&self, address: u64) -> Option<u64> {
        self.entries.holding(address).next().map(|(range, _)| range.start)
    }

    /// The variable that holds the address, and the offset in it. It takes a pass over all symbols.
    pub fn variable(&self, address: u64) -> Option<(String, u64)> {
        self.tables.iter().find_map(|table| {
            table.symbols().filter(|symbol| symbol.kind == SymbolKind::Other).find_map(|symbol| {
                let offset = address.checked_sub(symbol.address?.0).filter(|&offset| offset < symbol.size)?;
                Some((source_name(table.name(&symbol)), offset))
            })
        })
    }

    /// The addresses of the last symbol that starts at or before this one.
    pub fn previous(&self, address: u64) -> Option<Range<u64>> {
        let start = self.entries.up_to(address).last()?.0.start;
        self.aliases(start).map(|(range, _)| range).max_by_key(|range| range.end).cloned()
    }

    /// The start of the function that has a cold part here; otherwise `start` itself.
    pub fn owner(&self, start: u64) -> u64 {
        if self.aliases(start).all(|(_, entry)| cold_part_owner(self.symbol_name(entry)).is_none()) {
            return start;
        }
        self.cold_owners.get_or_init(|| self.find_cold_owners()).get(&start).copied().unwrap_or(start)
    }

    /// The name of the function that starts here. Where identical functions were merged into one, `stated`
    /// picks the symbol that the debug information, and so the lines, are about.
    pub fn name(&self, start: u64, stated: Option<&str>) -> Option<String> {
        let aliases = || {
            self.aliases(start).map(|(range, entry)| {
                let name = self.symbol_name(entry);
                let retired = self.tables[usize::from(entry.table)].is_retired(entry.index as usize);
                (range.is_empty(), Obscurity::of(name, entry.symbol.binding, retired), name)
            })
        };
        let (_, least, best) = aliases().min()?;
        let stated = aliases().find(|&(_, obscurity, name)| {
            Some(name) == stated.map(str::as_bytes)
                && (obscurity.is_on_a_par_with(least) || matches!(best, [b'_', b'Z' | b'R', ..]))
        });
        Some(source_name(stated.map_or(best, |(.., name)| name))).filter(|name| !name.is_empty())
    }

    /// Every name of the function that starts here, each once.
    pub fn names(&self, start: u64) -> Vec<String> {
        let mut symbols: Vec<_> = self.aliases(start).map(|(_, entry)| self.symbol_name(entry)).collect();
        symbols.sort_unstable();
        symbols.dedup();
        let mut names: Vec<_> =
            symbols.into_iter().map(source_name).filter(|name| !name.is_empty()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    fn aliases(&self, start: u64) -> impl Iterator<Item = &(Range<u64>, Entry)> {
        self.entries.up_to(start).iter().rev().take_while(move |(range, _)| range.start == start)
    }

    fn symbol_name(&self, entry: &Entry) -> &[u8] {
        without_version(self.tables[usize::from(entry.table)].name(&entry.symbol))
    }

    fn find_cold_owners(&self) -> FxHashMap<u64, u64> {
        let mut namesakes: FxHashMap<&[u8], Vec<(u64, &Entry)>> = FxHashMap::default();
        let named = || {
            self.entries.entries().iter().map(|(range, entry)| (self.symbol_name(entry), range.start, entry))
        };
        let parts: Vec<_> =
            named().filter_map(|(name, start, entry)| Some((cold_part_owner(name)?, start, entry))).collect();
        namesakes.extend(parts.iter().map(|&(owner, ..)| (owner, Vec::new())));
        for (name, start, entry) in named() {
            if let Some(candidates) = namesakes.get_mut(name) {
                candidates.push((start, entry));
            }
        }
        let owners = parts.iter().filter_map(|&(owner, start, part)| {
            let remoteness = |entry: &Entry| match entry.symbol.binding {
                Binding::Local if (entry.table, entry.source_file) == (part.table, part.source_file) => 0,
                Binding::Global | Binding::Weak => 1,
                // Linkers turn hidden functions into local symbols, listed apart from their file.
                Binding::Local => 2,
            };
            Some((start, namesakes[owner].iter().min_by_key(|(_, entry)| remoteness(entry))?.0))
        });
        owners.collect()
    }
}
