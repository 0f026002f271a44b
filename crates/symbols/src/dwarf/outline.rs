use std::cell::OnceCell;
use std::ops::Range;

use gimli::{AttributeValue, DebuggingInformationEntry, UnitOffset};

use super::unit::UnitView;
use super::{Code, Reader};
use crate::range_map::RangeMap;

pub(super) type Entry = DebuggingInformationEntry<Reader>;

/// The functions of a unit, by address.
pub(super) struct Outline {
    functions: Vec<Function>,
    by_address: RangeMap<usize>,
}

pub(super) struct Function {
    pub offset: UnitOffset,
    pub entry: u64,
    pub is_split: bool,
    calls: OnceCell<RangeMap<InlinedCall>>,
}

#[derive(Clone, Copy)]
pub(super) struct InlinedCall {
    pub offset: UnitOffset,
    pub file: Option<u64>,
    pub line: Option<u32>,
    /// The inlined call that this one is in.
    parent: Option<UnitOffset>,
}

impl Outline {
    /// Of a damaged unit, it has the functions before the damage.
    pub fn read(unit: UnitView, code: Code) -> Outline {
        let (mut functions, mut by_address) = (Vec::new(), Vec::new());
        let mut scan = || -> gimli::Result<()> {
            let (mut entries, mut entry) = (unit.raw().entries_raw(None)?, Entry::null());
            while !entries.is_empty() {
                let offset = entries.next_offset();
                let Some(abbreviation) = entries.read_abbreviation()? else { continue };
                let attributes = abbreviation.attributes();
                let has_code = || {
                    attributes.iter().any(|a| matches!(a.name(), gimli::DW_AT_low_pc | gimli::DW_AT_ranges))
                };
                if abbreviation.tag() != gimli::DW_TAG_subprogram || !has_code() {
                    entries.skip_attributes(attributes)?;
                    continue;
                }
                entries.read_attributes(attributes, &mut entry.attrs)?;
                let first = by_address.len();
                by_address
                    .extend(code.ranges(unit.raw().die_ranges(&entry)).map(|range| (range, functions.len())));
                // Compilers list the part with the entry first, although the cold part has the lower address.
                if let Some((Range { start, .. }, _)) = by_address.get(first) {
                    let is_split = by_address.len() > first + 1;
                    functions.push(Function { offset, entry: *start, is_split, calls: OnceCell::new() });
                }
            }
            Ok(())
        };
        scan().ok();
        Outline { functions, by_address: RangeMap::new(by_address) }
    }

    pub fn function_at(&self, address: u64) -> Option<&Function> {
        self.by_address.holding(address).next().map(|&(_, index)| &self.functions[index])
    }
}

impl Function {
    /// The calls that are inlined at the address, outermost first.
    pub fn calls_at(&self, address: u64, unit: UnitView, code: Code) -> Vec<InlinedCall> {
        let calls = self.calls.get_or_init(|| {
            let mut calls = Vec::new();
            self.read_calls(unit, code, &mut calls).ok();
            RangeMap::new(calls)
        });
        let mut chain: Vec<_> = calls.holding(address).map(|&(_, call)| call).collect();
        chain.sort_by_key(|call| call.offset);
        // Siblings can claim the same address; one line of descent is kept.
        let mut parent = None;
        chain.retain(|call| {
            let continues = call.parent == parent;
            parent = if continues { Some(call.offset) } else { parent };
            continues
        });
        chain
    }

    fn read_calls(
        &self,
        unit: UnitView,
        code: Code,
        calls: &mut Vec<(Range<u64>, InlinedCall)>,
    ) -> gimli::Result<()> {
        let (mut entries, mut entry) = (unit.raw().entries_raw(Some(self.offset))?, Entry::null());
        entries.read_entry(&mut entry)?;
        // The inlined calls around the current entry, with their depths. A nested function is listed too,
        // and so its calls continue no chain of this one.
        let mut open: Vec<(isize, UnitOffset)> = Vec::new();
        while entries.next_depth() > 0 {
            let (depth, offset) = (entries.next_depth(), entries.next_offset());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            open.truncate(open.partition_point(|&(outer, _)| outer < depth));
            let parent = open.last().map(|&(_, offset)| offset);
            if matches!(abbreviation.tag(), gimli::DW_TAG_inlined_subroutine | gimli::DW_TAG_subprogram) {
                open.push((depth, offset));
            }
            if abbreviation.tag() != gimli::DW_TAG_inlined_subroutine {
                entries.skip_attributes(abbreviation.attributes())?;
                continue;
            }
            entries.read_attributes(abbreviation.attributes(), &mut entry.attrs)?;
            let (file, line) =
                (file_index(&entry, gimli::DW_AT_call_file), line_number(&entry, gimli::DW_AT_call_line));
            let call = InlinedCall { offset, file, line, parent };
            calls.extend(code.ranges(unit.raw().die_ranges(&entry)).map(|range| (range, call)));
        }
        Ok(())
    }
}

pub(super) fn file_index(entry: &Entry, attribute: gimli::DwAt) -> Option<u64> {
    match entry.attr_value(attribute)? {
        AttributeValue::FileIndex(index) => Some(index),
        _ => None,
    }
}

pub(super) fn line_number(entry: &Entry, attribute: gimli::DwAt) -> Option<u32> {
    entry.attr(attribute)?.udata_value()?.try_into().ok().filter(|&line| line != 0)
}
