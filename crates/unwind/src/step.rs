use vesper_image::{CfaRule, RegisterRule, UnwindRow};

use crate::expression::evaluate;
use crate::{Cut, Memory, Register, Registers};

/// The caller's registers, by one row of an unwind table.
#[inline]
pub fn step(row: &UnwindRow, callee: &Registers, memory: &mut impl Memory) -> Result<Registers, Cut> {
    let cfa = match &row.cfa {
        CfaRule::Register { register, offset } => {
            callee.get(Register(*register)).ok_or(Cut::UnknownRegister)?.wrapping_add_signed(*offset)
        }
        CfaRule::Expression(bytes) => evaluate(bytes, None, callee, memory)?,
    };
    let mut caller = callee.preserved_by_calls();
    caller.set(Register::SP, cfa);
    for (number, rule) in &row.registers {
        let register = Register(*number);
        match recover(register, rule, cfa, callee, memory) {
            Ok(value) => caller.set(register, value),
            Err(cut) if register == Register::IP => return Err(cut),
            Err(_) => caller.forget(register),
        }
    }
    Ok(caller)
}

#[inline]
fn recover(
    register: Register,
    rule: &RegisterRule,
    cfa: u64,
    callee: &Registers,
    memory: &mut impl Memory,
) -> Result<u64, Cut> {
    let current = |register| callee.get(register).ok_or(Cut::UnknownRegister);
    let slot = match rule {
        RegisterRule::Offset(offset) => cfa.wrapping_add_signed(*offset),
        RegisterRule::Expression(bytes) => evaluate(bytes, Some(cfa), callee, memory)?,
        RegisterRule::Undefined => return Err(Cut::UnknownRegister),
        RegisterRule::SameValue => return current(register),
        RegisterRule::Register(other) => return current(Register(*other)),
        RegisterRule::ValOffset(offset) => return Ok(cfa.wrapping_add_signed(*offset)),
        RegisterRule::ValExpression(bytes) => return evaluate(bytes, Some(cfa), callee, memory),
    };
    match memory.read(slot) {
        Some(value) => Ok(value),
        // Compilers leave a register's rule in force after the epilogue has popped it. The slot is then
        // just under the stack pointer, outside the kernel's copy, and the register already has its value.
        None if register != Register::IP && callee.is_in_red_zone(slot) => current(register),
        None => Err(Cut::OutOfReach),
    }
}
