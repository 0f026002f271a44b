use vesper_image::MappedAddress;

use crate::{Register, Registers};

/// Where a frame is executing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CodeAddress {
    /// The innermost frame, or one that a signal interrupted.
    InstructionPointer(MappedAddress),
    ReturnAddress(MappedAddress),
}

impl CodeAddress {
    pub fn is_call(self) -> bool {
        matches!(self, CodeAddress::ReturnAddress(_))
    }

    /// The instruction that runs next.
    pub(crate) fn next(self) -> u64 {
        let (CodeAddress::InstructionPointer(address) | CodeAddress::ReturnAddress(address)) = self;
        address.0
    }

    /// The same place in a copy of the code.
    pub fn moved_by(mut self, distance: u64) -> CodeAddress {
        let (CodeAddress::InstructionPointer(address) | CodeAddress::ReturnAddress(address)) = &mut self;
        address.0 = address.0.wrapping_add(distance);
        self
    }

    /// A byte of the instruction in progress. A call can be the last instruction of its function, so the
    /// return address itself may belong to the next one.
    pub fn lookup(self) -> MappedAddress {
        match self {
            CodeAddress::InstructionPointer(address) => address,
            CodeAddress::ReturnAddress(address) => MappedAddress(address.0.wrapping_sub(1)),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    /// The key that the address space gave.
    pub module: u32,
    /// The module's own address for [`CodeAddress::lookup`].
    pub address: u64,
    /// The address is inside a call, rather than at the start of an instruction.
    pub is_call: bool,
}

/// A stack's frames, innermost first.
#[derive(Clone, Debug, Default)]
pub struct Unwound {
    pub frames: Vec<Frame>,
    /// One for each frame.
    pub stack_pointers: Vec<u64>,
}

impl Unwound {
    pub fn clear(&mut self) {
        self.frames.clear();
        self.stack_pointers.clear();
    }

    /// How many bytes of stack the frames cover.
    pub fn extent(&self) -> u64 {
        self.stack_pointers
            .first()
            .zip(self.stack_pointers.last())
            .map_or(0, |(inner, outer)| inner.abs_diff(*outer))
    }

    pub(crate) fn push(&mut self, frame: Frame, registers: &Registers) {
        self.frames.push(frame);
        self.stack_pointers.push(registers.get(Register::SP).unwrap_or_default());
    }
}

/// Why a stack could not be finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cut {
    /// The stack goes on in memory that the reader does not have.
    OutOfReach,
    /// An address lies in no executable mapping.
    Unmapped,
    /// Nothing says how to leave a frame of this module.
    NoUnwindInfo {
        module: u32,
    },
    /// The way out needs a register that was not captured.
    UnknownRegister,
    /// The rules and the stack do not agree.
    Inconsistent,
    NullReturnAddress,
    TooDeep,
}
