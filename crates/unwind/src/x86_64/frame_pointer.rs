//! The way out of code that has no unwind information, but whose frames all start with `push rbp; mov rbp, rsp`.
//!
//! Following `rbp` before the frame is built, or where none ever is, would skip the caller. So the instructions
//! are followed from the entry up to each such start.

use std::collections::HashSet;

use iced_x86::{FlowControl, Register as Iced};
use vesper_image::{CfaRule, RegisterRule, UnwindRow};

use super::code::{CodeSlice, MachineCode, as_register_move};
use crate::Register;

const MAX_INSTRUCTIONS: usize = 2000;

pub fn row_by_frame_pointer(function: CodeSlice, address: u64) -> UnwindRow {
    let returns =
        function.instruction(address).is_some_and(|next| next.flow_control() == FlowControl::Return);
    let is_after_frame = returns && function.bytes(address.wrapping_sub(1), 1) == b"\x5d";
    let (base, offset, frame_pointer) =
        match is_after_frame.then_some(0).or_else(|| frameless_depth(function, address)) {
            Some(depth) => (Register::SP, depth + 8, RegisterRule::SameValue),
            None => (Register::FP, 16, RegisterRule::Offset(-16)),
        };
    let rule = |register: Register| {
        (register.0, if register == Register::FP { frame_pointer.clone() } else { RegisterRule::Undefined })
    };
    let registers =
        Register::CALLEE_SAVED.map(rule).into_iter().chain([(Register::IP.0, RegisterRule::Offset(-8))]);
    UnwindRow {
        cfa: CfaRule::Register { register: base.0, offset },
        registers: registers.collect(),
        signal_frame: false,
    }
}

/// The bytes pushed at `target`, if that can be reached with no frame.
fn frameless_depth(function: CodeSlice, target: u64) -> Option<i64> {
    let (mut ways, mut seen) = (vec![(function.start, 0)], HashSet::new());
    while let Some((address, depth)) = ways.pop().filter(|_| seen.len() < MAX_INSTRUCTIONS) {
        if address == target {
            return Some(depth);
        }
        let Some(instruction) = function.instruction(address).filter(|_| seen.insert(address)) else {
            continue;
        };
        let (next, branch) = (instruction.next_ip(), instruction.near_branch_target());
        match (instruction.flow_control(), as_register_move(&instruction)) {
            (_, Some((Iced::RSP, Iced::RSP, amount))) => ways.push((next, depth - amount)),
            (_, Some((Iced::RBP | Iced::RSP, ..))) => {}
            (FlowControl::Next, _) => {
                ways.push((next, depth - i64::from(instruction.stack_pointer_increment())))
            }
            // V8's baseline code begins with a call that builds the frame for it.
            (FlowControl::Call | FlowControl::IndirectCall, _) if depth > 0 => ways.push((next, depth)),
            (FlowControl::UnconditionalBranch, _) => ways.push((branch, depth)),
            (FlowControl::ConditionalBranch, _) => ways.extend([(branch, depth), (next, depth)]),
            _ => {}
        }
    }
    None
}
