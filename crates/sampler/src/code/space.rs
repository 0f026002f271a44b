use std::cell::Cell;

use vesper_image::MappedAddress;
use vesper_unwind::{AddressSpace, Code, CodeAddress, Generated};

use super::Region;
use crate::generated::{Context, GeneratedCode};

/// A process's code, as the unwinder asks of it.
pub struct Space<'a> {
    generated: &'a mut GeneratedCode,
    context: Context<'a>,
    last: Cell<Option<&'a Region>>,
}

impl<'a> Space<'a> {
    /// For one stack.
    pub fn new(generated: &'a mut GeneratedCode, context: Context<'a>) -> Space<'a> {
        generated.begin_sample();
        Space { generated, context, last: Cell::new(None) }
    }
}

impl AddressSpace for Space<'_> {
    #[inline]
    fn code_at(&self, MappedAddress(address): MappedAddress) -> Option<Code<'_>> {
        let last = self.last.get().filter(|last| last.range.contains(&address));
        let region = last.or_else(|| self.context.map.find(address))?;
        self.last.set(Some(region));
        Some(Code {
            module: region.module,
            address: region.bias.map_or(0, |bias| address.wrapping_sub(bias)),
            image: self.context.modules.image(region.module),
        })
    }

    #[inline]
    fn generated_at(&mut self, address: CodeAddress, is_in_image: bool) -> Option<Generated> {
        self.generated.at(address, is_in_image, &mut self.context)
    }
}
