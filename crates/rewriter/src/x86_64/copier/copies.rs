use std::ops::Range;

use crate::survey::Part;
use crate::writer::Writer;

/// Where the copies lie, and the tables that go with them.
#[derive(Default)]
pub(crate) struct Copies {
    /// In the order of their addresses.
    pub parts: Vec<CopiedPart>,
    /// For each function, the index in `parts` of its first.
    pub first_parts: Vec<Option<usize>>,
    pub origins: Vec<Link>,
    pub(super) translations: Vec<i32>,
    /// The end of each instruction that refers to `translations`, and to which of them.
    pub(super) table_references: Vec<(u64, u64)>,
}

/// An [`Origin`](vesper_protocol::probes::Origin), with whole addresses.
pub(crate) struct Link {
    pub copy: u64,
    pub original: u64,
    pub key: u32,
    pub import: u32,
}

pub(crate) struct CopiedPart {
    /// An index among the survey's parts.
    pub part: usize,
    pub start: u64,
    pub end: u64,
    /// Where the copy of each step starts, from `start`.
    pub(super) steps: Vec<u32>,
    /// From the first site of each exit to the end of its return or jump.
    pub exits: Vec<Range<u32>>,
}

impl Copies {
    pub fn entry_of(&self, function: usize) -> Option<u64> {
        self.first_parts[function].map(|first| self.parts[first].start)
    }

    /// Writes the tables for indirect jumps, and aims the code at them.
    pub fn write_translations(&self, out: &mut Writer) {
        let start = out.here();
        self.translations.iter().for_each(|&distance| out.u32(distance as u32));
        for &(end, index) in &self.table_references {
            out.aim(end, start + index * size_of::<i32>() as u64);
        }
    }
}

impl CopiedPart {
    /// The offset in the copy of an offset in the original. It lies before any probe of the instruction there,
    /// and after any probe of the instruction before.
    pub fn moved(&self, part: &Part, offset: u64) -> u64 {
        if offset >= part.code.len() as u64 {
            return self.end - self.start;
        }
        let index = part.body.step_from(offset);
        let step = &part.body.steps[index];
        let is_inside_last = index > 0 && offset < part.body.steps[index - 1].end().into();
        u64::from(self.steps[index]) - if is_inside_last { 0 } else { u64::from(step.offset) - offset }
    }
}
