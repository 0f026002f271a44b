//! From a sample's registers and the top of its stack to the call that was innermost.

use std::cell::Cell;
use std::ops::Range;

use vesper_image::{Image, ImageAddress, MappedAddress};
use vesper_protocol::Plain;
use vesper_protocol::message::LoadedObject;
use vesper_protocol::probes::{ModuleHeader, Origin, PT_VESPER};
use vesper_rewriter::{LONGEST_SITE, ends_in_site};
use vesper_unwind::{AddressSpace, Code, Register, Registers, StackCopy, Unwinder, Unwound};

use super::{Bodies, Modules};

const PT_LOAD: u32 = 1;

/// What a thread was doing. A number is a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hit {
    /// In the function or the import, or in code without probes that it called.
    Own(u32),
    /// In a site, or in a probe that reads no clock.
    Probe,
    /// In another module, beneath the function but not through one of its own imports. Zero if even that is unknown.
    Beyond(u32),
    /// In a .NET process, in code without probes. Its callers cannot be unwound.
    Unplaced,
    /// In the rest of the runtime, whose time is taken out already.
    Runtime,
}

/// The copied code of an instrumented file.
pub struct Copied {
    header: ModuleHeader,
    origins: Vec<Origin>,
}

impl Copied {
    pub fn read(image: &Image) -> Option<Copied> {
        let (header, _) = ModuleHeader::split_from(
            &image.read(image.segment_address(PT_VESPER)?, size_of::<ModuleHeader>()),
        )?;
        let table =
            image.read(ImageAddress(header.origins), header.origin_count as usize * size_of::<Origin>());
        let origins =
            table.chunks(size_of::<Origin>()).filter_map(|bytes| Some(Origin::split_from(bytes)?.0));
        Some(Copied { header, origins: origins.collect() })
    }

    /// The function's key, and the import's if a call to one returns there.
    fn keys_at(&self, address: u64) -> Option<(u32, u32)> {
        let offset = (self.header.code_start..self.header.code_end)
            .contains(&address)
            .then(|| address - self.header.code_start)?;
        let from = self.origins.partition_point(|origin| u64::from(origin.copy) <= offset).checked_sub(1)?;
        let key = self.origins[from..].iter().map(|origin| origin.key).find(|&key| key != 0)?;
        let origin = self.origins[from];
        Some((key, if u64::from(origin.copy) == offset { origin.import } else { 0 }))
    }
}

/// Where a process's modules lie.
#[derive(Clone, Default)]
pub struct Layout(Vec<(u64, u32)>);

impl Layout {
    pub fn new(objects: impl Iterator<Item = (LoadedObject, u32)>) -> Layout {
        let mut starts: Vec<_> = objects.map(|(object, module)| (object.start, module)).collect();
        starts.sort_unstable();
        Layout(starts)
    }
}

pub struct Space<'a> {
    pub layout: &'a Layout,
    pub modules: &'a Modules,
    pub bodies: &'a Bodies,
    pub quick_probes: Range<u64>,
    /// The last address that the unwinder found no original code at.
    pub stop: Cell<Option<u64>>,
}

impl<'a> Space<'a> {
    /// The module, its image, and the address as that states it.
    fn place(&self, address: u64) -> Option<(u32, &'a Image, u64)> {
        let starts = &self.layout.0;
        let &(start, module) = starts[..starts.partition_point(|&(start, _)| start <= address)].last()?;
        let image = self.modules.entries[module as usize].described.image.as_deref()?;
        Some((module, image, address - start + image.segment_address(PT_LOAD)?.0))
    }

    fn keys_at(&self, address: u64) -> Option<(u32, (u32, u32))> {
        let (module, _, address) = self.place(address)?;
        Some((module, self.modules.copied(module)?.keys_at(address)?))
    }

    fn follows_site(&self, address: u64) -> Option<bool> {
        let (module, _, address) = self.place(address)?;
        let image = self.modules.entries[module as usize].instrumented.as_ref()?;
        let before = image.read(ImageAddress(address.checked_sub(LONGEST_SITE as u64)?), LONGEST_SITE);
        Some(ends_in_site(&before, address, &self.modules.copied(module)?.header))
    }

    pub fn hit(&self, registers: Registers, mut stack: StackCopy, unwinder: &mut Unwinder) -> Hit {
        let ip = registers.get(Register::IP).unwrap_or(0);
        if self.quick_probes.contains(&ip) {
            return Hit::Probe;
        }
        if let Some(key) = self.bodies.key_at(ip) {
            return Hit::Own(key);
        }
        if let Some((_, (key, _))) = self.keys_at(ip) {
            // A sample names the instruction after the one that it had to wait for.
            return if self.follows_site(ip) == Some(true) { Hit::Probe } else { Hit::Own(key) };
        }
        if self.code_at(MappedAddress(ip)).is_some_and(|code| self.modules.is_runtime(code.module)) {
            return Hit::Runtime;
        }
        let mut frames = Unwound::default();
        self.stop.set(None);
        // It ends with a cut, at copied code or before.
        let _ = unwinder.unwind(registers, &mut &*self, &mut stack, &mut frames);
        let callee = frames.frames.last().map(|frame| frame.module);
        match self.stop.get().and_then(|inside_call| self.keys_at(inside_call + 1)) {
            Some((module, (key, 0))) if callee == Some(module) => Hit::Own(key),
            Some((_, (key, 0))) => Hit::Beyond(key),
            Some((_, (_, import))) => Hit::Own(import),
            None if self.bodies.exist() => Hit::Unplaced,
            None => Hit::Beyond(0),
        }
    }
}

impl AddressSpace for &Space<'_> {
    fn code_at(&self, address: MappedAddress) -> Option<Code<'_>> {
        self.stop.set(Some(address.0));
        let (module, image, address) = self.place(address.0).filter(|_| self.keys_at(address.0).is_none())?;
        self.stop.set(None);
        image.is_code(ImageAddress(address)).then_some(Code { module, address, image: Some(image) })
    }
}
