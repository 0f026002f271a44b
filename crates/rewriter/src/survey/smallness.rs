use super::Survey;
use crate::x86_64::{Action, Callee};

const MOST_INSTRUCTIONS: u32 = 20;

impl Survey<'_> {
    /// Whether it calls nothing, has no loop, and has few instructions.
    pub(super) fn is_small(&self, function: usize) -> bool {
        let count: u32 = self.parts_of(function).map(|part| part.body.instruction_count).sum();
        if !(1..=MOST_INSTRUCTIONS).contains(&count) {
            return false;
        }
        self.parts_of(function).all(|part| {
            part.body.steps.iter().all(|step| match step.action {
                Action::Jump { callee: Callee::Case { .. }, .. } => true,
                Action::Jump { callee: Callee::Code, .. } => {
                    self.member_holding(function, step.operand).is_some()
                        && !self.leads_to(function, step.operand, part.start + u64::from(step.offset))
                }
                Action::Jump { .. } | Action::Call { .. } => false,
                _ => true,
            })
        })
    }

    /// Whether a path within the function leads from `from` to the jump at `jump`.
    fn leads_to(&self, function: usize, from: u64, jump: u64) -> bool {
        let (mut found, mut next) = (vec![from], 0);
        while let Some(&address) = found.get(next) {
            next += 1;
            let Some(part) = self.parts_of(function).find(|part| part.contains(address)) else { continue };
            for step in &part.body.steps[part.body.step_from(address - part.start)..] {
                if part.start + u64::from(step.offset) == jump && step.length > 0 {
                    return true;
                }
                found.extend(step.jump_target().filter(|target| !found.contains(target)));
                if step.ends_flow() {
                    break;
                }
            }
        }
        false
    }
}
