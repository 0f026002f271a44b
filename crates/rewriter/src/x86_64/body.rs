use iced_x86::Register;

use super::stack_use::StackUse;
use crate::Obstacle;

/// The decoded code of one FDE. Instructions that can be copied as they are have no step.
#[derive(Default)]
pub(crate) struct Body {
    /// In order. The last is an [`Action::End`].
    pub steps: Vec<Step>,
    /// A bit for each byte: whether an instruction starts there.
    pub(super) starts: Vec<u64>,
    /// Where the entry probe would go: after `endbr64`.
    pub entry_offset: u32,
    /// Not counting padding.
    pub instruction_count: u32,
    pub stack: StackUse,
    pub reads_flags_on_entry: bool,
    pub import_loads: Vec<ImportLoad>,
    pub obstacle: Option<Obstacle>,
}

#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub offset: u32,
    /// Zero for a mark between instructions.
    pub length: u8,
    /// Where a `rip`-relative displacement starts within the instruction, or zero.
    pub field: u8,
    /// It is a branch to `operand`.
    pub is_direct: bool,
    pub action: Action,
    /// The address that it branches to or refers to, or zero.
    pub operand: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Entry,
    LandingPad,
    End(Ending),
    /// A `nop`, which is dropped.
    Padding {
        aligns_loop: bool,
    },
    /// It has a `rip`-relative operand.
    Relative,
    Trap,
    Return,
    Call {
        callee: Callee,
        flags_live: bool,
    },
    Jump {
        callee: Callee,
        condition: Condition,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    /// The last instruction is a jump, a return or a trap.
    Closed,
    /// It is a call, which presumably never returns.
    Call,
    FallsThrough,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Callee {
    /// The module's own code, at the step's operand.
    Code,
    /// An index in `Slots::imports`.
    Import(u32),
    /// Some other function, through the PLT or the GOT.
    Linked,
    TlsDescriptor,
    /// A case of a `switch`.
    Case {
        flags_live: bool,
    },
    Computed(Holder),
}

/// Where an indirect branch takes its target from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holder {
    /// `is_fresh` if it seems to have been loaded from the heap or from static data.
    Register {
        register: Register,
        is_fresh: bool,
    },
    Stack,
    RedZone,
    Memory,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Condition {
    Always,
    /// The low bits of a `jcc` opcode.
    Flags(u8),
    /// `loop` or `jrcxz`, which have no long form.
    Counter,
}

/// `mov register, [rip+SLOT]`.
#[derive(Clone, Copy)]
pub(crate) struct ImportLoad {
    pub address: u64,
    pub register: Register,
    pub import: u32,
}

impl Step {
    pub(super) fn mark(offset: u32, action: Action) -> Step {
        Step { offset, length: 0, field: 0, is_direct: false, action, operand: 0 }
    }

    pub fn end(&self) -> u32 {
        self.offset + u32::from(self.length)
    }

    /// The target of a direct jump to the module's own code.
    pub fn jump_target(&self) -> Option<u64> {
        matches!(self.action, Action::Jump { callee: Callee::Code, .. }).then_some(self.operand)
    }

    pub fn call_target(&self) -> Option<u64> {
        matches!(self.action, Action::Call { callee: Callee::Code, .. }).then_some(self.operand)
    }

    /// Whether it is a jump that may land anywhere, its own function included.
    pub fn is_indirect_jump(&self) -> bool {
        matches!(self.action, Action::Jump { callee: Callee::Case { .. } | Callee::Computed(_), .. })
    }

    /// Whether the next instruction never runs straight after it.
    pub fn ends_flow(&self) -> bool {
        matches!(
            self.action,
            Action::Return
                | Action::Trap
                | Action::End(_)
                | Action::Jump { condition: Condition::Always, .. }
        )
    }
}

impl Body {
    pub fn starts_instruction(&self, offset: u64) -> bool {
        self.starts.get(offset as usize / 64).is_some_and(|bits| bits >> (offset % 64) & 1 != 0)
    }

    /// The index of the first step at or after the offset.
    pub fn step_from(&self, offset: u64) -> usize {
        self.steps.partition_point(|step| u64::from(step.offset) < offset).min(self.steps.len() - 1)
    }

    pub fn falls_through(&self) -> bool {
        self.ends(Ending::FallsThrough)
    }

    pub fn is_closed(&self) -> bool {
        self.ends(Ending::Closed)
    }

    fn ends(&self, ending: Ending) -> bool {
        self.steps.last().is_some_and(|last| last.action == Action::End(ending))
    }

    /// Each offset must start an instruction of `code`.
    pub fn mark_landing_pads(&mut self, code: &[u8], offsets: impl Iterator<Item = u32>) {
        let marks = offsets.map(|offset| offset + super::landing_size(&code[offset as usize..]));
        self.steps.extend(marks.map(|offset| Step::mark(offset, Action::LandingPad)));
        let rank = |step: &Step| match step.action {
            Action::Entry => 0,
            Action::LandingPad => 1,
            _ => 2,
        };
        self.steps.sort_by_key(|step| (step.offset, rank(step)));
    }
}
