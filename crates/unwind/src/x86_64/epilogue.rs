//! The way out of code that has no unwind entry, such as lld's PLT stubs, start-up files and hand-written
//! assembly: follow its instructions to a return, and see what they do to the stack.

use std::collections::{HashSet, VecDeque};

use iced_x86::{FlowControl, Instruction, Mnemonic, OpKind, Register as Iced};
use vesper_image::{CfaRule, RegisterRule, UnwindRow};

use super::code::{MachineCode, as_register_move, memory_operand, written_registers};
use crate::Register;

const MAX_INSTRUCTIONS: usize = 2000;
const CALL_ALIGNMENT: i64 = 16;

/// The stack pointer, then the registers that a callee must preserve.
const TRACKED: [(Iced, Register); 7] = [
    (Iced::RSP, Register::SP),
    (Iced::RBX, Register::RBX),
    (Iced::RBP, Register::FP),
    (Iced::R12, Register::R12),
    (Iced::R13, Register::R13),
    (Iced::R14, Register::R14),
    (Iced::R15, Register::R15),
];

/// What a register held where the walk began, plus a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Sum {
    base: Register,
    offset: i64,
}

impl Sum {
    fn plus(self, amount: i64) -> Sum {
        Sum { base: self.base, offset: self.offset + amount }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Value {
    Sum(Sum),
    /// What that address held where the walk began.
    At(Sum),
    Unknown,
}

#[derive(Clone)]
struct Walk {
    address: u64,
    registers: [Value; TRACKED.len()],
    stores: Vec<(Sum, Value)>,
    /// The stack pointer at each call passed.
    calls: Vec<Sum>,
}

pub fn row_from_epilogue(code: &impl MachineCode, address: u64, after_call: bool) -> Option<UnwindRow> {
    walk_out(code, address, after_call, false)
}

/// A stub has no switch and no cold part, so every jump out of the code that is at hand is a tail call.
pub fn row_from_stub(code: &impl MachineCode, address: u64, after_call: bool) -> Option<UnwindRow> {
    // One that pushes words for a helper never returns by itself, but is mostly caught before it has begun.
    walk_out(code, address, after_call, true).or_else(|| Walk::new(address, after_call).leave(0))
}

fn walk_out(code: &impl MachineCode, address: u64, after_call: bool, is_stub: bool) -> Option<UnwindRow> {
    let mut walks = VecDeque::from([Walk::new(address, after_call)]);
    let mut seen = HashSet::new();
    while let Some(mut walk) = walks.pop_front().filter(|_| seen.len() < MAX_INSTRUCTIONS) {
        let Some(instruction) = code.instruction(walk.address).filter(|_| seen.insert(walk.address)) else {
            continue;
        };
        walk.address = instruction.next_ip();
        let branch = || Walk { address: instruction.near_branch_target(), ..walk.clone() };
        let row = match instruction.flow_control() {
            FlowControl::Return => walk.leave(0),
            FlowControl::IndirectBranch if is_stub => walk.leave(0),
            FlowControl::UnconditionalBranch if is_stub && code.bytes(branch().address, 1).is_empty() => {
                walk.leave(0)
            }
            FlowControl::IndirectBranch if instruction.is_ip_rel_memory_operand() => {
                walk.leave(words_for_resolver(code, &instruction))
            }
            FlowControl::UnconditionalBranch => {
                walks.push_back(branch());
                None
            }
            FlowControl::ConditionalBranch => {
                walks.extend([branch(), walk]);
                None
            }
            FlowControl::Next | FlowControl::Call | FlowControl::IndirectCall => {
                walks.extend(walk.execute(&instruction).map(|()| walk));
                None
            }
            _ => None,
        };
        if row.is_some() {
            return row;
        }
    }
    None
}

/// A jump through the GOT is a tail call, except the lazy binder's `push [GOT+8]; jmp [GOT+16]`, which
/// leaves two words above the return address.
fn words_for_resolver(code: &impl MachineCode, jump: &Instruction) -> i64 {
    const PUSH_LENGTH: u64 = 6;
    let binds = code.instruction(jump.ip().wrapping_sub(PUSH_LENGTH)).is_some_and(|push| {
        push.mnemonic() == Mnemonic::Push
            && push.is_ip_rel_memory_operand()
            && push.ip_rel_memory_address().wrapping_add(8) == jump.ip_rel_memory_address()
    });
    if binds { 2 } else { 0 }
}

impl Walk {
    fn new(address: u64, after_call: bool) -> Walk {
        let start = |base| Sum { base, offset: 0 };
        Walk {
            address,
            registers: TRACKED.map(|(_, register)| Value::Sum(start(register))),
            stores: Vec::new(),
            calls: Vec::from_iter(after_call.then_some(start(Register::SP))),
        }
    }

    fn get(&self, register: Iced) -> Value {
        TRACKED.iter().position(|(iced, _)| *iced == register).map_or(Value::Unknown, |i| self.registers[i])
    }

    fn set(&mut self, register: Iced, value: Value) {
        if let Some(index) = TRACKED.iter().position(|(iced, _)| *iced == register) {
            self.registers[index] = value;
        }
    }

    fn sum(&self, register: Iced, offset: i64) -> Option<Sum> {
        match self.get(register) {
            Value::Sum(sum) => Some(sum.plus(offset)),
            _ => None,
        }
    }

    fn load(&self, slot: Sum) -> Value {
        self.stores.iter().rfind(|(stored, _)| *stored == slot).map_or(Value::At(slot), |(_, value)| *value)
    }

    fn pop(&mut self, register: Iced, slot: Sum) {
        self.set(Iced::RSP, Value::Sum(slot.plus(8)));
        self.set(register, self.load(slot));
    }

    /// `None` where this way leads nowhere.
    fn execute(&mut self, instruction: &Instruction) -> Option<()> {
        let (first, second) = (instruction.op0_register(), instruction.op1_register());
        let slot = memory_operand(instruction).and_then(|(base, offset)| self.sum(base, offset));
        match (instruction.mnemonic(), slot) {
            (Mnemonic::Hlt, _) => return None,
            (Mnemonic::Call, _) => self.calls.extend(self.sum(Iced::RSP, 0)),
            (Mnemonic::Leave, _) => self.pop(Iced::RBP, self.sum(Iced::RBP, 0)?),
            (Mnemonic::Pop, _) if self.sum(Iced::RSP, 0).is_some() => {
                self.pop(first, self.sum(Iced::RSP, 0)?)
            }
            (Mnemonic::Push, _) if self.sum(Iced::RSP, 0).is_some() => {
                let top = self.sum(Iced::RSP, -8)?;
                self.stores.push((top, self.get(first)));
                self.set(Iced::RSP, Value::Sum(top));
            }
            (Mnemonic::Mov, Some(slot)) if first.is_gpr64() => self.set(first, self.load(slot)),
            (Mnemonic::Mov, Some(slot)) if instruction.op0_kind() == OpKind::Memory => {
                self.stores.push((slot, self.get(second)));
            }
            _ => match as_register_move(instruction) {
                Some((target, source, 0)) => self.set(target, self.get(source)),
                Some((target, source, offset)) => {
                    self.set(target, self.sum(source, offset).map_or(Value::Unknown, Value::Sum));
                }
                None => written_registers(instruction).into_iter().for_each(|r| self.set(r, Value::Unknown)),
            },
        }
        Some(())
    }

    fn leave(&self, words_above_return_address: i64) -> Option<UnwindRow> {
        let return_slot = self.sum(Iced::RSP, 8 * words_above_return_address)?;
        let cfa = return_slot.plus(8);
        // A walk past a call that never returns falls into the next function. That one then returns
        // with the stack as it was at a call, which is never how a function finds it.
        let aligned = |call: &Sum| call.base != cfa.base || (cfa.offset - call.offset) % CALL_ALIGNMENT == 0;
        if !self.calls.iter().all(aligned) || self.load(return_slot) != Value::At(return_slot) {
            return None;
        }
        let rule = |(&(_, register), value): (&(Iced, Register), Value)| {
            let rule = match value {
                Value::Sum(Sum { base, offset: 0 }) => RegisterRule::Register(base.0),
                Value::At(slot) if slot.base == cfa.base => RegisterRule::Offset(slot.offset - cfa.offset),
                _ => RegisterRule::Undefined,
            };
            (register.0, rule)
        };
        let saved = TRACKED.iter().zip(self.registers).skip(1).map(rule);
        Some(UnwindRow {
            cfa: CfaRule::Register { register: cfa.base.0, offset: cfa.offset },
            registers: saved.chain([(Register::IP.0, RegisterRule::Offset(-8))]).collect(),
            signal_frame: false,
        })
    }
}
