//! The streams and tables of ECMA-335 metadata, which assemblies and Portable PDBs share.

mod relations;
pub(crate) mod schema;

use std::ops::Range;

use crate::cursor::Cursor;
use schema::{Column, Kind, Table};

pub(crate) const SIGNATURE: &[u8] = b"BSJB";
const MAX_ROWS: u32 = 0x00ff_ffff;

pub(crate) fn token(table: Table, row: u32) -> u32 {
    u32::from(table) << 24 | row
}

pub(crate) fn table_of(token: u32) -> Table {
    (token >> 24) as Table
}

pub(crate) fn row_of(token: u32) -> u32 {
    token & MAX_ROWS
}

/// The token that an index into one of several tables stands for.
pub(crate) fn decode(tables: &[Table], coded: u32) -> Option<u32> {
    let bits = tag_bits(tables);
    let table = tables.get((coded & ((1 << bits) - 1)) as usize)?;
    (coded >> bits <= MAX_ROWS).then(|| token(*table, coded >> bits))
}

fn tag_bits(tables: &[Table]) -> u32 {
    tables.len().next_power_of_two().trailing_zeros()
}

/// Where things lie in a file.
#[derive(Default)]
pub(crate) struct Layout {
    strings: Range<usize>,
    blobs: Range<usize>,
    guids: Range<usize>,
    pub pdb: Range<usize>,
    tables: Vec<TableLayout>,
}

struct TableLayout {
    start: usize,
    rows: u32,
    row_size: usize,
    columns: Vec<Range<usize>>,
}

impl Layout {
    /// `place` is the part of the file that holds the metadata.
    pub fn read(file: &[u8], place: Range<usize>) -> Option<Layout> {
        let root = file.get(place.clone())?;
        let mut cursor = Cursor::at(root.strip_prefix(SIGNATURE)?, 8)?;
        let version_length = cursor.u32()? as usize;
        cursor.take(version_length + 2)?;

        let (mut layout, mut tables) = (Layout::default(), None);
        for _ in 0..cursor.u16()? {
            let (offset, size, name) = (cursor.u32()? as usize, cursor.u32()? as usize, cursor.text()?);
            cursor.take(3 - name.len() % 4)?;
            root.get(offset..offset + size)?;
            let range = place.start + offset..place.start + offset + size;
            match name {
                "#Strings" => layout.strings = range,
                "#Blob" => layout.blobs = range,
                "#GUID" => layout.guids = range,
                "#Pdb" => layout.pdb = range,
                "#~" | "#-" => tables = Some(range),
                _ => {}
            }
        }
        layout.tables = read_tables(file, tables?)?;
        Some(layout)
    }
}

fn read_tables(file: &[u8], stream: Range<usize>) -> Option<Vec<TableLayout>> {
    let mut cursor = Cursor::at(&file[stream.clone()], 6)?;
    let (heap_sizes, _reserved) = (cursor.u8()?, cursor.u8()?);
    let (present, _sorted) = (u64::from_le_bytes(cursor.array()?), cursor.take(8)?);
    let mut counts = [0u32; 64];
    for table in (0..64).filter(|table| present >> table & 1 == 1) {
        counts[table] = cursor.u32().filter(|&count| count <= MAX_ROWS)?;
    }
    let has_extra_data = heap_sizes & 0x40 != 0;
    cursor.take(if has_extra_data { 4 } else { 0 })?;

    let index_size = |is_wide| if is_wide { 4 } else { 2 };
    let size_of = |kind: &Kind| match *kind {
        Kind::Fixed(size) => usize::from(size),
        Kind::Text => index_size(heap_sizes & 1 != 0),
        Kind::Guid => index_size(heap_sizes & 2 != 0),
        Kind::Blob => index_size(heap_sizes & 4 != 0),
        Kind::Row(tables) => {
            index_size(tables.iter().any(|&table| counts[usize::from(table)] >= 1 << (16 - tag_bits(tables))))
        }
    };
    let tables = (0..=schema::METHOD_DEBUG_INFORMATION).map(|table| {
        let rows = counts[usize::from(table)];
        let kinds = schema::columns(table).or((rows == 0).then_some(&[]))?;
        let mut row_size = 0;
        let columns = kinds.iter().map(size_of).map(|size| {
            row_size += size;
            row_size - size..row_size
        });
        let (columns, start) = (columns.collect(), stream.end - cursor.0.len());
        cursor.take(row_size * rows as usize)?;
        Some(TableLayout { start, rows, row_size, columns })
    });
    tables.collect()
}

/// A row is named by its token throughout. A token of another table, or past the last row, gives `None`.
#[derive(Clone, Copy)]
pub(crate) struct Metadata<'a> {
    pub file: &'a [u8],
    pub layout: &'a Layout,
}

impl<'a> Metadata<'a> {
    pub fn rows(self, table: Table) -> Range<u32> {
        token(table, 1)..token(table, 1) + self.layout.tables[usize::from(table)].rows
    }

    pub fn number(self, Column(table, column): Column, row: u32) -> Option<u32> {
        self.rows(table).contains(&row).then_some(())?;
        let layout = &self.layout.tables[usize::from(table)];
        let start = layout.start + (row_of(row) as usize - 1) * layout.row_size;
        let cell = self.file.get(start..)?.get(layout.columns[column].clone())?;
        Some(cell.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte)))
    }

    pub fn reference(self, column: Column, row: u32) -> Option<u32> {
        let Kind::Row(tables) = schema::columns(column.0)?[column.1] else { return None };
        decode(tables, self.number(column, row)?)
    }

    pub fn text(self, column: Column, row: u32) -> Option<&'a str> {
        self.in_heap(&self.layout.strings, self.number(column, row)? as usize)?.text()
    }

    pub fn blob(self, column: Column, row: u32) -> Option<&'a [u8]> {
        self.blob_at(self.number(column, row)?)
    }

    pub fn blob_at(self, index: u32) -> Option<&'a [u8]> {
        self.in_heap(&self.layout.blobs, index as usize)?.counted()
    }

    pub fn guid(self, column: Column, row: u32) -> Option<[u8; 16]> {
        self.in_heap(&self.layout.guids, self.number(column, row)?.checked_sub(1)? as usize * 16)?.array()
    }

    fn in_heap(self, heap: &Range<usize>, offset: usize) -> Option<Cursor<'a>> {
        Cursor::at(self.file.get(heap.clone())?, offset)
    }

    /// In a table that is sorted by the column, the first row whose value is at least `value`, or the end.
    fn first_from(self, column: Column, value: u32) -> u32 {
        let Range { mut start, mut end } = self.rows(column.0);
        while start < end {
            let middle = start.midpoint(end);
            if self.number(column, middle) < Some(value) { start = middle + 1 } else { end = middle }
        }
        start
    }
}
