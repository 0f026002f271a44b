//! The runtime's `_func` record, and the tables of values by instruction that it points to.

use super::{GoTable, u32_at};

const NAME: usize = 4;
const SP_TABLE: usize = 16;
const FILE_TABLE: usize = 20;
const LINE_TABLE: usize = 24;
const PC_DATA_COUNT: usize = 28;
const UNIT: usize = 32;
const START_LINE: usize = 36;

const TOP_FRAME: u8 = 1;
const SP_WRITE: u8 = 2;

const PC_DATA_INLINE_INDEX: usize = 2;
const FUNCTION_DATA_INLINE_TREE: usize = 3;

pub(super) struct Function<'table> {
    table: &'table GoTable,
    record: &'table [u8],
    pub entry: u64,
}

pub(super) struct InlinedCall {
    pub name: u32,
    /// An instruction that has the position of the call.
    pub caller_pc: u64,
    pub start_line: Option<u32>,
}

impl<'table> Function<'table> {
    pub fn at(table: &'table GoTable, pc: u64) -> Option<Function<'table>> {
        let offset = u32::try_from(pc.checked_sub(table.text)?).ok()?;
        let functions = &table.bytes[table.header.functions..];
        // Pairs of an entry and a record's offset. One more entry marks the end of the last function.
        let (index, _) = functions.as_chunks::<8>();
        let index = index.get(..table.header.function_count)?;
        let found = index[..index.partition_point(|pair| u32_at(pair, 0) <= Some(offset))].last()?;
        (offset < u32_at(functions, 8 * index.len())?).then_some(())?;
        let record = functions.get(u32_at(found, 4)? as usize..)?;
        Some(Function { table, record, entry: table.text + u64::from(u32_at(found, 0)?) })
    }

    pub fn name(&self) -> Option<u32> {
        u32_at(self.record, NAME)
    }

    pub fn start_line(&self) -> Option<u32> {
        u32_at(self.record, START_LINE).filter(|&line| self.table.has_start_lines() && line > 0)
    }

    pub fn is_top_frame(&self) -> bool {
        self.flags() & TOP_FRAME != 0
    }

    pub fn writes_sp(&self) -> bool {
        self.flags() & SP_WRITE != 0
    }

    pub fn sp_delta(&self, pc: u64) -> Option<u32> {
        self.value(SP_TABLE, pc)
    }

    pub fn line(&self, pc: u64) -> Option<u32> {
        self.value(LINE_TABLE, pc).filter(|&line| line > 0)
    }

    pub fn file(&self, pc: u64) -> Option<&'table str> {
        let header = &self.table.header;
        let index = u32_at(self.record, UNIT)? as usize + self.value(FILE_TABLE, pc)? as usize;
        self.table.string(header.files + u32_at(&self.table.bytes, header.units + 4 * index)? as usize)
    }

    /// The innermost call that was inlined at `pc`.
    pub fn inlined_call(&self, pc: u64) -> Option<InlinedCall> {
        let pc_data_count = u32_at(self.record, PC_DATA_COUNT)? as usize;
        let function_data_count = usize::from(*self.record.get(self.size() - 1)?);
        if pc_data_count <= PC_DATA_INLINE_INDEX || function_data_count <= FUNCTION_DATA_INLINE_TREE {
            return None;
        }
        let index = self.value(self.size() + 4 * PC_DATA_INLINE_INDEX, pc)? as usize;
        let tree =
            u32_at(self.record, self.size() + 4 * (pc_data_count + FUNCTION_DATA_INLINE_TREE))? as usize;
        let field =
            |size: usize, offset: usize| u32_at(&self.table.function_data, tree + size * index + offset);
        let (name, caller, start_line) = if self.table.has_start_lines() {
            (field(16, 4)?, field(16, 8)?, field(16, 12))
        } else {
            (field(20, 12)?, field(20, 16)?, None)
        };
        let caller_pc = self.entry.checked_add(caller.into())?;
        // A later Go may move `go:func.*` within `moduledata`; what is read then is no place in this function.
        self.line(caller_pc).map(|_| InlinedCall { name, caller_pc, start_line })
    }

    /// Of the fixed part, which ends with the flags, a padding byte and the count of function data.
    fn size(&self) -> usize {
        if self.table.has_start_lines() { 44 } else { 40 }
    }

    fn flags(&self) -> u8 {
        self.record.get(self.size() - 3).copied().unwrap_or(0)
    }

    /// Runs the table whose offset is in the record at `field`: pairs of a change in value and a length.
    fn value(&self, field: usize, pc: u64) -> Option<u32> {
        let offset = u32_at(self.record, field).filter(|&offset| offset != 0)?;
        let mut program = self.table.bytes.get(self.table.header.pc_values + offset as usize..)?;
        let (mut value, mut end) = (-1_i32, self.entry);
        loop {
            let change = varint(&mut program).filter(|&change| change != 0 || end == self.entry)?;
            value = value.wrapping_add((change >> 1) as i32 ^ -((change & 1) as i32));
            end = end.checked_add(varint(&mut program)?.into())?;
            if pc < end {
                return value.try_into().ok();
            }
        }
    }
}

fn varint(bytes: &mut &[u8]) -> Option<u32> {
    let mut value = 0;
    for shift in (0..32).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}
