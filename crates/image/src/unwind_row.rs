use gimli::{BaseAddresses, FrameDescriptionEntry, UnwindContext, UnwindExpression, UnwindSection};

use crate::unwind_tables::Slice;

/// How to find the caller's registers at one instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnwindRow {
    pub cfa: CfaRule,
    /// By DWARF number: only the registers that the table mentions.
    pub registers: Vec<(u16, RegisterRule)>,
    /// The caller was interrupted by a signal, so its address is not a return address.
    pub signal_frame: bool,
}

/// The canonical frame address: the stack pointer just before the call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CfaRule {
    Register { register: u16, offset: i64 },
    Expression(Box<[u8]>),
}

/// The rules of DWARF 5, section 6.4.1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RegisterRule {
    /// For the return address, this marks the root of the stack.
    Undefined,
    SameValue,
    Offset(i64),
    ValOffset(i64),
    Register(u16),
    Expression(Box<[u8]>),
    ValExpression(Box<[u8]>),
}

impl UnwindRow {
    pub(crate) fn evaluate<'data>(
        section: &impl UnwindSection<Slice<'data>>,
        bases: &BaseAddresses,
        entry: &FrameDescriptionEntry<Slice<'data>>,
        address: u64,
    ) -> Option<UnwindRow> {
        let mut context = UnwindContext::new();
        let row = entry.unwind_info_for_address(section, bases, &mut context, address).ok()?;
        let bytes =
            |expression: &UnwindExpression<usize>| Some(Box::from(expression.get(section).ok()?.0.slice()));
        let cfa = match row.cfa() {
            gimli::CfaRule::RegisterAndOffset { register, offset } => {
                CfaRule::Register { register: register.0, offset: *offset }
            }
            gimli::CfaRule::Expression(expression) => CfaRule::Expression(bytes(expression)?),
        };
        let registers = row.registers().map(|(register, rule)| {
            let rule = match rule {
                gimli::RegisterRule::Undefined => RegisterRule::Undefined,
                gimli::RegisterRule::SameValue => RegisterRule::SameValue,
                gimli::RegisterRule::Offset(offset) => RegisterRule::Offset(*offset),
                gimli::RegisterRule::ValOffset(offset) => RegisterRule::ValOffset(*offset),
                gimli::RegisterRule::Register(other) => RegisterRule::Register(other.0),
                gimli::RegisterRule::Expression(expression) => RegisterRule::Expression(bytes(expression)?),
                gimli::RegisterRule::ValExpression(expression) => {
                    RegisterRule::ValExpression(bytes(expression)?)
                }
                _ => return None,
            };
            Some((register.0, rule))
        });
        let registers = registers.collect::<Option<_>>()?;
        Some(UnwindRow { cfa, registers, signal_frame: entry.is_signal_trampoline() })
    }
}
