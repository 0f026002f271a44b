//! One compilation of a method.
//!
//! The word before its code points to a header, which lists the code's parts by their distance from the start of
//! the code heap. So the nearest word before an address that leads back to itself in this way marks the method.

use std::ops::Range;

use vesper_assembly::RuntimeFunction;
use vesper_kernel::Pid;
use vesper_unwind::{CodeAddress, CodeSlice, Exit};

use super::memory::RuntimeMemory;

const CODE_ALIGNMENT: u64 = 4;
const FIRST_WINDOW: u64 = 1 << 10;
const MAX_CODE: u64 = 16 << 20;
const MAX_PARTS: u32 = 1 << 16;
/// A heap starts on a page, or just after the jump to the runtime's exception handler that is put there.
const MAX_HEAP_OFFSET: u64 = 64;
const PAGE: u64 = 4096;
const POINTERS: Range<u64> = 1 << 32..1 << 47;
/// Four bytes, and up to 255 codes of two.
const MAX_UNWIND_INFO: usize = 514;

/// Offsets in a `RealCodeHeader`. The debug information's address comes first.
const METHOD_DESC: usize = 24;
const PART_COUNT: usize = 32;
const PARTS: usize = 36;

pub struct Body {
    pub start: u64,
    pub header: u64,
    pub method_desc: u64,
    pub debug_info: u64,
    code: Vec<u8>,
    /// The method's own part, then its handlers: where each starts, and its unwind information.
    parts: Vec<(u64, Vec<u8>)>,
}

impl Body {
    /// It looks no further back than `floor`. `None` for a stub.
    pub fn around(address: u64, floor: u64, memory: &mut RuntimeMemory, pid: Pid) -> Option<Body> {
        let floor = floor.max(address.saturating_sub(MAX_CODE));
        let (mut end, mut window) = (address - address % CODE_ALIGNMENT, FIRST_WINDOW);
        while end >= floor + 8 {
            let start = end.saturating_sub(window).max(floor).next_multiple_of(CODE_ALIGNMENT);
            let bytes =
                Some(memory.read(pid, start, (end - start) as usize)).filter(|bytes| !bytes.is_empty())?;
            for (index, word) in bytes.array_windows::<8>().enumerate().step_by(CODE_ALIGNMENT as usize).rev()
            {
                let header = u64::from_le_bytes(*word);
                let may_point = header.is_multiple_of(4) && POINTERS.contains(&header);
                if may_point && let Some(body) = Body::at(start + index as u64 + 8, header, memory, pid) {
                    return body.range().contains(&address).then_some(body);
                }
            }
            (end, window) = (start + CODE_ALIGNMENT, window * 4);
        }
        None
    }

    fn at(start: u64, header: u64, memory: &mut RuntimeMemory, pid: Pid) -> Option<Body> {
        let fields = memory.array::<{ PARTS + RuntimeFunction::SIZE }>(pid, header)?;
        let word = |offset: usize| fields[offset..].first_chunk().copied().map(u64::from_le_bytes);
        let count = Some(word(PART_COUNT)? as u32).filter(|count| (1..MAX_PARTS).contains(count))?;
        let first = RuntimeFunction::parse_all(&fields[PARTS..]).pop()?;
        let heap =
            start.checked_sub(first.range.start.into()).filter(|heap| heap % PAGE <= MAX_HEAP_OFFSET)?;
        let method_desc = word(METHOD_DESC).filter(|pointer| POINTERS.contains(pointer))?;

        let table = memory.read(pid, header + PARTS as u64, count as usize * RuntimeFunction::SIZE);
        let functions = RuntimeFunction::parse_all(&table);
        // The unwind information follows the code.
        let end = functions.last()?.range.end;
        let is_sound = |part: &RuntimeFunction| !part.range.is_empty() && part.unwind_info >= end;
        let is_ordered = functions.is_sorted_by(|one, next| one.range.end <= next.range.start);
        (is_ordered && functions.iter().all(is_sound)).then_some(())?;
        let length =
            end.checked_sub(first.range.start).filter(|&length| u64::from(length) <= MAX_CODE)? as usize;
        let part = |part: &RuntimeFunction| {
            let mut info = memory.read(pid, heap + u64::from(part.unwind_info), MAX_UNWIND_INFO);
            let &[version, _, codes, ..] = &info[..] else { return None };
            info.truncate(4 + 2 * usize::from(codes));
            (version & 7 == 1).then(|| (heap + u64::from(part.range.start), info.to_vec()))
        };
        let parts = functions.iter().map(part).collect::<Option<_>>()?;
        let code = Some(memory.read(pid, start, length)).filter(|code| code.len() == length)?;
        Some(Body { start, header, method_desc, debug_info: word(0)?, code, parts })
    }

    pub fn range(&self) -> Range<u64> {
        self.start..self.start + self.code.len() as u64
    }

    /// Also tells whether the address is in a handler.
    pub fn exit(&self, address: CodeAddress) -> (Exit, bool) {
        let index = self.parts.partition_point(|(start, _)| *start <= address.lookup().0).saturating_sub(1);
        let (part, info) = &self.parts[index];
        (
            Exit::by_unwind_info(CodeSlice { start: self.start, bytes: &self.code }, *part, info, address),
            index > 0,
        )
    }
}
