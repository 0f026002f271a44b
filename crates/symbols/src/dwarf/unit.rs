use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

use gimli::{AttributeValue, Reader as _, UnitOffset, UnitRef};
use rustc_hash::FxHashMap;

use super::file::DwarfFile;
use super::lines::LineTable;
use super::outline::Outline;
use super::scopes::Scopes;
use super::{Code, Declaration, Reader, paths};
use crate::description::Position;

/// A compilation unit, and what has been worked out from it so far.
pub(super) struct Unit {
    pub parsed: gimli::Unit<Reader>,
    lines: OnceCell<LineTable>,
    outline: OnceCell<Outline>,
    scopes: OnceCell<Scopes>,
    paths: RefCell<FxHashMap<u64, Option<Arc<str>>>>,
    declarations: RefCell<FxHashMap<UnitOffset, Arc<Declaration>>>,
}

/// A unit with the file that it is in, which has its strings.
#[derive(Clone, Copy)]
pub(super) struct UnitView<'a> {
    pub file: &'a DwarfFile,
    pub unit: &'a Unit,
}

impl Unit {
    pub fn new(parsed: gimli::Unit<Reader>) -> Unit {
        Unit {
            parsed,
            lines: OnceCell::new(),
            outline: OnceCell::new(),
            scopes: OnceCell::new(),
            paths: RefCell::default(),
            declarations: RefCell::default(),
        }
    }

    /// For a split unit, whose file numbers are those of its skeleton's line table.
    pub fn with_paths(parsed: gimli::Unit<Reader>, paths: FxHashMap<u64, Option<Arc<str>>>) -> Unit {
        Unit { paths: RefCell::new(paths), ..Unit::new(parsed) }
    }
}

impl<'a> UnitView<'a> {
    pub fn raw(self) -> UnitRef<'a, Reader> {
        self.unit.parsed.unit_ref(&self.file.dwarf)
    }

    pub fn outline(self, code: Code) -> &'a Outline {
        self.unit.outline.get_or_init(|| Outline::read(self, code))
    }

    pub fn scopes(self) -> &'a Scopes {
        self.unit.scopes.get_or_init(|| Scopes::read(self))
    }

    pub fn position(self, address: u64, code: Code) -> Option<Position> {
        let row = self.unit.lines.get_or_init(|| LineTable::read(&self.unit.parsed, code)).row(address)?;
        Some(Position { file: self.path(row.file.into()), line: Some(row.line).filter(|&line| line != 0) })
    }

    /// The path of a file in the unit's line table.
    pub fn path(self, index: u64) -> Option<Arc<str>> {
        let mut known = self.unit.paths.borrow_mut();
        known.entry(index).or_insert_with(|| paths::of_file(self, index).map(Arc::from)).clone()
    }

    pub fn all_paths(self) -> FxHashMap<u64, Option<Arc<str>>> {
        let count =
            self.unit.parsed.line_program.as_ref().map_or(0, |lines| lines.header().file_names().len());
        (0..=count as u64).map(|index| (index, self.path(index))).collect()
    }

    /// Of the function that the entry at this offset is an instance of.
    pub fn declaration(self, offset: UnitOffset) -> Arc<Declaration> {
        let mut known = self.unit.declarations.borrow_mut();
        known.entry(offset).or_insert_with(|| Arc::new(Declaration::read(self, offset))).clone()
    }

    pub fn string(self, value: AttributeValue<Reader>) -> Option<String> {
        Some(self.raw().attr_string(value).ok()?.to_string_lossy().ok()?.into_owned())
    }

    /// The entry that a reference leads to. With link-time optimisation or `dwz` it is in another unit.
    pub fn follow(self, reference: AttributeValue<Reader>) -> Option<(UnitView<'a>, UnitOffset)> {
        let (file, offset) = match reference {
            AttributeValue::UnitRef(offset) => return Some((self, offset)),
            AttributeValue::DebugInfoRef(offset) => (self.file, offset),
            AttributeValue::DebugInfoRefSup(offset) => (self.file.alt.as_deref()?, offset),
            _ => return None,
        };
        let view = file.unit(file.index_of(offset.0)?)?;
        Some((view, offset.to_unit_offset(&view.unit.parsed.header)?))
    }
}
