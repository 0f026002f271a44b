use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use gimli::{DwAt, DwTag, UnitOffset};

use super::outline::{Entry, file_index, line_number};
use super::unit::UnitView;
use crate::demangle::demangle;
use crate::description::Position;

/// These bound the walks through damaged entries, which can refer to each other in a circle.
const MOST_REFERENCES: usize = 8;
const DEEPEST_SCOPE: usize = 32;

/// A function as the source has it.
pub(crate) struct Declaration {
    /// Demangled or qualified.
    pub name: Option<Arc<str>>,
    /// Its name for the linker.
    pub symbol: Option<String>,
    pub position: Position,
    pub(super) identity: Identity,
}

/// The same for one function of the source, in whichever unit it is described.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    /// A hash of its symbol, or of its name and place.
    Exact(u64),
    /// All that a unit with line tables only has.
    BareName(Arc<str>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub line: Option<u32>,
    pub column: Option<u32>,
}

/// The attributes of an entry, with those that it inherits from its abstract origin and its specification.
struct Attributes<'a> {
    tag: DwTag,
    name: Option<String>,
    linkage_name: Option<String>,
    position: Position,
    column: Option<u32>,
    /// The last entry on the way: the one that stands in the scope where the source declares it.
    home: (UnitView<'a>, UnitOffset),
}

impl Declaration {
    pub(super) fn read(unit: UnitView, offset: UnitOffset) -> Declaration {
        let attributes = Attributes::read(unit, offset);
        Declaration {
            name: attributes.qualified_name(DEEPEST_SCOPE).map(Arc::from),
            identity: attributes.identity(),
            symbol: attributes.linkage_name.or(attributes.name),
            position: attributes.position,
        }
    }
}

impl Identity {
    /// With the place of the declaration. Cheaper than a whole [`Declaration`].
    pub fn read(unit: UnitView, offset: UnitOffset) -> (Identity, Place) {
        let attributes = Attributes::read(unit, offset);
        (attributes.identity(), Place { line: attributes.position.line, column: attributes.column })
    }
}

impl Place {
    pub fn read(entry: &Entry, line: DwAt, column: DwAt) -> Place {
        Place { line: line_number(entry, line), column: line_number(entry, column) }
    }
}

impl<'a> Attributes<'a> {
    fn read(unit: UnitView<'a>, offset: UnitOffset) -> Attributes<'a> {
        let mut all = Attributes {
            tag: gimli::DW_TAG_null,
            name: None,
            linkage_name: None,
            position: Position::default(),
            column: None,
            home: (unit, offset),
        };
        for _ in 0..MOST_REFERENCES {
            let (unit, offset) = all.home;
            let Ok(entry) = unit.raw().entry(offset) else { break };
            let string = |attribute| unit.string(entry.attr_value(attribute)?);
            all.tag = entry.tag();
            all.name = all.name.or_else(|| string(gimli::DW_AT_name));
            all.linkage_name = (all.linkage_name)
                .or_else(|| string(gimli::DW_AT_linkage_name))
                .or_else(|| string(gimli::DW_AT_MIPS_linkage_name));
            all.position.file =
                all.position.file.or_else(|| unit.path(file_index(&entry, gimli::DW_AT_decl_file)?));
            all.position.line = all.position.line.or_else(|| line_number(&entry, gimli::DW_AT_decl_line));
            all.column = all.column.or_else(|| line_number(&entry, gimli::DW_AT_decl_column));
            let reference = entry
                .attr_value(gimli::DW_AT_abstract_origin)
                .or(entry.attr_value(gimli::DW_AT_specification));
            let Some(next) = reference.and_then(|reference| unit.follow(reference)) else { break };
            all.home = next;
        }
        all
    }

    fn identity(&self) -> Identity {
        let mut hasher = DefaultHasher::new();
        let Position { file, line } = &self.position;
        match &self.linkage_name {
            // Static functions of two files can have one symbol, with an `L` before the name.
            Some(symbol) if !symbol.starts_with("_ZL") && !symbol.contains("_GLOBAL__N_") => {
                symbol.hash(&mut hasher)
            }
            symbol if file.is_some() => (symbol, &self.name, file, line, self.column).hash(&mut hasher),
            _ => return Identity::BareName(self.name.as_deref().unwrap_or_default().into()),
        }
        Identity::Exact(hasher.finish())
    }

    /// GCC gives no linkage name to a function that is static, local or in an anonymous namespace.
    fn qualified_name(&self, depth_left: usize) -> Option<String> {
        if let Some(name) = self.linkage_name.as_deref().filter(|_| self.is_function()).and_then(demangle) {
            return Some(name);
        }
        let name = match self.tag {
            _ if self.name.is_some() => self.name.as_deref()?,
            gimli::DW_TAG_namespace => "(anonymous namespace)",
            _ if self.is_function() || self.tag == gimli::DW_TAG_null => return None,
            _ => "{unnamed type}",
        };
        let (unit, offset) = self.home;
        let scope = unit
            .scopes()
            .around(offset)
            .filter(|_| depth_left > 0)
            .map(|scope| Attributes::read(unit, scope));
        // A function directly in another is a nested one of GNU C, whose symbol is not qualified either.
        let scope = scope.filter(|scope| !(self.is_function() && scope.is_function()));
        let Some(scope) = scope.and_then(|scope| scope.qualified_name(depth_left - 1)) else {
            return Some(name.to_owned());
        };
        Some(match scope.strip_suffix("{unnamed type}") {
            Some(outer) if name.starts_with("operator()") => format!("{outer}{{lambda}}::{name}"),
            _ => format!("{scope}::{name}"),
        })
    }

    fn is_function(&self) -> bool {
        matches!(self.tag, gimli::DW_TAG_subprogram | gimli::DW_TAG_inlined_subroutine)
    }
}
