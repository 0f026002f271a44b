use std::sync::Arc;

use vesper_image::{GoTable, ImageAddress};

use crate::description::{Description, Position, SourceFrame};

/// Go's own table is used even where there is DWARF: it says the same, and needs no decompression.
pub(crate) fn describe(table: &GoTable, address: ImageAddress) -> Option<Description> {
    let entry = table.frame(address)?.entry;
    let frames = table.positions(address).into_iter().map(|position| {
        let file = position.file.map(Arc::from);
        SourceFrame {
            name: position.name.into(),
            declared: Position { file: file.clone(), line: position.start_line },
            reached: Position { file, line: position.line },
        }
    });
    let mut frames: Vec<_> = frames.collect();
    // Before Go 1.20 the nearest thing to a declaration is the line of the first instruction.
    let (declared, first) = (&mut frames.first_mut()?.declared, *table.positions(entry).first()?);
    *declared = Position { file: first.file.map(Arc::from), line: declared.line.or(first.line) };
    Some(Description {
        start: Some(entry.0),
        frames,
        instruction: None,
        inlined_at: 0,
        is_unoptimised: false,
    })
}
