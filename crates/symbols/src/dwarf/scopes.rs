use gimli::UnitOffset;

use super::unit::UnitView;

/// The namespaces, types and functions of a unit that have something declared in them. An entry has no
/// link to its parent, so these take a pass over the whole unit.
pub(super) struct Scopes(Vec<Scope>);

struct Scope {
    start: UnitOffset,
    end: UnitOffset,
    parent: Option<usize>,
}

impl Scopes {
    pub fn read(unit: UnitView) -> Scopes {
        let mut scopes: Vec<Scope> = Vec::new();
        let mut scan = || -> gimli::Result<()> {
            let mut entries = unit.raw().entries_raw(None)?;
            let mut open: Vec<(isize, usize)> = Vec::new();
            while !entries.is_empty() {
                let (depth, start) = (entries.next_depth(), entries.next_offset());
                while let Some((_, closed)) = open.pop_if(|(outer, _)| *outer >= depth) {
                    scopes[closed].end = start;
                }
                let Some(abbreviation) = entries.read_abbreviation()? else { continue };
                entries.skip_attributes(abbreviation.attributes())?;
                if abbreviation.has_children() && is_scope(abbreviation.tag()) {
                    let parent = open.last().map(|&(_, index)| index);
                    open.push((depth, scopes.len()));
                    scopes.push(Scope { start, end: UnitOffset(usize::MAX), parent });
                }
            }
            Ok(())
        };
        scan().ok();
        Scopes(scopes)
    }

    /// The innermost scope around an entry.
    pub fn around(&self, offset: UnitOffset) -> Option<UnitOffset> {
        let mut scope = self.0[..self.0.partition_point(|scope| scope.start < offset)].last()?;
        while scope.end <= offset {
            scope = &self.0[scope.parent?];
        }
        Some(scope.start)
    }
}

fn is_scope(tag: gimli::DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_namespace
            | gimli::DW_TAG_class_type
            | gimli::DW_TAG_structure_type
            | gimli::DW_TAG_union_type
            | gimli::DW_TAG_enumeration_type
            | gimli::DW_TAG_subprogram
    )
}
