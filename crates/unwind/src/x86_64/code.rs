use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind, Register};
use vesper_image::{Image, ImageAddress};

const MAX_INSTRUCTION_LENGTH: usize = 15;

/// Machine code, by the addresses that its image states.
pub trait MachineCode {
    /// Up to `length` bytes.
    fn bytes(&self, address: u64, length: usize) -> Vec<u8>;

    fn instruction(&self, address: u64) -> Option<Instruction> {
        let bytes = self.bytes(address, MAX_INSTRUCTION_LENGTH);
        Some(decoder(&bytes, address).decode()).filter(|instruction| !instruction.is_invalid())
    }
}

pub struct ImageCode<'a>(pub &'a Image);

impl MachineCode for ImageCode<'_> {
    fn bytes(&self, address: u64, length: usize) -> Vec<u8> {
        self.0.read(ImageAddress(address), length)
    }
}

/// Code that has been copied from `start` onwards.
#[derive(Clone, Copy)]
pub struct CodeSlice<'a> {
    pub start: u64,
    pub bytes: &'a [u8],
}

impl CodeSlice<'_> {
    pub(crate) fn contains(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.bytes.len() as u64
    }
}

impl MachineCode for CodeSlice<'_> {
    fn bytes(&self, address: u64, length: usize) -> Vec<u8> {
        let rest = self.bytes.get(address.wrapping_sub(self.start) as usize..).unwrap_or_default();
        rest[..length.min(rest.len())].to_vec()
    }
}

pub fn decoder(bytes: &[u8], address: u64) -> Decoder<'_> {
    Decoder::with_ip(64, bytes, address, DecoderOptions::NONE)
}

/// For an instruction that sets a register to another plus a constant: both registers and the constant.
pub fn as_register_move(instruction: &Instruction) -> Option<(Register, Register, i64)> {
    let target = instruction.op0_register();
    if !target.is_gpr64() {
        return None;
    }
    let constant = || instruction.immediate(1) as i64;
    match (instruction.mnemonic(), instruction.op1_kind()) {
        (Mnemonic::Add, OpKind::Immediate8to64 | OpKind::Immediate32to64) => {
            Some((target, target, constant()))
        }
        (Mnemonic::Sub, OpKind::Immediate8to64 | OpKind::Immediate32to64) => {
            Some((target, target, -constant()))
        }
        (Mnemonic::Mov, OpKind::Register) => Some((target, instruction.op1_register(), 0)),
        (Mnemonic::Lea, _) => memory_operand(instruction).map(|(base, offset)| (target, base, offset)),
        _ => None,
    }
}

/// The base register and displacement of a memory operand that has nothing else.
pub fn memory_operand(instruction: &Instruction) -> Option<(Register, i64)> {
    let base = instruction.memory_base();
    (base.is_gpr64() && instruction.memory_index() == Register::None)
        .then(|| (base, instruction.memory_displacement64() as i64))
}

/// The full registers that an instruction may change.
pub fn written_registers(instruction: &Instruction) -> Vec<Register> {
    use iced_x86::OpAccess::{CondWrite, ReadCondWrite, ReadWrite, Write};
    let mut factory = iced_x86::InstructionInfoFactory::new();
    let used = factory.info(instruction).used_registers().iter();
    used.filter(|used| matches!(used.access(), Write | CondWrite | ReadWrite | ReadCondWrite))
        .map(|used| used.register().full_register())
        .collect()
}
