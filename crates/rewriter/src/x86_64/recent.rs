use iced_x86::{Code, FlowControl, Instruction, Mnemonic, Register, RflagsBits};

use super::body::{Action, Body};

const ARITHMETIC_FLAGS: u32 =
    RflagsBits::OF | RflagsBits::SF | RflagsBits::ZF | RflagsBits::AF | RflagsBits::CF | RflagsBits::PF;

/// What the instructions just before the current one did.
#[derive(Default)]
pub(super) struct Recent {
    /// The entry or a call, by its step, and the flags that have not been written since.
    unwritten_flags: (usize, u32),
    /// A bit for each register that was loaded from memory other than the stack.
    pub fresh: u16,
    /// A bit for each register that holds an entry of a table of offsets, and for each that has had the base added.
    case_offsets: u16,
    pub cases: u16,
    /// The flags are those of that addition.
    pub flags_are_spent: bool,
    pub rax_is_tls_descriptor: bool,
}

impl Recent {
    /// Just after the entry or a call, which is the step with that index.
    pub fn after(step: usize) -> Recent {
        Recent { unwritten_flags: (step, ARITHMETIC_FLAGS), ..Recent::default() }
    }

    pub fn follow_flags(&mut self, instruction: &Instruction, body: &mut Body) {
        let (origin, unwritten) = &mut self.unwritten_flags;
        if *unwritten == 0 {
            return;
        }
        let flow = instruction.flow_control();
        if instruction.rflags_read() & *unwritten != 0
            && matches!(flow, FlowControl::Next | FlowControl::ConditionalBranch)
        {
            match &mut body.steps[*origin].action {
                Action::Call { flags_live, .. } => *flags_live = true,
                _ => body.reads_flags_on_entry = true,
            }
        }
        *unwritten &= if flow == FlowControl::Next { !instruction.rflags_modified() } else { 0 };
    }

    /// This reads the code in order and ignores branches, so it yields hints and not facts.
    pub fn follow_registers(&mut self, instruction: &Instruction, is_on_stack: impl Fn() -> bool) {
        if self.cases != 0 && instruction.rflags_modified() != 0 {
            self.flags_are_spent = false;
        }
        let (target, source) = (bit(instruction.op0_register()), bit(instruction.op1_register()));
        let is_case = instruction.mnemonic() == Mnemonic::Add
            && source != 0
            && self.case_offsets & (target | source) != 0;
        let is_offset = instruction.code() == Code::Movsxd_r64_rm32 && instruction.memory_index_scale() == 4;
        let is_fresh = instruction.code() == Code::Mov_r64_rm64 && source == 0 && !is_on_stack();
        let keep = if instruction.flow_control() == FlowControl::Next { !target } else { 0 };
        let set = |bits: &mut u16, is: bool| *bits = *bits & keep | if is { target } else { 0 };
        set(&mut self.cases, is_case);
        set(&mut self.case_offsets, is_offset);
        set(&mut self.fresh, is_fresh);
        self.flags_are_spent |= is_case;
    }
}

/// Zero unless it is a general register.
pub(super) fn bit(register: Register) -> u16 {
    if register.is_gpr() { 1 << register.full_register().number() } else { 0 }
}
