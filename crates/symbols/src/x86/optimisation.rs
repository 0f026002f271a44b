//! Telling from a function's instructions that it was compiled without optimisation.
//!
//! Such code keeps every variable in the frame. So it works mostly on the stack, has no use for the registers that
//! a callee must save, carries no value in a register from one block to the next, and aligns no loop.

use iced_x86::{FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register};

use super::instructions;

const FEWEST_INSTRUCTIONS: usize = 8;
const LEAST_STACK_SHARE: f64 = 0.3;

/// Of the blocks that are jumped to. Cleanups after an exception do carry values.
const MOST_CARRYING_SHARE: f64 = 0.2;

/// Whether it starts by setting up `rbp`, as C and C++ do by default when they do not optimise.
pub(crate) fn has_frame_pointer(code: &[u8]) -> bool {
    const ENDBR64: &[u8] = b"\xf3\x0f\x1e\xfa";
    code.strip_prefix(ENDBR64).unwrap_or(code).starts_with(b"\x55\x48\x89\xe5")
}

pub(crate) fn looks_unoptimised(code: &[u8], address: u64) -> bool {
    let mut body = Vec::new();
    for instruction in instructions(code, address) {
        let is_padding = instruction.mnemonic() == Mnemonic::Nop && instruction.len() > 1;
        let saves_late_register = instruction.mnemonic() == Mnemonic::Push
            && (Register::R13..=Register::R15).contains(&instruction.op0_register());
        if is_padding || saves_late_register {
            return false;
        }
        body.push(instruction);
    }
    let is_frame =
        |register| register == Register::RSP || (register == Register::RBP && has_frame_pointer(code));
    let on_stack = body.iter().filter(|instruction| is_frame(instruction.memory_base())).count();
    if body.len() < FEWEST_INSTRUCTIONS || (on_stack as f64) < LEAST_STACK_SHARE * body.len() as f64 {
        return false;
    }
    let jumps = body.iter().filter(|it| it.op0_kind() == OpKind::NearBranch64 && !it.is_call_near());
    let mut blocks: Vec<usize> = jumps
        .filter_map(|jump| body.binary_search_by_key(&jump.near_branch64(), Instruction::ip).ok())
        .collect();
    blocks.sort_unstable();
    blocks.dedup();
    let mut factory = InstructionInfoFactory::new();
    let carrying = blocks.iter().filter(|&&start| takes_a_register(&body[start..], &mut factory)).count();
    carrying as f64 <= MOST_CARRYING_SHARE * blocks.len() as f64
}

/// Whether the block reads a register before it writes it. The value of a conditional expression does not count.
fn takes_a_register(block: &[Instruction], factory: &mut InstructionInfoFactory) -> bool {
    let mut written = vec![Register::RSP, Register::RBP, Register::RAX];
    for instruction in block {
        let used = factory.info(instruction).used_registers();
        let used = used.iter().map(|used| (used.register().full_register(), used.access()));
        let mut general = used.clone().filter(|(register, _)| register.is_gpr64());
        if general.any(|(register, access)| access != OpAccess::Write && !written.contains(&register)) {
            return true;
        }
        if instruction.flow_control() != FlowControl::Next {
            break;
        }
        written.extend(used.map(|(register, _)| register));
    }
    false
}
