use gimli::{Encoding, EndianSlice, EvaluationResult, Expression, Format, LittleEndian, Location, Value};

use crate::{Cut, Memory, Register, Registers};

const ENCODING: Encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 4 };
const MAX_OPERATIONS: u32 = 256;

/// Evaluates a DWARF expression of an unwind table. A register's rule starts with the CFA on the stack.
pub fn evaluate(
    bytes: &[u8],
    cfa: Option<u64>,
    registers: &Registers,
    memory: &mut impl Memory,
) -> Result<u64, Cut> {
    let mut evaluation = Expression(EndianSlice::new(bytes, LittleEndian)).evaluation(ENCODING);
    evaluation.set_max_iterations(MAX_OPERATIONS);
    if let Some(cfa) = cfa {
        evaluation.set_initial_value(cfa);
    }
    let mut state = evaluation.evaluate();
    loop {
        state = match state.map_err(|_| Cut::Inconsistent)? {
            EvaluationResult::Complete => break,
            EvaluationResult::RequiresMemory { address, size: size @ 1..=8, .. } => {
                let word = memory.read(address).ok_or(Cut::OutOfReach)?;
                evaluation.resume_with_memory(Value::Generic(word & (u64::MAX >> (64 - 8 * size))))
            }
            EvaluationResult::RequiresRegister { register, .. } => {
                let value = registers.get(Register(register.0)).ok_or(Cut::UnknownRegister)?;
                evaluation.resume_with_register(Value::Generic(value))
            }
            _ => return Err(Cut::Inconsistent),
        };
    }
    match evaluation.as_result().first().map(|piece| &piece.location) {
        Some(Location::Address { address }) => Ok(*address),
        _ => Err(Cut::Inconsistent),
    }
}
