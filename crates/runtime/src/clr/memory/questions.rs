use core::ptr::null_mut;

use crate::clr::com::Guid;
use crate::clr::info::{Info, ModuleId, call};

/// `COR_PRF_GC_GENERATION_RANGE`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Region {
    pub generation: u32,
    pub start: u64,
    used: u64,
    pub reserved: u64,
}

/// `COR_PRF_EVENTPIPE_PROVIDER_CONFIG`.
#[repr(C)]
struct Provider {
    name: *const u16,
    keywords: u64,
    level: u32,
    filter: *const u16,
}

impl Info {
    /// An address in the code of .NET's runtime.
    pub fn some_code(self) -> u64 {
        // SAFETY: the object begins with its table of methods.
        unsafe { **(self.0 as *const *const u64) }
    }

    pub fn set_both_events(self, low: u32, high: u32) -> Option<()> {
        call!(self, 82, low => u32, high => u32)
    }

    pub fn major_version(self) -> Option<u16> {
        let mut major = 0;
        call!(self, 67, 0 => usize, 0 => usize, &mut major => &mut u16, 0 => usize, 0 => usize, 0 => usize, 0 => usize,
            0 => usize, 0 => usize)?;
        Some(major)
    }

    pub fn current_thread(self) -> Option<u64> {
        let mut thread = 0;
        call!(self, 13, &mut thread => &mut u64)?;
        Some(thread)
    }

    /// The class of its elements, and its rank.
    pub fn array(self, class: u64) -> Option<(u64, u32)> {
        let (mut kind, mut element, mut rank) = (0, 0, 0);
        call!(self, 11, class => u64, &mut kind => &mut u32, &mut element => &mut u64, &mut rank => &mut u32)?;
        (rank != 0).then_some((element, rank))
    }

    /// Its module, its token, and as many of its type arguments as have room.
    pub fn class(self, class: u64, arguments: &mut [u64]) -> Option<(ModuleId, u32, &[u64])> {
        let (mut module, mut token, mut count) = (0, 0, 0);
        call!(self, 41, class => u64, &mut module => &mut u64, &mut token => &mut u32, null_mut() => *mut u64,
            arguments.len() as u32 => u32, &mut count => &mut u32, arguments.as_mut_ptr() => *mut u64)?;
        Some((ModuleId(module), token, &arguments[..arguments.len().min(count as usize)]))
    }

    /// Zero for one that the program is making as it runs.
    pub fn module_base(self, module: ModuleId) -> Option<u64> {
        let (mut base, mut length) = (0, 0);
        call!(self, 20, module.0 => u64, &mut base => &mut u64, 0 => u32, &mut length => &mut u32, 0 => usize, 0 => usize)?;
        Some(base)
    }

    /// How many there are, which may be more than have room.
    pub fn regions(self, regions: &mut [Region]) -> Option<usize> {
        let mut count = 0;
        call!(self, 54, regions.len() as u32 => u32, &mut count => &mut u32, regions.as_mut_ptr() => *mut Region)?;
        Some(count as usize)
    }

    /// The runtime's own events of those kinds.
    pub fn start_events(self, keywords: u64) -> Option<()> {
        const INFORMATIONAL: u32 = 4;
        const INFO_12: Guid = Guid::new(0x27b24ccd_1cb1_47c5_96ee_98190dc30959);
        let (name, filter) = (b"Microsoft-Windows-DotNETRuntime\0".map(u16::from), core::ptr::null());
        let provider = &Provider { name: name.as_ptr(), keywords, level: INFORMATIONAL, filter };
        let (mut newer, mut session) = (0, 0);
        call!(self, 0, &INFO_12 => &Guid, &mut newer => &mut u64)?;
        call!(Info(newer), 101, 1 => u32, provider => &Provider, 0 => i32, &mut session => &mut u64)
    }
}
