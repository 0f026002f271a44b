use std::ops::Range;

use gimli::{AttributeValue, DebuggingInformationEntry, UnitOffset};
use rustc_hash::{FxHashMap, FxHashSet};
use vesper_spec::Outline;

use super::bare_calls::BareCalls;
use super::declaration::{Identity, Place};
use super::unit::UnitView;
use super::{Code, DebugInfo, Declaration};

/// The number of places where each function of a module is inlined.
#[derive(Default)]
pub(crate) struct Inlining {
    counts: FxHashMap<u64, u32>,
    bare_calls: BareCalls,
    /// Each unit that uses a template describes it, although the linker keeps one copy.
    seen_functions: FxHashSet<u64>,
}

impl Inlining {
    /// With line tables only, a function that has nothing inlined in it has no declaration, just its `name`.
    pub fn count(
        &self,
        name: &str,
        declaration: Option<&Declaration>,
        code: Range<u64>,
        debug_info: &DebugInfo,
    ) -> u32 {
        let count = match declaration.map(|declaration| &declaration.identity) {
            Some(Identity::Exact(hash)) => self.counts.get(hash).copied(),
            Some(Identity::BareName(name)) => self.bare_calls.count(name, code, debug_info),
            None => self.bare_calls.count(Outline::of(name).last_segment(), code, debug_info),
        };
        count.unwrap_or(0)
    }

    /// Of a damaged unit, it counts the places before the damage.
    pub(super) fn add_unit(&mut self, unit: UnitView, code: Code) -> gimli::Result<()> {
        let (mut entries, mut entry) = (unit.raw().entries_raw(None)?, DebuggingInformationEntry::null());
        let mut origins: FxHashMap<(bool, usize), (Identity, Place)> = FxHashMap::default();
        // The functions around the current entry: their depths, and whether their code is in the module.
        let mut open: Vec<(isize, bool)> = Vec::new();
        while !entries.is_empty() {
            let (depth, offset) = (entries.next_depth(), entries.next_offset());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            while open.pop_if(|(outer, _)| *outer >= depth).is_some() {}
            match abbreviation.tag() {
                gimli::DW_TAG_subprogram if abbreviation.has_children() => {
                    entries.read_attributes(abbreviation.attributes(), &mut entry.attrs)?;
                    let first = code.ranges(unit.raw().die_ranges(&entry)).next();
                    open.push((depth, first.is_some_and(|range| self.seen_functions.insert(range.start))));
                }
                gimli::DW_TAG_inlined_subroutine if matches!(open.last(), Some((_, true))) => {
                    entries.read_attributes(abbreviation.attributes(), &mut entry.attrs)?;
                    let origin = match entry.attr_value(gimli::DW_AT_abstract_origin) {
                        Some(AttributeValue::UnitRef(UnitOffset(origin))) => (true, origin),
                        Some(AttributeValue::DebugInfoRef(origin)) => (false, origin.0),
                        _ => (true, offset.0),
                    };
                    let (identity, declared) =
                        origins.entry(origin).or_insert_with(|| Identity::read(unit, offset));
                    let called = Place::read(&entry, gimli::DW_AT_call_line, gimli::DW_AT_call_column);
                    match identity {
                        // GCC splits a function in two, and may inline the rest back, as a call at its own name.
                        Identity::Exact(_) if called == *declared && called.column.is_some() => {}
                        Identity::Exact(hash) => *self.counts.entry(*hash).or_default() += 1,
                        Identity::BareName(name) => {
                            if let Some(code) = code.ranges(unit.raw().die_ranges(&entry)).next() {
                                self.bare_calls.add(name.clone(), code);
                            }
                        }
                    }
                }
                _ => entries.skip_attributes(abbreviation.attributes())?,
            }
        }
        Ok(())
    }
}
