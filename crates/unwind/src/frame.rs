use vesper_image::MappedAddress;

/// Where a frame is executing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CodeAddress {
    /// The innermost frame, or one that a signal interrupted.
    InstructionPointer(MappedAddress),
    ReturnAddress(MappedAddress),
}

impl CodeAddress {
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
