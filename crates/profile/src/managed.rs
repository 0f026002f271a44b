/// A place in a module of kind [`Assembly`](crate::ModuleKind::Assembly). It holds no native address, so all the
/// tiers and instantiations of a method are one function, whichever method recorded them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ManagedAddress {
    /// The method's metadata token, `0x06` and its row.
    pub token: u32,
    /// `None` stands for the whole method, or for a place in it that is not known.
    pub il_offset: Option<u32>,
}

impl ManagedAddress {
    pub fn method(token: u32) -> ManagedAddress {
        ManagedAddress { token, il_offset: None }
    }
}

impl From<ManagedAddress> for u64 {
    fn from(address: ManagedAddress) -> u64 {
        u64::from(address.token) << 32
            | u64::from(address.il_offset.map_or(0, |offset| offset.wrapping_add(1)))
    }
}

impl From<u64> for ManagedAddress {
    fn from(address: u64) -> ManagedAddress {
        ManagedAddress { token: (address >> 32) as u32, il_offset: (address as u32).checked_sub(1) }
    }
}
