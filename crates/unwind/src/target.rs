use vesper_image::{Image, MappedAddress};

use crate::{CodeAddress, Generated};

/// What lies at a mapped address.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    /// Stands for one build of one module in every process, since rules are cached by it.
    pub module: u32,
    pub address: u64,
    /// With an image, `address` is as that image states it.
    pub image: Option<&'a Image>,
}

pub trait AddressSpace {
    fn code_at(&self, address: MappedAddress) -> Option<Code<'_>>;

    /// Asked where there is no image, and with `is_in_image` where the image has no unwind entry.
    fn generated_at(&mut self, _address: CodeAddress, _is_in_image: bool) -> Option<Generated> {
        None
    }
}

pub trait Memory {
    fn read(&mut self, address: u64) -> Option<u64>;
}

/// Bytes of a stack that were copied from `start` upwards.
#[derive(Clone, Copy)]
pub struct StackCopy<'a> {
    pub start: u64,
    pub bytes: &'a [u8],
}

impl Memory for StackCopy<'_> {
    #[inline]
    fn read(&mut self, address: u64) -> Option<u64> {
        let offset = usize::try_from(address.checked_sub(self.start)?).ok()?;
        self.bytes.get(offset..)?.first_chunk().copied().map(u64::from_le_bytes)
    }
}
