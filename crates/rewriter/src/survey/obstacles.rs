//! Decides which functions cannot be given probes safely.

use super::landmarks::{Landmarks, within};
use super::{Part, Survey};
use crate::Obstacle;
use crate::frames::Frame;
use crate::x86_64::{Action, Callee, JUMP_SIZE, Step, is_padding, reads_red_zone};

/// The longest instruction, and so the most padding that has to be decoded.
const LONGEST_NOP: u64 = 15;

impl Survey<'_> {
    pub(super) fn find_obstacles(&mut self, marks: &Landmarks) {
        let outside = self.outside_targets(marks);
        let returns_flags = self.flag_returners();
        for (function, returns_flags) in returns_flags.into_iter().enumerate() {
            let Some(main) = self.parts_of(function).next() else { continue };
            self.functions[function].obstacle = convention_obstacle(main, marks)
                .or(returns_flags.then_some(Obstacle::PrivateConvention))
                .or_else(|| self.parts_of(function).find_map(|part| self.part_obstacle(function, part)))
                .or_else(|| self.scratch_obstacle(function))
                .or_else(|| self.entry_obstacle(function, main, marks, &outside));
        }
    }

    /// The addresses at which the original code may be entered though its function is copied.
    fn outside_targets(&self, marks: &Landmarks) -> Vec<u64> {
        let mut targets = [&marks.called[..], &marks.entered].concat();
        targets.extend(marks.symbols.iter().filter(|named| !named.is_cold).map(|named| named.address));
        let is_label =
            |address: &&u64| self.parts.holding(**address).is_none_or(|of| of.starts_instruction(**address));
        targets.extend(marks.taken.iter().filter(is_label));
        for (part, cases) in self.parts.iter().zip(&marks.cases) {
            let is_own = |target| {
                part.contains(target)
                    || part.owner.is_some_and(|of| self.member_holding(of, target).is_some())
            };
            let onward = part.jump_targets().chain(part.landing_pads()).chain(cases.iter().copied());
            let onward = onward.chain(part.body.falls_through().then_some(part.end()));
            targets.extend(onward.filter(|&target| !is_own(target)));
        }
        targets.sort_unstable();
        targets.dedup();
        targets
    }

    /// For each function, whether some caller reads the flags that it returns with.
    fn flag_returners(&self) -> Vec<bool> {
        let steps = self.parts.iter().flat_map(|part| &part.body.steps);
        let calls = steps
            .filter(|step| matches!(step.action, Action::Call { callee: Callee::Code, flags_live: true }));
        let mut pending: Vec<u64> = calls.map(|call| call.operand).collect();
        let mut is_reached = vec![false; self.functions.len()];
        while let Some(address) = pending.pop() {
            if let Some(function) = self.parts.holding(address).and_then(|part| part.owner)
                && !std::mem::replace(&mut is_reached[function], true)
            {
                pending.extend(self.parts_of(function).flat_map(Part::jump_targets));
            }
        }
        // What follows a call that never returns is some other block, which may well start with a branch.
        let returns = |step: &Step| step.action == Action::Return;
        let has_return = |function| self.parts_of(function).any(|part| part.body.steps.iter().any(returns));
        is_reached.into_iter().enumerate().map(|(function, is)| is && has_return(function)).collect()
    }

    fn part_obstacle(&self, function: usize, part: &Part) -> Option<Obstacle> {
        let holder = |target| self.parts_of(function).find(|part| part.contains(target));
        let entry = self.functions[function].address;
        let mut calls = part.body.steps.iter().filter_map(Step::call_target);
        if part.obstacle.is_some() {
            part.obstacle
        } else if part
            .jump_targets()
            .any(|target| holder(target).is_some_and(|of| !of.starts_instruction(target)))
        {
            Some(Obstacle::SplitInstruction)
        } else if calls.any(|target| target != entry && holder(target).is_some()) {
            Some(Obstacle::InnerCall)
        } else {
            part.landing_pads().any(|pad| holder(pad).is_none()).then_some(Obstacle::UnusualTables)
        }
    }

    fn scratch_obstacle(&self, function: usize) -> Option<Obstacle> {
        let parts = || self.parts_of(function);

        // Only a function that calls nothing keeps data in the red zone.
        let is_cramped = parts().any(|part| !part.body.stack.leaves_scratch()) && !parts().any(Part::calls);
        (is_cramped && parts().any(Part::has_indirect_jump)).then_some(Obstacle::NoScratch)
    }

    fn entry_obstacle(
        &self,
        function: usize,
        main: &Part,
        marks: &Landmarks,
        outside: &[u64],
    ) -> Option<Obstacle> {
        let patch_end = main.start + u64::from(main.body.entry_offset) + JUMP_SIZE;
        if patch_end > main.end() && !self.is_padded(main, patch_end, outside) {
            return Some(Obstacle::TooShort);
        }
        if !within(outside, main.start + 1..patch_end).is_empty() {
            return Some(Obstacle::EntryIsTarget);
        }
        if !within(&marks.read, main.start..patch_end).is_empty() {
            return Some(Obstacle::ReadAsData);
        }
        // The function's own loops run in the copy, unless something leads into the original's middle.
        let original_runs = self
            .parts_of(function)
            .any(|part| within(outside, part.start..part.end()).iter().any(|&target| target != main.start));
        let mut own_targets = self.members[function]
            .iter()
            .flat_map(|&index| self.parts[index].jump_targets().chain(marks.cases[index].iter().copied()));
        let loops_back = original_runs && own_targets.any(|target| (main.start..patch_end).contains(&target));
        loops_back.then_some(Obstacle::EntryIsTarget)
    }

    /// Whether the bytes from the end of the part up to `end` are padding that nothing runs.
    fn is_padded(&self, part: &Part, end: u64, outside: &[u64]) -> bool {
        let next_part =
            self.parts.get(self.parts.first_after(part.start)).map_or(u64::MAX, |next| next.start);
        let Some(gap) = self.file.reader(part.end()) else { return false };
        let size = (next_part.min(end + LONGEST_NOP) - part.end()).min(gap.bytes.len() as u64);
        part.body.is_closed()
            && is_padding(&gap.bytes[..size as usize], end - part.end())
            && within(outside, part.end()..end).is_empty()
    }
}

/// An entry probe changes the flags and the red zone.
fn convention_obstacle(main: &Part, marks: &Landmarks) -> Option<Obstacle> {
    let is_called = marks.called.binary_search(&main.start).is_ok();
    if main.rows.at(0) != Frame::BARE || main.rows.at(main.body.entry_offset) != Frame::BARE {
        Some(Obstacle::NotCalled)
    } else {
        (main.body.reads_flags_on_entry || !is_called && reads_red_zone(main.code))
            .then_some(Obstacle::PrivateConvention)
    }
}
