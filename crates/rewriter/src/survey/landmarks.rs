//! What symbols, data and code outside the FDEs say about addresses in the code.

use std::ops::Range;

use object::{LittleEndian as LE, elf};

use super::{Part, Parts, cases};
use crate::elf::{Dynamic, Elf};
use crate::frames::Rows;
use crate::x86_64::{BodyDecoder, Step};

/// What the C runtime adds to every module, without unwind tables.
const START_FILE_STUBS: [&[u8]; 8] = [
    b"_start",
    b"_init",
    b"_fini",
    b"call_gmon_start",
    b"frame_dummy",
    b"register_tm_clones",
    b"deregister_tm_clones",
    b"__do_global_dtors_aux",
];

/// Each list is sorted.
#[derive(Default)]
pub(super) struct Landmarks {
    /// One for each address that has a function symbol.
    pub symbols: Vec<Named>,
    pub called: Vec<u64>,
    /// Held in data, or loaded into a register.
    pub taken: Vec<u64>,
    /// Code that is read as data.
    pub read: Vec<u64>,
    /// The targets of jumps from code that has no FDE, and of the symbols that other modules can use.
    pub entered: Vec<u64>,
    /// The targets of each part's jump tables.
    pub cases: Vec<Vec<u64>>,
}

#[derive(Clone, Copy)]
pub(super) struct Named {
    pub address: u64,
    pub size: u64,
    pub is_cold: bool,
}

impl Landmarks {
    pub fn gather(
        dynamic: &Dynamic,
        parts: &Parts,
        plts: &[Range<u64>],
        mut decoder: BodyDecoder,
    ) -> Landmarks {
        let file = decoder.file;
        let mut marks = Landmarks::default();
        marks.called.extend(parts.iter().flat_map(|part| &part.body.steps).filter_map(Step::call_target));
        for gap in gaps(file, parts, plts) {
            let code = file.read(gap.start, gap.end - gap.start).unwrap_or_default();
            let steps = decoder.decode(code, gap.start, &Rows::unknown()).steps;
            marks.called.extend(steps.iter().filter_map(Step::call_target));
            marks.entered.extend(steps.iter().filter_map(Step::jump_target).filter(|of| !gap.contains(of)));
        }
        let exported = dynamic.symbols.defined().filter(|symbol| symbol.st_type() != elf::STT_TLS);
        let exported = exported.filter(|symbol| symbol.st_type() != elf::STT_OBJECT);
        marks.entered.extend(exported.map(|symbol| symbol.st_value.get(LE)));
        (marks.taken, marks.read) = (decoder.references.taken, decoder.references.read);
        marks.taken.extend(&decoder.slots.code_pointers);
        if !file.is_position_independent() {
            marks.taken.extend(unmarked_pointers(file, parts));
        }
        for list in [&mut marks.called, &mut marks.taken, &mut marks.read, &mut marks.entered] {
            list.sort_unstable();
            list.dedup();
        }
        marks.symbols = function_symbols(file, dynamic, plts);
        marks.cases = cases::of_each(file, parts);
        marks
    }

    pub fn symbol_at(&self, address: u64) -> Option<Named> {
        self.symbols
            .binary_search_by_key(&address, |named| named.address)
            .ok()
            .map(|index| self.symbols[index])
    }
}

/// The members of a sorted list that lie in the range.
pub(super) fn within(list: &[u64], range: Range<u64>) -> &[u64] {
    let list = &list[list.partition_point(|&address| address < range.start)..];
    &list[..list.partition_point(|&address| address < range.end)]
}

/// The code that no FDE covers.
fn gaps(file: &Elf, parts: &Parts, plts: &[Range<u64>]) -> Vec<Range<u64>> {
    let mut gaps = Vec::new();
    for (range, _) in file.code_ranges().into_iter().filter(|(range, _)| !plts.contains(range)) {
        let mut next = parts.holding(range.start).map_or(range.start, Part::end);
        for part in parts[parts.first_after(range.start)..].iter().take_while(|part| part.start < range.end) {
            gaps.push(next..part.start);
            next = part.end();
        }
        gaps.push(next..range.end);
    }
    gaps.retain(|gap| !gap.is_empty());
    gaps
}

fn function_symbols(file: &Elf, dynamic: &Dynamic, plts: &[Range<u64>]) -> Vec<Named> {
    let mut found = Vec::new();
    for table in file.symbol_table().map(|(table, _)| table).into_iter().chain([dynamic.symbols]) {
        // Clang gives its parts no type.
        let untyped = table.defined().filter(|symbol| symbol.st_type() == elf::STT_NOTYPE);
        for symbol in table.functions().chain(untyped.filter(|symbol| names_cold_part(table.name(symbol)))) {
            let (address, name) = (symbol.st_value.get(LE), table.name(symbol));
            if file.is_code(address)
                && !plts.iter().any(|plt| plt.contains(&address))
                && !START_FILE_STUBS.contains(&name)
            {
                found.push(Named { address, size: symbol.st_size.get(LE), is_cold: names_cold_part(name) });
            }
        }
    }
    found.sort_by_key(|named| (named.address, named.is_cold, !named.size));
    found.dedup_by_key(|named| named.address);
    found
}

/// gcc writes `f.cold`, clang also `f.eh` and `f.__part.1`, and BOLT `f.cold.0` and `f.warm`.
fn names_cold_part(name: &[u8]) -> bool {
    let mut suffixes = name.split(|&byte| byte == b'.').skip(1);
    suffixes.any(|suffix| matches!(suffix, b"cold" | b"eh" | b"__part" | b"warm"))
}

/// A file that is not position-independent has no relocations to show its pointers, so any word may be one.
fn unmarked_pointers(file: &Elf, parts: &Parts) -> Vec<u64> {
    let mut pointers = Vec::new();
    for load in &file.loads {
        let skipped = load.addresses.start.next_multiple_of(8) - load.addresses.start;
        let words = load.bytes.get(skipped as usize..).unwrap_or_default().as_chunks().0;
        let word_at = |index: usize| words.get(index).map_or(0, |word| u64::from_le_bytes(*word));
        for (index, place) in (load.addresses.start + skipped..).step_by(8).take(words.len()).enumerate() {
            let word = word_at(index);
            let Some(part) = file.is_code(word).then(|| parts.holding(word)).flatten() else { continue };
            // A string of three letters looks like a label too.
            let is_in_table =
                [index.wrapping_sub(1), index + 1].into_iter().any(|of| file.is_code(word_at(of)));
            if (word == part.start || is_in_table || part.has_indirect_jump()) && parts.find(place).is_none()
            {
                pointers.push(word);
            }
        }
    }
    pointers
}
