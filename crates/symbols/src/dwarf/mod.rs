//! Inlined frames, files and lines from DWARF.
//!
//! The sections are read at once, but a unit is parsed only when an address falls in it: a run touches a
//! few dozen of the C library's thousands.

mod bare_calls;
mod declaration;
mod file;
mod inlining;
mod lines;
mod outline;
mod paths;
mod producer;
mod scopes;
mod split;
mod unit;

use std::cell::OnceCell;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use gimli::{EndianArcSlice, LittleEndian, RangeIter};
use rustc_hash::FxHashSet;
use vesper_image::{Image, ImageError};

pub(crate) use self::declaration::Declaration;
use self::file::DwarfFile;
pub(crate) use self::inlining::Inlining;
use self::split::SplitUnits;
use crate::description::{Position, SourceFrame};
use crate::problem::Problem;
use crate::range_map::RangeMap;
use crate::search::Search;

type Reader = EndianArcSlice<LittleEndian>;

pub(crate) struct DebugInfo {
    file: DwarfFile,
    split: SplitUnits,
    /// Units by address, from `.debug_aranges`. The values are indexes in `file`.
    listed: RangeMap<usize>,
    /// The units which that table leaves out, as Clang does with all of them.
    unlisted: OnceCell<RangeMap<usize>>,
    code: Code,
}

/// What DWARF says of an address.
#[derive(Default)]
pub(crate) struct Found {
    pub function: Option<FoundFunction>,
    /// Where that function is: at the outermost inlined call, if there is one.
    pub reached: Position,
    pub inlined: Vec<SourceFrame>,
}

pub(crate) struct FoundFunction {
    pub entry: u64,
    /// Its code is in several pieces.
    pub is_split: bool,
    pub declaration: Arc<Declaration>,
}

/// Tells real ranges from those of discarded functions, which linkers move to address 0 or near it.
#[derive(Clone, Copy)]
struct Code {
    lowest: u64,
}

impl DebugInfo {
    /// `None` when the image has no DWARF. `path` is where the image is, for links relative to it.
    pub fn load(
        image: &Image,
        path: &Path,
        search: &Search,
        problems: &mut Vec<Problem>,
    ) -> Result<Option<DebugInfo>, ImageError> {
        if image.section(".debug_info").is_none() {
            return Ok(None);
        }
        let mut alt = None;
        if let Some(link) = image.alt_link() {
            alt = search.alt_file(&link, path).and_then(|alt| file::read_sections(&alt, false).ok());
            problems.extend(alt.is_none().then_some(Problem::MissingAltFile(link.path)));
        }
        let mut sections = file::read_sections(image, false)?;
        sections.sup = alt.map(Arc::new);
        let file = DwarfFile::new(Arc::new(sections));
        problems.extend(file.is_damaged.then_some(Problem::DamagedDebugInfo));
        if file.unit_count() == 0 {
            return Ok(None);
        }

        let sections = image.sections().iter().filter(|section| section.is_code());
        let code =
            Code { lowest: sections.map(|section| section.addresses().start.0).min().unwrap_or(0).max(2) };
        let split = SplitUnits::find(&file, path, search, problems);
        Ok(Some(DebugInfo {
            listed: listed_units(&file, code),
            unlisted: OnceCell::new(),
            file,
            split,
            code,
        }))
    }

    pub fn find(&self, address: u64) -> Option<Found> {
        self.units_at(address).find_map(|unit| self.find_in(unit, address))
    }

    /// What the compiler's options for the code at the address say, if they were recorded.
    pub fn was_optimised(&self, address: u64) -> Option<bool> {
        let index = self.units_at(address).next()?;
        let skeleton = self.file.unit(index)?;
        producer::was_optimised(self.split.unit(index, skeleton).unwrap_or(skeleton))
    }

    fn units_at(&self, address: u64) -> impl Iterator<Item = usize> {
        let unlisted = std::iter::once_with(|| self.unlisted.get_or_init(|| self.unlisted_units()));
        let tables = std::iter::once(&self.listed).chain(unlisted);
        tables.flat_map(move |units| units.holding(address)).map(|&(_, unit)| unit)
    }

    /// Takes a pass over every unit.
    pub fn inlining(&self) -> Inlining {
        let mut inlining = Inlining::default();
        for index in 0..self.file.unit_count() {
            let Some(skeleton) = self.file.unit(index) else { continue };
            inlining.add_unit(self.split.unit(index, skeleton).unwrap_or(skeleton), self.code).ok();
        }
        inlining
    }

    fn find_in(&self, index: usize, address: u64) -> Option<Found> {
        let skeleton = self.file.unit(index)?;
        let unit = self.split.unit(index, skeleton).unwrap_or(skeleton);
        let mut reached = skeleton.position(address, self.code);
        let Some(function) = unit.outline(self.code).function_at(address) else {
            return reached.map(|reached| Found { reached, ..Found::default() });
        };

        let mut inlined = Vec::new();
        for call in function.calls_at(address, unit, self.code).into_iter().rev() {
            let declaration = unit.declaration(call.offset);
            let call_site = Position { file: call.file.and_then(|file| unit.path(file)), line: call.line };
            let reached = reached.replace(call_site).unwrap_or_default();
            // With line tables only, the file that the inlined code is in stands in for the declaration.
            let mut declared = declaration.position.clone();
            declared.file = declared.file.or_else(|| reached.file.clone());
            inlined.extend(declaration.name.clone().map(|name| SourceFrame { name, declared, reached }));
        }
        inlined.reverse();
        let declaration = unit.declaration(function.offset);
        let function = FoundFunction { entry: function.entry, is_split: function.is_split, declaration };
        Some(Found { function: Some(function), reached: reached.unwrap_or_default(), inlined })
    }

    fn unlisted_units(&self) -> RangeMap<usize> {
        let listed: FxHashSet<usize> = self.listed.entries().iter().map(|&(_, unit)| unit).collect();
        let mut entries = Vec::new();
        for index in (0..self.file.unit_count()).filter(|index| !listed.contains(index)) {
            let Some(unit) = self.file.parse(index) else { continue };
            entries.extend(self.code.ranges(self.file.dwarf.unit_ranges(&unit)).map(|range| (range, index)));
        }
        RangeMap::new(entries)
    }
}

impl Code {
    fn holds(self, range: &Range<u64>) -> bool {
        range.start >= self.lowest && !range.is_empty()
    }

    fn ranges(self, list: gimli::Result<RangeIter<Reader>>) -> impl Iterator<Item = Range<u64>> {
        let ranges = list.unwrap_or_default().map_while(Result::ok).map(|range| range.begin..range.end);
        ranges.filter(move |range| self.holds(range))
    }
}

fn listed_units(file: &DwarfFile, code: Code) -> RangeMap<usize> {
    let mut entries = Vec::new();
    for header in file.dwarf.debug_aranges.headers().map_while(Result::ok) {
        let Some(index) = file.index_of(header.debug_info_offset().0) else { continue };
        let ranges =
            header.entries().map_while(Result::ok).map(|entry| entry.range().begin..entry.range().end);
        entries.extend(ranges.filter(|range| code.holds(range)).map(|range| (range, index)));
    }
    RangeMap::new(entries)
}
