use std::mem;

use super::{Code, Reader};
use crate::range_map::RangeMap;

/// A unit's line program, run once.
pub(super) struct LineTable {
    sequences: RangeMap<Vec<Row>>,
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    address: u64,
    pub file: u32,
    /// Zero for code that belongs to no one line.
    pub line: u32,
}

impl LineTable {
    pub fn read(unit: &gimli::Unit<Reader>, code: Code) -> LineTable {
        let (mut sequences, mut rows) = (Vec::new(), Vec::<Row>::new());
        let mut program = unit.line_program.clone().map(|program| program.rows());
        while let Some(Ok(Some((_, row)))) = program.as_mut().map(|program| program.next_row()) {
            let address = row.address();
            if row.end_sequence() {
                let range = rows.first().map_or(address, |first| first.address)..address;
                let rows = mem::take(&mut rows);
                sequences.extend(code.holds(&range).then_some((range, rows)));
                continue;
            }
            // Of several rows at one address, only the last covers an instruction.
            rows.pop_if(|last| last.address == address);
            let line = row.line().and_then(|line| line.get().try_into().ok()).unwrap_or(0);
            rows.push(Row { address, file: row.file_index() as u32, line });
        }
        LineTable { sequences: RangeMap::new(sequences) }
    }

    pub fn row(&self, address: u64) -> Option<Row> {
        let (_, rows) = self.sequences.holding(address).next()?;
        rows[..rows.partition_point(|row| row.address <= address)].last().copied()
    }
}
