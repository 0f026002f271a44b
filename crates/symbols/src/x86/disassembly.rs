use iced_x86::{Formatter, IntelFormatter, OpKind};

use super::instructions;

pub(crate) const LONGEST_INSTRUCTION: usize = 15;

/// An address in an instruction that may have a name.
pub(crate) enum Reference {
    Branch(u64),
    Memory(u64),
}

pub(crate) struct Disassembler(IntelFormatter);

impl Disassembler {
    pub fn new() -> Disassembler {
        let mut formatter = IntelFormatter::new();
        let options = formatter.options_mut();
        options.set_hex_prefix("0x");
        options.set_hex_suffix("");
        options.set_uppercase_hex(false);
        options.set_space_after_operand_separator(true);
        options.set_branch_leading_zeros(false);
        options.set_show_branch_size(false);
        options.set_rip_relative_addresses(true);
        Disassembler(formatter)
    }

    /// The first instruction of `code`, in Intel syntax.
    pub fn text(
        &mut self,
        code: &[u8],
        address: u64,
        name: impl FnOnce(Reference) -> Option<String>,
    ) -> Option<String> {
        let instruction =
            instructions(code, address).next().filter(|instruction| !instruction.is_invalid())?;
        let mut text = String::new();
        self.0.format(&instruction, &mut text);
        let name = if instruction.op0_kind() == OpKind::NearBranch64 {
            name(Reference::Branch(instruction.near_branch64()))
        } else if instruction.is_ip_rel_memory_operand() {
            name(Reference::Memory(instruction.ip_rel_memory_address()))
        } else {
            None
        };
        Some(match name {
            Some(name) => format!("{text} <{name}>"),
            None => text,
        })
    }
}
