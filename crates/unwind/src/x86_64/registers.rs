/// A register, by its DWARF number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(pub u16);

impl Register {
    pub const RAX: Register = Register(0);
    pub const RDX: Register = Register(1);
    pub const RCX: Register = Register(2);
    pub const RBX: Register = Register(3);
    pub const RSI: Register = Register(4);
    pub const RDI: Register = Register(5);
    pub const FP: Register = Register(6);
    pub const SP: Register = Register(7);
    pub const R8: Register = Register(8);
    pub const R9: Register = Register(9);
    pub const R10: Register = Register(10);
    pub const R11: Register = Register(11);
    pub const R12: Register = Register(12);
    pub const R13: Register = Register(13);
    pub const R14: Register = Register(14);
    pub const R15: Register = Register(15);
    pub const IP: Register = Register(16);

    pub(crate) const CALLEE_SAVED: [Register; 6] =
        [Self::RBX, Self::FP, Self::R12, Self::R13, Self::R14, Self::R15];

    pub(super) fn of(register: iced_x86::Register) -> Option<Register> {
        use iced_x86::Register::*;
        let order = [RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15];
        order.iter().position(|&it| it == register).map(|number| Register(number as u16))
    }
}

const COUNT: usize = 17;
const RED_ZONE: u64 = 128;

/// The registers of one frame. Any of them may be unknown.
#[derive(Clone, Copy, Debug, Default)]
pub struct Registers {
    values: [u64; COUNT],
    known: u32,
}

impl Registers {
    #[inline]
    pub fn get(&self, register: Register) -> Option<u64> {
        self.values.get(usize::from(register.0)).copied().filter(|_| self.known & (1 << register.0) != 0)
    }

    /// Vector registers are ignored: no frame is found through one.
    #[inline]
    pub fn set(&mut self, register: Register, value: u64) {
        if let Some(slot) = self.values.get_mut(usize::from(register.0)) {
            *slot = value;
            self.known |= 1 << register.0;
        }
    }

    pub(crate) fn forget(&mut self, register: Register) {
        self.known &= !1u32.checked_shl(register.0.into()).unwrap_or(0);
    }

    #[inline]
    pub(crate) fn preserved_by_calls(&self) -> Registers {
        let mask = Register::CALLEE_SAVED.iter().fold(0, |mask, register| mask | 1 << register.0);
        Registers { values: self.values, known: self.known & mask }
    }

    pub(crate) fn is_in_red_zone(&self, address: u64) -> bool {
        self.get(Register::SP).is_some_and(|sp| (1..=RED_ZONE).contains(&sp.wrapping_sub(address)))
    }
}

impl FromIterator<(Register, u64)> for Registers {
    fn from_iter<I: IntoIterator<Item = (Register, u64)>>(values: I) -> Registers {
        let mut registers = Registers::default();
        values.into_iter().for_each(|(register, value)| registers.set(register, value));
        registers
    }
}
