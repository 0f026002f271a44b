use std::ops::Range;

use iced_x86::{Code, FlowControl, Instruction, Mnemonic, OpKind, Register};
use rustc_hash::FxHashSet;

use super::body::{Action, Body, Callee, Condition, Ending, Holder, ImportLoad, Step};
use super::recent::{Recent, bit};
use super::stack_use::{is_in_red_zone, is_on_stack};
use super::{decoder, landing_size, plt};
use crate::Obstacle;
use crate::elf::{Elf, Slot, Slots};
use crate::frames::Rows;

/// Where `-fsplit-stack` keeps its limit.
const SPLIT_STACK_LIMIT: u64 = 0x70;

/// The addresses of code that instructions name without branching to them.
#[derive(Default)]
pub(crate) struct References {
    pub taken: Vec<u64>,
    pub read: Vec<u64>,
    /// Some code checks that limit. It need not be the code that calls `__morestack`: gold rewrites the check.
    pub splits_stack: bool,
}

pub(crate) struct BodyDecoder<'d, 'a> {
    pub file: &'d Elf<'a>,
    pub slots: &'d Slots,
    /// Of the FDEs outside the PLT.
    pub starts: &'d FxHashSet<u64>,
    pub references: References,
}

impl BodyDecoder<'_, '_> {
    pub fn decode(&mut self, code: &[u8], start: u64, rows: &Rows) -> Body {
        let entry_offset = landing_size(code);
        let mut body = Body { starts: vec![0; code.len().div_ceil(64)], entry_offset, ..Body::default() };
        body.steps.push(Step::mark(entry_offset, Action::Entry));
        let mut recent = Recent::after(0);
        let (mut decoder, mut instruction) = (decoder(code, start), Instruction::default());
        let mut ending = Ending::FallsThrough;
        while decoder.can_decode() {
            let offset = decoder.position() as u32;
            decoder.decode_out(&mut instruction);
            body.starts[offset as usize / 64] |= 1 << (offset % 64);
            let mut step = Step { length: instruction.len() as u8, ..Step::mark(offset, Action::Relative) };
            if instruction.mnemonic() == Mnemonic::Nop {
                body.steps.push(Step { action: Action::Padding { aligns_loop: false }, ..step });
                continue;
            }
            if instruction.memory_base() == Register::RIP {
                step.field = decoder.get_constant_offsets(&instruction).displacement_offset() as u8;
                step.operand = instruction.ip_rel_memory_address();
            }
            body.instruction_count += 1;
            body.stack.note(&instruction, offset, rows);
            recent.follow_flags(&instruction, &mut body);
            match self.classify(&instruction, &mut step, &recent, rows, start..start + code.len() as u64) {
                Ok(()) if step.action != Action::Relative || step.field != 0 => body.steps.push(step),
                Ok(()) => {}
                Err(obstacle) => body.obstacle = body.obstacle.or(Some(obstacle)),
            }
            ending = match step.action {
                Action::Call { .. } => Ending::Call,
                _ if step.ends_flow() => Ending::Closed,
                _ => Ending::FallsThrough,
            };
            if let Action::Call { .. } = step.action {
                recent = Recent::after(body.steps.len() - 1);
            } else {
                self.note_references(&instruction, &mut body, &mut recent);
                recent.follow_registers(&instruction, || is_on_stack(&instruction, rows.at(offset)));
            }
        }
        body.steps.push(Step::mark(code.len() as u32, Action::End(ending)));
        mark_loop_padding(&mut body, start);
        body.steps.shrink_to_fit();
        body
    }

    fn classify(
        &mut self,
        instruction: &Instruction,
        step: &mut Step,
        recent: &Recent,
        rows: &Rows,
        own: Range<u64>,
    ) -> Result<(), Obstacle> {
        let jump = |callee, condition| Action::Jump { callee, condition };
        let call = |callee| Action::Call { callee, flags_live: false };
        step.action = match instruction.code() {
            Code::INVALID => return Err(Obstacle::Undecodable),
            _ if instruction.memory_base() == Register::EIP => return Err(Obstacle::Immovable),
            Code::Retnq | Code::Retnq_imm16 => Action::Return,
            Code::Ud2 | Code::Ud1_r32_rm32 | Code::Hlt => Action::Trap,
            Code::Call_rel32_64 => call(self.direct(instruction, step, &own)),
            Code::Call_rm64 if recent.rax_is_tls_descriptor && instruction.memory_base() == Register::RAX => {
                call(Callee::TlsDescriptor)
            }
            Code::Call_rm64 => call(self.indirect(instruction, step, recent, rows)),
            Code::Jmp_rel8_64 | Code::Jmp_rel32_64 => {
                jump(self.direct(instruction, step, &own), Condition::Always)
            }
            Code::Jmp_rm64 => {
                let case = self.case(instruction, step, recent, &own);
                jump(
                    case.unwrap_or_else(|| self.indirect(instruction, step, recent, rows)),
                    Condition::Always,
                )
            }
            Code::Cmp_r64_rm64
                if instruction.segment_prefix() == Register::FS
                    && instruction.memory_displacement64() == SPLIT_STACK_LIMIT =>
            {
                self.references.splits_stack = true;
                return Err(Obstacle::Immovable);
            }
            // So clang's hardening passes its state on. After a call from a copy, that would poison the stack pointer.
            Code::Or_rm64_r64 if instruction.op0_register() == Register::RSP => {
                return Err(Obstacle::HardenedLoads);
            }
            _ => match instruction.flow_control() {
                FlowControl::ConditionalBranch if instruction.is_jcc_short_or_near() => {
                    let condition = Condition::Flags(instruction.condition_code() as u8 - 1);
                    jump(self.direct(instruction, step, &own), condition)
                }
                FlowControl::ConditionalBranch if own.contains(&instruction.near_branch_target()) => {
                    jump(self.direct(instruction, step, &own), Condition::Counter)
                }
                FlowControl::Next | FlowControl::Interrupt | FlowControl::Exception => Action::Relative,
                FlowControl::Call if instruction.op_count() == 0 => Action::Relative,
                FlowControl::XbeginXabortXend if instruction.mnemonic() != Mnemonic::Xbegin => {
                    Action::Relative
                }
                _ => return Err(Obstacle::Immovable),
            },
        };
        Ok(())
    }

    fn direct(&self, instruction: &Instruction, step: &mut Step, own: &Range<u64>) -> Callee {
        let target = instruction.near_branch_target();
        (step.operand, step.is_direct) = (target, true);
        if own.contains(&target) || self.starts.contains(&target) {
            return Callee::Code;
        }
        let slot = self.file.reader(target).and_then(|stub| plt::stub_slot(stub.bytes, target));
        slot.and_then(|slot| self.linked(slot)).unwrap_or(Callee::Code)
    }

    fn linked(&self, slot: u64) -> Option<Callee> {
        match self.slots.at(slot)? {
            Slot::Import(import) => Some(Callee::Import(import)),
            Slot::Function => Some(Callee::Linked),
            Slot::Constant(_) | Slot::TlsDescriptor => None,
        }
    }

    fn indirect(&self, instruction: &Instruction, step: &mut Step, recent: &Recent, rows: &Rows) -> Callee {
        if step.field != 0 {
            // Rust calls its own functions through the GOT.
            if let Some(Slot::Constant(target)) = self.slots.at(step.operand)
                && self.starts.contains(&target)
            {
                (step.operand, step.is_direct, step.field) = (target, true, 0);
                return Callee::Code;
            }
            return self.linked(step.operand).unwrap_or(Callee::Computed(Holder::Memory));
        }
        Callee::Computed(match instruction.op0_register() {
            Register::None if is_in_red_zone(instruction) => Holder::RedZone,
            Register::None if is_on_stack(instruction, rows.at(step.offset)) => Holder::Stack,
            Register::None => Holder::Memory,
            register => Holder::Register { register, is_fresh: recent.fresh & bit(register) != 0 },
        })
    }

    /// Knows the two ways in which compilers jump through the table of a `switch`.
    fn case(&self, jump: &Instruction, step: &mut Step, recent: &Recent, own: &Range<u64>) -> Option<Callee> {
        if recent.cases & bit(jump.op0_register()) != 0 {
            return Some(Callee::Case { flags_live: !recent.flags_are_spent });
        }
        if jump.memory_base() != Register::None || jump.memory_index_scale() != 8 {
            return None;
        }
        let mut table = self.file.reader(jump.memory_displacement64())?;
        step.operand = table.address;
        let mut targets = std::iter::from_fn(|| table.u64()).take(2);
        targets
            .any(|target| own.contains(&target) && target != own.start)
            .then_some(Callee::Case { flags_live: true })
    }

    fn note_references(&mut self, instruction: &Instruction, body: &mut Body, recent: &mut Recent) {
        let register = instruction.op0_register();
        recent.rax_is_tls_descriptor &= register != Register::RAX;
        if instruction.memory_base() != Register::RIP {
            let is_constant = matches!(instruction.op1_kind(), OpKind::Immediate32 | OpKind::Immediate32to64);
            if is_constant && !self.file.is_position_independent() && instruction.mnemonic() == Mnemonic::Mov
            {
                self.references
                    .taken
                    .extend(Some(instruction.immediate(1)).filter(|&of| self.file.is_code(of)));
            }
            return;
        }
        let address = instruction.ip_rel_memory_address();
        match (instruction.code(), self.slots.at(address)) {
            (Code::Lea_r64_m, Some(Slot::TlsDescriptor)) => recent.rax_is_tls_descriptor = true,
            (Code::Mov_r64_rm64, Some(Slot::Import(import))) => {
                body.import_loads.push(ImportLoad { address: instruction.ip(), register, import });
            }
            _ if !self.file.is_code(address) => {}
            _ if instruction.mnemonic() == Mnemonic::Lea => self.references.taken.push(address),
            _ => self.references.read.push(address),
        }
    }
}

fn mark_loop_padding(body: &mut Body, start: u64) {
    for index in 0..body.steps.len() {
        let jump = body.steps[index];
        let Some(head) = jump.jump_target().filter(|head| head.is_multiple_of(16)) else { continue };
        let Some(offset) = head.checked_sub(start).filter(|&offset| offset <= jump.offset.into()) else {
            continue;
        };
        if let Some(before) = body.step_from(offset).checked_sub(1).map(|before| &mut body.steps[before])
            && u64::from(before.end()) == offset
            && let Action::Padding { aligns_loop } = &mut before.action
        {
            *aligns_loop = true;
        }
    }
}
