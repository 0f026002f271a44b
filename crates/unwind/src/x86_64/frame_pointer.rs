//! The way out of code that has no unwind information, but whose frames all start with `push rbp; mov rbp, rsp`.
//!
//! Following `rbp` before the frame is built, after it is left, or where none ever is, would skip the caller. So the
//! instructions are followed from the address to a return, or else to the address from where there is no frame.

use std::collections::HashSet;

use iced_x86::{FlowControl, Instruction, Mnemonic, Register as Iced};
use vesper_image::{CfaRule, RegisterRule, UnwindRow};

use super::code::{CodeSlice, MachineCode, as_register_move, written_registers};
use crate::Register;

const MAX_INSTRUCTIONS: usize = 2000;
const LONGEST_EPILOGUE: usize = 16;
/// `mov rsp, rbp; pop rbp`, in both encodings. Unlike `leave`, it is too long to be found inside other instructions.
const FRAME_ENDS: [&[u8]; 2] = [b"\x48\x8b\xe5\x5d", b"\x48\x89\xec\x5d"];
/// In bytes, from the end of a frame to the jump of a tail call.
const LONGEST_TAIL: u64 = 256;

/// Where the return address is while there is no frame.
#[derive(Clone, Copy)]
enum Place {
    /// So many bytes above `rsp`.
    Stack(i64),
    /// V8 keeps it there while it adds or drops arguments.
    Register(Iced),
    Unknown,
}

/// `None` where there is no frame, and no telling where the return address is.
pub fn row_by_frame_pointer(function: CodeSlice, address: u64, after_call: bool) -> Option<UnwindRow> {
    let Some(place) =
        place_by_way_out(function, address).or_else(|| place_by_way_in(function, address, after_call))
    else {
        return Some(row(Register::FP, 16, RegisterRule::Offset(-16), RegisterRule::Offset(-8)));
    };
    let (offset, return_address) = match place {
        Place::Stack(depth) => (depth + 8, RegisterRule::Offset(-8)),
        Place::Register(register) => (8, RegisterRule::Register(Register::of(register)?.0)),
        Place::Unknown => return None,
    };
    Some(row(Register::SP, offset, RegisterRule::SameValue, return_address))
}

fn row(base: Register, offset: i64, frame_pointer: RegisterRule, return_address: RegisterRule) -> UnwindRow {
    let rule = |register: Register| {
        (register.0, if register == Register::FP { frame_pointer.clone() } else { RegisterRule::Undefined })
    };
    let registers = Register::CALLEE_SAVED.map(rule).into_iter().chain([(Register::IP.0, return_address)]);
    UnwindRow {
        cfa: CfaRule::Register { register: base.0, offset },
        registers: registers.collect(),
        signal_frame: false,
    }
}

impl Place {
    /// Past an instruction: forwards if `sign` is 1, and backwards if it is -1, where a push and a pop swap roles.
    fn across(self, instruction: &Instruction, sign: i64) -> Place {
        let (written, operand) = (written_registers(instruction), instruction.op0_register());
        let is_push_or_pop = matches!(instruction.mnemonic(), Mnemonic::Push | Mnemonic::Pop);
        let growth = match as_register_move(instruction) {
            Some((Iced::RSP, Iced::RSP, amount)) => Some(-amount),
            _ if is_push_or_pop => Some(-i64::from(instruction.stack_pointer_increment())),
            _ => (!written.contains(&Iced::RSP)).then_some(0),
        };
        match (self, growth.map(|growth| growth * sign)) {
            (Place::Stack(0), Some(-8)) if is_push_or_pop => Place::Register(operand),
            (Place::Stack(depth), Some(growth)) if depth + growth >= 0 => Place::Stack(depth + growth),
            (Place::Register(register), Some(8)) if is_push_or_pop && operand == register => Place::Stack(0),
            (Place::Register(register), _) if !written.contains(&register) => self,
            _ => Place::Unknown,
        }
    }
}

/// If a return follows with no frame to leave on the way.
fn place_by_way_out(function: CodeSlice, mut address: u64) -> Option<Place> {
    let mut way = Vec::new();
    while way.len() < LONGEST_EPILOGUE {
        let instruction = function.instruction(address)?;
        address = match instruction.flow_control() {
            FlowControl::Return => {
                return Some(way.iter().rfold(Place::Stack(0), |place, it| place.across(it, -1)));
            }
            _ if written_registers(&instruction).contains(&Iced::RBP) => return None,
            FlowControl::Next | FlowControl::ConditionalBranch => instruction.next_ip(),
            FlowControl::UnconditionalBranch => instruction.near_branch_target(),
            _ => return None,
        };
        way.push(instruction);
    }
    None
}

/// If `target` can be reached with no frame, from the entry or from the end of one.
fn place_by_way_in(function: CodeSlice, target: u64, after_call: bool) -> Option<Place> {
    let near = target.saturating_sub(LONGEST_TAIL).max(function.start);
    let bytes = function.bytes(near, target.saturating_sub(near) as usize);
    let ends = (near + 4..).zip(bytes.windows(4)).filter(|(_, bytes)| FRAME_ENDS.contains(bytes));
    let starts = ends.map(|(address, _)| address).chain([function.start]);
    let (mut ways, mut seen) = (Vec::from_iter(starts.map(|it| (it, Place::Stack(0)))), HashSet::new());
    while let Some((address, place)) = ways.pop().filter(|_| seen.len() < MAX_INSTRUCTIONS) {
        if address == target {
            return Some(place);
        }
        let Some(instruction) = function.instruction(address).filter(|_| seen.insert(address)) else {
            continue;
        };
        let (next, branch) = (instruction.next_ip(), instruction.near_branch_target());
        match (instruction.flow_control(), place) {
            (FlowControl::Next, _) if matches!(as_register_move(&instruction), Some((Iced::RBP, ..))) => {}
            (FlowControl::Next, _) => ways.push((next, place.across(&instruction, 1))),
            (FlowControl::Call | FlowControl::IndirectCall, Place::Stack(1..)) => ways.push((next, place)),
            // V8's baseline code begins with a call that builds the frame for it, or has yet to.
            (FlowControl::Call | FlowControl::IndirectCall, _) if after_call && next == target => {
                return Some(Place::Unknown);
            }
            (FlowControl::UnconditionalBranch, _) => ways.push((branch, place)),
            (FlowControl::ConditionalBranch, _) => ways.extend([(branch, place), (next, place)]),
            _ => {}
        }
    }
    None
}
