//! The table that Go's runtime keeps for its own tracebacks, in the formats of Go 1.18 and later.
//! It survives stripping. `runtime/symtab.go` defines it.

mod function;
mod layout;

use std::sync::Arc;

use self::function::Function;
use self::layout::{Header, Version};
use crate::header::string_at;
use crate::{Image, ImageAddress};

/// Bounds the walk through a damaged tree of inlined calls.
const DEEPEST_INLINING: usize = 100;

pub struct GoTable {
    bytes: Arc<[u8]>,
    header: Header,
    /// What functions' entries count from.
    text: u64,
    /// `go:func.*`, which holds the trees of inlined calls.
    function_data: Vec<u8>,
}

/// What an unwinder needs to know at one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GoFrame<'table> {
    pub name: &'table str,
    pub entry: ImageAddress,
    /// The distance from the stack pointer up to the return address.
    pub sp_delta: u32,
    /// The function is the root of its stack.
    pub top_frame: bool,
    /// The function sets the stack pointer in a way that `sp_delta` does not describe.
    pub writes_sp: bool,
}

/// A function, and the line that it has reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GoPosition<'table> {
    pub name: &'table str,
    pub file: Option<&'table str>,
    pub line: Option<u32>,
    /// The line of the `func` keyword. Go records it since 1.20.
    pub start_line: Option<u32>,
}

impl GoTable {
    pub(crate) fn load(image: &Image) -> Option<GoTable> {
        let (address, bytes) = layout::find_table(image)?;
        let header = Header::parse(&bytes)?;
        let module = layout::find_module_data(image, address, &header);
        let text = module.map_or(header.text, |module| module.text);
        let function_data = module.map_or_else(Vec::new, |module| {
            let before_table = address.checked_sub(module.function_data).unwrap_or(u64::MAX);
            image.read(ImageAddress(module.function_data), before_table as usize)
        });
        image.is_code(ImageAddress(text)).then_some(GoTable { bytes, header, text, function_data })
    }

    /// `None` outside Go's own code, as in the C of a cgo program.
    pub fn frame(&self, address: ImageAddress) -> Option<GoFrame<'_>> {
        let function = Function::at(self, address.0)?;
        Some(GoFrame {
            name: self.name(function.name()?)?,
            entry: ImageAddress(function.entry),
            sp_delta: function.sp_delta(address.0)?,
            top_frame: function.is_top_frame(),
            writes_sp: function.writes_sp(),
        })
    }

    /// The function that holds the address, then each one inlined there. Empty outside Go's own code.
    pub fn positions(&self, address: ImageAddress) -> Vec<GoPosition<'_>> {
        self.try_positions(address.0).unwrap_or_default()
    }

    fn try_positions(&self, mut pc: u64) -> Option<Vec<GoPosition<'_>>> {
        let function = Function::at(self, pc)?;
        let position = |name, pc, start_line| GoPosition {
            name,
            file: function.file(pc),
            line: function.line(pc),
            start_line,
        };
        let mut positions = Vec::new();
        while let Some(call) = function.inlined_call(pc).filter(|_| positions.len() < DEEPEST_INLINING) {
            let Some(name) = self.name(call.name) else { break };
            positions.push(position(name, pc, call.start_line));
            pc = call.caller_pc;
        }
        positions.push(position(self.name(function.name()?)?, pc, function.start_line()));
        positions.reverse();
        Some(positions)
    }

    fn name(&self, offset: u32) -> Option<&str> {
        self.string(self.header.names + offset as usize)
    }

    fn string(&self, offset: usize) -> Option<&str> {
        str::from_utf8(string_at(&self.bytes, offset)).ok().filter(|string| !string.is_empty())
    }

    fn has_start_lines(&self) -> bool {
        self.header.version == Version::Go120
    }
}

fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

fn u64_at(bytes: &[u8], offset: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}
