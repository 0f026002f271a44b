//! The frame pointer of a thread that was read without it, from the code that set it.

use std::collections::HashMap;
use std::ops::Range;

use iced_x86::{FlowControl, Instruction, Mnemonic, Register};

use super::code::{MachineCode, as_register_move, decoder, written_registers};

const MAX_FUNCTION_LENGTH: u64 = 1 << 20;

/// Both as offsets from the stack pointer at the function's entry.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Pointers {
    sp: i64,
    fp: Option<i64>,
}

/// `rbp - rsp` just before the instruction at `address`. `None` when the function moves `rsp` by an
/// amount that is not constant, as `alloca` and alignment do.
pub fn frame_height(code: &impl MachineCode, function: Range<u64>, address: u64) -> Option<u64> {
    let length = function.end.checked_sub(function.start).filter(|&length| length <= MAX_FUNCTION_LENGTH)?;
    let bytes = code.bytes(function.start, length as usize);
    let instructions: Vec<Instruction> = decoder(&bytes, function.start).into_iter().collect();
    let mut flow = Flow { instructions: &instructions, before: HashMap::new(), at_table_jump: None };
    flow.follow(function.start, Pointers { sp: 0, fp: None })?;
    // The cases of a switch are reached through a table, with the frame as it was at that jump.
    if let Some(pointers) = flow.at_table_jump {
        for instruction in instructions.iter().filter(|instruction| instruction.mnemonic() != Mnemonic::Nop) {
            if !flow.before.contains_key(&instruction.ip()) && instruction.mnemonic() != Mnemonic::Int3 {
                flow.follow(instruction.ip(), pointers)?;
            }
        }
    }
    // A call does not move the stack pointer, and one that never returns may end the function.
    let call = instructions.iter().find(|i| i.next_ip() == address && i.mnemonic() == Mnemonic::Call);
    let pointers = flow.before.get(&call.map_or(address, Instruction::ip))?;
    u64::try_from(pointers.fp? - pointers.sp).ok()
}

struct Flow<'a> {
    instructions: &'a [Instruction],
    before: HashMap<u64, Pointers>,
    at_table_jump: Option<Pointers>,
}

impl Flow<'_> {
    /// `None` when two ways to one instruction disagree, or the stack pointer is lost.
    fn follow(&mut self, start: u64, pointers: Pointers) -> Option<()> {
        let mut branches = vec![(start, pointers)];
        // Taken last, since the code after a call that never returns belongs to some branch.
        let mut returns = Vec::new();
        loop {
            let (address, pointers, after_call) = match branches.pop() {
                Some((address, pointers)) => (address, pointers, false),
                None => match returns.pop() {
                    Some((address, pointers)) => (address, pointers, true),
                    None => return Some(()),
                },
            };
            let Ok(index) = self.instructions.binary_search_by_key(&address, Instruction::ip) else {
                continue;
            };
            let instruction = &self.instructions[index];
            match self.before.get(&address) {
                Some(known) if known.sp == pointers.sp || after_call => continue,
                Some(_) => return None,
                None => self.before.insert(address, pointers),
            };
            let next = instruction.next_ip();
            match instruction.flow_control() {
                FlowControl::Call | FlowControl::IndirectCall => {
                    let rest = self.instructions[index + 1..].iter();
                    let code = rest.take(4).find(|instruction| instruction.mnemonic() != Mnemonic::Nop);
                    returns.extend(code.map(|instruction| (instruction.ip(), pointers)));
                }
                FlowControl::UnconditionalBranch => {
                    branches.push((instruction.near_branch_target(), pointers))
                }
                FlowControl::ConditionalBranch => {
                    branches.extend([(instruction.near_branch_target(), pointers), (next, pointers)]);
                }
                FlowControl::IndirectBranch if pointers.fp.is_some() => self.at_table_jump = Some(pointers),
                FlowControl::Next => branches.push((next, after(instruction, pointers)?)),
                _ => {}
            }
        }
    }
}

fn after(instruction: &Instruction, Pointers { sp, fp }: Pointers) -> Option<Pointers> {
    let written = written_registers(instruction);
    let kept_fp = fp.filter(|_| !written.contains(&Register::RBP));
    Some(match as_register_move(instruction) {
        Some((Register::RSP, Register::RSP, offset)) => Pointers { sp: sp + offset, fp },
        Some((Register::RSP, Register::RBP, offset)) => Pointers { sp: fp? + offset, fp },
        Some((Register::RBP, Register::RSP, offset)) => Pointers { sp, fp: Some(sp + offset) },
        _ if instruction.mnemonic() == Mnemonic::Leave => Pointers { sp: fp? + 8, fp: None },
        _ => match i64::from(instruction.stack_pointer_increment()) {
            0 if written.contains(&Register::RSP) => return None,
            increment => Pointers { sp: sp + increment, fp: kept_fp },
        },
    })
}
