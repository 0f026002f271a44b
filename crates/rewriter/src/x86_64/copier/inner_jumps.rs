//! Jumps within the function. Each stays short if it still reaches.

use super::{CopiedPart, Copier, bytes_of};
use crate::survey::Part;
use crate::x86_64::body::{Action, Callee, Condition, Step};

/// The longest that a jump with an 8-bit displacement is, with a prefix.
const SHORT_JUMP: u8 = 3;

pub(super) struct InnerJump {
    address: u64,
    copy_end: u64,
    is_short: bool,
    member: usize,
    target: u64,
}

impl Copier<'_, '_> {
    pub(super) fn inner_jump(&mut self, part: &Part, step: &Step, condition: Condition, member: usize) {
        let address = part.start + u64::from(step.offset);
        let was_widened = self.current.widens_all || self.current.widened.contains(&address);
        let is_short = step.length <= SHORT_JUMP && !was_widened && may_reach(part, step);
        if condition == Condition::Counter {
            self.out.put(&bytes_of(part, step)[..usize::from(step.length) - 1]);
            // If taken, it skips a jump over the true jump.
            self.out.put(&[2, 0xeb, if is_short { 2 } else { 5 }]);
        }
        self.out.jump_opcode(condition, is_short);
        self.current.jumps.push(InnerJump {
            address,
            copy_end: self.out.here(),
            is_short,
            member,
            target: step.operand,
        });
    }

    /// False if some jump has to be widened. `first` is the index of the function's first copied part.
    pub(super) fn aim_inner_jumps(&mut self, first: usize) -> bool {
        let mut all_reach = true;
        for jump in std::mem::take(&mut self.current.jumps) {
            let target = self.landing(&self.copies.parts[first + jump.member], jump.target);
            match i8::try_from(target.wrapping_sub(jump.copy_end) as i64) {
                _ if !jump.is_short => self.out.aim(jump.copy_end, target),
                Ok(distance) => self.out.set(jump.copy_end - 1, &distance.to_le_bytes()),
                Err(_) => {
                    self.current.widened.insert(jump.address);
                    all_reach = false;
                }
            }
        }
        all_reach
    }

    /// A byte within an instruction leads to itself, and so to the original code.
    pub(super) fn add_translations(&mut self, first: usize) {
        let entry = self.survey.functions[self.current.function].address;
        for copy in &self.copies.parts[first..] {
            let part = &self.survey.parts[copy.part];
            let mut next_step = 0;
            self.copies.translations.extend((0..part.code.len() as u32).map(|offset| {
                while part.body.steps[next_step].offset < offset {
                    next_step += 1;
                }
                let landing = if !part.body.starts_instruction(offset.into()) {
                    part.start + u64::from(offset)
                } else if part.start == entry && offset <= part.body.entry_offset {
                    self.current.body
                } else {
                    copy.start
                        + u64::from(copy.steps[next_step] - (part.body.steps[next_step].offset - offset))
                };
                landing.wrapping_sub(entry) as i32
            }));
        }
    }

    /// Where a jump to an address in the part lands. One to the entry is a loop, and skips the probe.
    fn landing(&self, copy: &CopiedPart, target: u64) -> u64 {
        let part = &self.survey.parts[copy.part];
        let is_main = part.start == self.survey.functions[self.current.function].address;
        match is_main && target - part.start <= part.body.entry_offset.into() {
            true => self.current.body,
            false => copy.start + copy.moved(part, target - part.start),
        }
    }
}

/// An estimate, which spares most functions a second round.
fn may_reach(part: &Part, jump: &Step) -> bool {
    let target = jump.operand.wrapping_sub(part.start) as u32;
    let (low, high) = (target.min(jump.end()), target.max(jump.end()));
    let growth = |step: &Step| match step.action {
        Action::Jump { callee: Callee::Code, .. } => 4,
        Action::Padding { aligns_loop: true } => 8,
        Action::Return => 16,
        Action::Call { callee: Callee::Import(_), .. } => 54,
        Action::Call { .. } | Action::LandingPad => 27,
        Action::Jump { .. } => 100,
        _ => 0,
    };
    let between =
        part.body.steps[part.body.step_from(low.into())..].iter().take_while(|step| step.offset < high);
    part.contains(jump.operand) && high - low + between.map(growth).sum::<u32>() <= i8::MAX as u32
}
