//! What is asked of .NET, through `ICorProfilerInfo9`. The numbers are its slots.

use core::ops::Range;
use core::ptr::null_mut;

use vesper_protocol::area::Word;

use super::com::Guid;

const INFO_9: Guid = Guid::new(0x008170db_f8cc_4796_9a51_dc8aa0b47012);
/// A method has one for each tier, and for each loop that was entered on the stack.
const MOST_BODIES: usize = 64;

static INFO: Word = Word::new(0);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct FunctionId(pub u64);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct ModuleId(pub u64);

/// Gives the number that a method's hooks are called with, and says whether it has any.
pub type Mapper = extern "C" fn(FunctionId, usize, &mut i32) -> u64;

pub struct ModuleInfo<'a> {
    pub base: u64,
    /// It lies in memory as in its file, and not by its sections' addresses.
    pub is_flat: bool,
    /// The path, or only a name if it was not loaded from a file.
    pub name: &'a [u16],
}

impl ModuleInfo<'_> {
    /// `buffer` needs three bytes for each unit of the name.
    pub fn path<'a>(&self, buffer: &'a mut [u8]) -> &'a [u8] {
        let characters = char::decode_utf16(self.name.iter().copied()).flatten();
        let length = characters.fold(0, |at, it| at + it.encode_utf8(&mut buffer[at..]).len());
        &buffer[..length]
    }
}

#[derive(Clone, Copy)]
pub struct Info(pub(super) u64);

/// `None` for a failure.
macro_rules! call {
    ($object:expr, $slot:literal $(, $argument:expr => $kind:ty)*) => {
        // SAFETY: the object is .NET's, and its method in that slot takes these arguments.
        unsafe {
            let method = *(*($object.0 as *const *const usize)).add($slot);
            (core::mem::transmute::<usize, extern "C" fn(u64 $(, $kind)*) -> $crate::clr::com::Outcome>(method)($object.0 $(, $argument)*) >= 0)
                .then_some(())
        }
    };
}
pub(super) use call;

impl Info {
    /// # Safety
    /// `unknown` is what .NET has passed to `Initialize`.
    pub unsafe fn keep(unknown: u64) -> Option<Info> {
        let mut info = 0;
        call!(Info(unknown), 0, &INFO_9 => &Guid, &mut info => &mut u64)?;
        INFO.set(info);
        Info::get()
    }

    pub fn get() -> Option<Info> {
        Some(Info(INFO.get())).filter(|info| info.0 != 0)
    }

    pub fn set_events(self, mask: u32) -> Option<()> {
        call!(self, 16, mask => u32)
    }

    pub fn set_hooks(self, mapper: Mapper, [enter, leave]: [u64; 2]) -> Option<()> {
        call!(self, 59, mapper => Mapper, 0 => usize)?;
        call!(self, 61, enter => u64, leave => u64, leave => u64)
    }

    /// The module that defines it, and its token there.
    pub fn definition(self, function: FunctionId) -> Option<(ModuleId, u32)> {
        let (mut module, mut token) = (0, 0);
        call!(self, 15, function.0 => u64, null_mut() => *mut u64, &mut module => &mut u64, &mut token => &mut u32)?;
        Some((ModuleId(module), token))
    }

    /// `None` for a module that the program is making as it runs.
    pub fn module(self, module: ModuleId, name: &mut [u16]) -> Option<ModuleInfo<'_>> {
        const DYNAMIC: u32 = 0x4;
        const FLAT_LAYOUT: u32 = 0x20;
        let (mut base, mut length, mut assembly, mut flags) = (0, 0, 0, 0);
        call!(self, 70, module.0 => u64, &mut base => &mut u64, name.len() as u32 => u32, &mut length => &mut u32,
            name.as_mut_ptr() => *mut u16, &mut assembly => &mut u64, &mut flags => &mut u32)?;
        let name = name.split(|&unit| unit == 0).next()?;
        (base != 0 && flags & DYNAMIC == 0).then_some(ModuleInfo {
            base,
            is_flat: flags & FLAT_LAYOUT != 0,
            name,
        })
    }

    /// With its header. It stays for as long as the module.
    pub fn il_body(self, module: ModuleId, token: u32) -> Option<&'static [u8]> {
        let (mut start, mut size) = (0, 0);
        call!(self, 22, module.0 => u64, token => u32, &mut start => &mut u64, &mut size => &mut u32)?;
        // SAFETY: .NET has given the place and its size.
        (start != 0).then(|| unsafe { core::slice::from_raw_parts(start as *const u8, size as usize) })
    }

    /// Gives `each` all the code that the JIT has made for it so far.
    pub fn bodies(self, function: FunctionId, mut each: impl FnMut(Range<u64>)) -> Option<()> {
        let (mut starts, mut count) = ([0u64; MOST_BODIES], 0);
        call!(self, 90, function.0 => u64, 0 => u64, MOST_BODIES as u32 => u32, &mut count => &mut u32,
            starts.as_mut_ptr() => *mut u64)?;
        for &start in starts.iter().take(count as usize) {
            let (mut parts, mut count) = ([[0u64; 2]; 2], 0);
            let found = call!(self, 92, start => u64, 2 => u32, &mut count => &mut u32, parts.as_mut_ptr() => *mut [u64; 2]);
            let parts = parts.iter().take(found.map_or(0, |()| count as usize));
            parts.for_each(|&[start, size]| each(start..start + size));
        }
        Some(())
    }
}
