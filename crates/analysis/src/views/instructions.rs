use vesper_profile::{LocationKind, ManagedAddress, ModuleKind};
use vesper_spec::Spec;

use crate::tree::{Grain, Place};
use crate::{Error, Extent, Function, Row, Selection};

/// An instruction that a sample found. Its inclusive values take in the kernel time that it caused.
#[derive(Clone, Debug, PartialEq)]
pub struct InstructionRow<'a> {
    /// The innermost function at the address.
    pub row: Row<'a>,
    /// The function whose machine code holds the address.
    pub host: &'a Function<'a>,
    /// As the module's file states it. A marker has none, and nor has code that a JIT compiler made.
    pub address: Option<u64>,
    /// For a .NET method, where the IL starts that the machine code was made from.
    pub il_offset: Option<u32>,
    /// The address is the last byte of a call that had not returned.
    pub is_call: bool,
    pub disassembly: Option<&'a str>,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
}

impl<'a> Selection<'a> {
    /// A row for each sampled instruction, by its own work. A function's instructions include those of
    /// the code that is inlined in it.
    pub fn instructions(&self, only: Option<&Spec>) -> Result<Vec<InstructionRow<'a>>, Error> {
        Ok(self.instructions_in(&self.matching_or_all(only)?))
    }

    /// Those of the one function with this id, in the order of their addresses.
    pub fn instructions_of(&self, function: u32) -> Vec<InstructionRow<'a>> {
        let mut rows = self.instructions_in(&self.only(Some(function)));
        rows.sort_by_key(|instruction| instruction.address);
        rows
    }

    fn instructions_in(&self, wanted: &[bool]) -> Vec<InstructionRow<'a>> {
        let tree = self.tree(Grain::Instructions);
        let location_of = |place| if let Place::Location(id) = place { Some(id) } else { None };
        let frames_at = |place| location_of(place).map_or(&[][..], |id| self.catalog.frames(id));
        let tallies = tree.tally(|node| {
            let step = tree.step(node);
            let is_wanted = wanted[step.function as usize]
                || frames_at(step.place).iter().any(|frame| wanted[frame.function as usize]);
            is_wanted.then_some((step.function, step.place))
        });
        let mut rows = Vec::new();
        for tally in tallies {
            let (function, place) = tally.key;
            let (id, frames) = (location_of(place), frames_at(place));
            let row = self.row(function, tally);
            let location =
                id.map(|id| self.profile.locations[id as usize]).filter(|_| row.function.module.is_some());
            let is_call = location.is_some_and(|location| location.kind == LocationKind::Call);
            let only_passed_through = is_call && row.figures.exclusive.iter().all(|&value| value == 0);
            if only_passed_through {
                continue;
            }
            let frame = frames.iter().rfind(|frame| frame.function == function);
            let site = id.and_then(|id| self.profile.symbols.sites.get(id as usize));
            let (address, il_offset) = match location.zip(row.function.module.map(|module| module.kind())) {
                Some((at, ModuleKind::Assembly)) => (None, ManagedAddress::from(at.address).il_offset),
                Some((_, ModuleKind::Generated)) | None => (None, None),
                Some((at, _)) => (Some(at.address), None),
            };
            rows.push(InstructionRow {
                host: frames
                    .first()
                    .filter(|_| row.function.module.is_some())
                    .map_or(row.function, |frame| &self.catalog.functions[frame.function as usize]),
                row,
                address,
                il_offset,
                is_call,
                disassembly: site.and_then(|site| site.instruction.as_deref()),
                file: self.file(frame.and_then(|frame| frame.file)),
                line: frame.and_then(|frame| frame.line),
            });
        }
        rows.sort_by_key(|instruction| self.lead.rank(&instruction.row.figures, Extent::Exclusive));
        rows
    }
}
