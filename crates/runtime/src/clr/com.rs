//! The COM objects that .NET asks for: a class factory, and the profiler of calls, memory or locks. All are static.

use core::ffi::c_void;

use super::{callbacks, locks, memory};

/// An `HRESULT`. Only negative ones are failures.
pub type Outcome = i32;
pub const OK: Outcome = 0;
pub const FAILED: Outcome = 0x8000_4005_u32 as i32;
const NO_INTERFACE: Outcome = 0x8000_4002_u32 as i32;

#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub struct Guid(u32, u16, u16, [u8; 8]);

impl Guid {
    /// From its digits in the order in which they are written.
    pub const fn new(digits: u128) -> Guid {
        Guid(
            (digits >> 96) as u32,
            (digits >> 80) as u16,
            (digits >> 64) as u16,
            (digits as u64).to_be_bytes(),
        )
    }
}

/// `IUnknown`, `IClassFactory`, and `ICorProfilerCallback` up to its tenth version.
const INTERFACES: [Guid; 12] = [
    Guid::new(0x00000000_0000_0000_c000_000000000046),
    Guid::new(0x00000001_0000_0000_c000_000000000046),
    Guid::new(0x176fbed1_a55c_4796_98ca_a9da0ef883e7),
    Guid::new(0x8a8cc829_ccf2_49fe_bbae_0f022228071a),
    Guid::new(0x4fd2ed52_7731_4b8d_9469_03d2cc3086c5),
    Guid::new(0x7b63b2e3_107d_4d48_b2f6_f61e229470d2),
    Guid::new(0x8dfba405_8c9f_45f8_bffa_83b14cef78b5),
    Guid::new(0xfc13df4b_4448_4f4f_950c_ba8d19d00c36),
    Guid::new(0xf76a2dba_1d52_4539_866c_2aa518f9efc3),
    Guid::new(0x5bed9b15_c079_4d47_bfe2_215a140c07e0),
    Guid::new(0x27583ec3_c8f5_482f_8052_194b8ce4705a),
    Guid::new(0xcec5b60e_c69c_495f_87f6_84d28ee16ffb),
];
/// Those of the last of them.
const CALLBACK_SLOTS: usize = 97;

/// A method, after the number of its slot.
pub type Method = (usize, *const ());

#[repr(C)]
struct Object<const SLOTS: usize>(&'static [*const (); SLOTS]);

// SAFETY: it holds only the addresses of functions.
unsafe impl<const SLOTS: usize> Sync for Object<SLOTS> {}

static FACTORY: Object<5> = Object(&table(&[(3, create_instance as _)]));
static PROFILER: Object<CALLBACK_SLOTS> = Object(&table(callbacks::CALLBACKS));
static MEMORY_PROFILER: Object<CALLBACK_SLOTS> = Object(&table(memory::CALLBACKS));
static LOCKS_PROFILER: Object<CALLBACK_SLOTS> = Object(&table(locks::CALLBACKS));

/// Any other slot succeeds and does nothing, which also serves for counting references.
const fn table<const SLOTS: usize>(mut methods: &[Method]) -> [*const (); SLOTS] {
    let mut table = [ignore as *const (); SLOTS];
    table[0] = query_interface as _;
    while let [(slot, method), rest @ ..] = methods {
        (table[*slot], methods) = (*method, rest);
    }
    table
}

pub extern "C" fn class_factory() -> *const c_void {
    (&raw const FACTORY).cast()
}

extern "C" fn ignore() -> Outcome {
    OK
}

extern "C" fn query_interface(this: usize, wanted: &Guid, object: &mut usize) -> Outcome {
    let is_known = INTERFACES.contains(wanted);
    *object = if is_known { this } else { 0 };
    if is_known { OK } else { NO_INTERFACE }
}

extern "C" fn create_instance(_this: usize, _outer: usize, wanted: &Guid, object: &mut usize) -> Outcome {
    let profiler = match memory::is_wanted() {
        false => &raw const PROFILER,
        true if locks::is_wanted() => &raw const LOCKS_PROFILER,
        true => &raw const MEMORY_PROFILER,
    };
    query_interface(profiler as usize, wanted, object)
}
