//! The modules that the loader has mapped.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::ops::{ControlFlow, Range};

use vesper_protocol::probes::{INTERFACE_VERSION, ModuleHeader, PT_VESPER};

pub const PT_LOAD: u32 = 1;
pub const PT_DYNAMIC: u32 = 2;
pub const PT_GNU_RELRO: u32 = 0x6474_e552;

/// `Elf64_Phdr`.
#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: u64,
    address: u64,
    physical_address: u64,
    file_size: u64,
    memory_size: u64,
    align: u64,
}

/// The start of `dl_phdr_info`.
#[repr(C)]
pub struct Object {
    pub bias: u64,
    name: *const c_char,
    segments: *const Segment,
    segment_count: u16,
    /// How many objects the process has loaded in all.
    pub loads: u64,
}

type Visitor<'a> = &'a mut dyn FnMut(&Object) -> ControlFlow<()>;

unsafe extern "C" {
    fn dl_iterate_phdr(
        visit: extern "C" fn(&Object, usize, *mut c_void) -> c_int,
        data: *mut c_void,
    ) -> c_int;
}

/// In the loader's order. No object is unloaded meanwhile.
pub fn visit(mut visitor: Visitor) {
    extern "C" fn each(object: &Object, _: usize, visitor: *mut c_void) -> c_int {
        // SAFETY: it is the visitor that was passed below.
        unsafe { (*visitor.cast::<Visitor>())(object) }.is_break().into()
    }
    // SAFETY: the visitor outlives the call.
    unsafe { dl_iterate_phdr(each, (&raw mut visitor).cast()) };
}

impl Object {
    pub fn segments(&self, kind: u32) -> impl Iterator<Item = Range<u64>> {
        // SAFETY: the loader keeps the headers for as long as the object.
        let segments = unsafe { core::slice::from_raw_parts(self.segments, self.segment_count.into()) };
        segments.iter().filter(move |segment| segment.kind == kind).map(|segment| {
            let start = self.bias.wrapping_add(segment.address);
            start..start.wrapping_add(segment.memory_size)
        })
    }

    pub fn segment_at(&self, address: u64) -> Option<Range<u64>> {
        self.segments(PT_LOAD).find(|segment| segment.contains(&address))
    }

    pub fn has_in_name(&self, part: &[u8]) -> bool {
        // SAFETY: the loader gives every object a name, if only an empty one.
        unsafe { CStr::from_ptr(self.name) }.to_bytes().windows(part.len()).any(|window| window == part)
    }

    /// Of a library that is linked as usual, with its file's header in its first segment.
    pub fn entry_point(&self) -> Option<u64> {
        const E_ENTRY: u64 = 24;
        let header = self.segments(PT_LOAD).next().filter(|first| first.start == self.bias)?.start;
        // SAFETY: it lies in the first page of a loaded segment.
        let entry = self.bias.wrapping_add(unsafe { *((header + E_ENTRY) as *const u64) });
        self.segment_at(entry).and(self.segment_at(entry.wrapping_add(7))).map(|_| entry)
    }

    pub fn header(&self) -> Option<&ModuleHeader> {
        let header = self.segments(PT_VESPER).next()?.start as *const ModuleHeader;
        // SAFETY: the segment is loaded and begins with the version, which vouches for the rest.
        unsafe { (*header.cast::<u32>() == INTERFACE_VERSION).then(|| &*header) }
    }
}
