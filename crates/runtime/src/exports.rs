//! What the library exports.
//!
//! A process may load several copies of it: one that the program is linked to, and one that an instrumented file
//! names. Each hands every call to the first, so that there is one runtime.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::ops::ControlFlow;

use vesper_protocol::api::{Call, Status};
use vesper_protocol::area::Word;
use vesper_protocol::probes::ModuleHeader;

use crate::{api, clr, module, objects, session};

const MAGIC: u64 = u64::from_le_bytes(*b"vesperE2");

/// The library's entry point leads to it. Later versions may only add to its end.
#[repr(C)]
pub struct Entries {
    magic: u64,
    prepare: unsafe extern "C" fn(),
    attach: unsafe extern "C" fn(*const ModuleHeader),
    switch: extern "C" fn(Call, u32, u32) -> Status,
    mark: unsafe extern "C" fn(Option<&i64>, i32, *const c_char) -> Status,
    name: unsafe extern "C" fn(u32, u32, *const c_char) -> Status,
    is_recording: extern "C" fn() -> c_int,
    class_factory: extern "C" fn() -> *const c_void,
}

const OWN: Entries = Entries {
    magic: MAGIC,
    prepare,
    attach,
    switch,
    mark,
    name,
    is_recording,
    class_factory: clr::class_factory,
};

#[unsafe(export_name = "vesper_entries")]
pub static ENTRIES: Entries = OWN;

static FIRST: Word = Word::new(0);
static IS_PREPARED: Word = Word::new(0);

#[cfg(freestanding)]
#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        first();
    }
    at_load
};

/// Only an initialiser can be the first to call it, since the library's own does.
#[inline]
pub fn first() -> &'static Entries {
    // SAFETY: it is null, or the entries of a library that is never unloaded.
    unsafe { (FIRST.get() as *const Entries).as_ref() }.unwrap_or_else(find_first)
}

#[cold]
fn find_first() -> &'static Entries {
    let mut first = &OWN;
    objects::visit(&mut |object| {
        let entry = object.has_in_name(b"libvesper").then(|| object.entry_point()).flatten();
        // SAFETY: it lies in a loaded segment, and the magic number vouches for the rest.
        unsafe {
            match entry.filter(|&entry| (entry as *const u64).read_unaligned() == MAGIC) {
                Some(entry) => first = &*(entry as *const Entries),
                None => return ControlFlow::Continue(()),
            }
        }
        ControlFlow::Break(())
    });
    // SAFETY: this is an initialiser.
    unsafe { (first.prepare)() };
    FIRST.set(first as *const Entries as u64);
    first
}

unsafe extern "C" fn prepare() {
    if IS_PREPARED.exchange(0, 1) {
        // SAFETY: the caller's.
        unsafe { session::prepare() };
    }
}

unsafe extern "C" fn attach(header: *const ModuleHeader) {
    // SAFETY: the caller's.
    unsafe { module::attach(header) }
}

fn status(outcome: Result<(), Status>) -> Status {
    outcome.err().unwrap_or(Status::Ok)
}

/// # Safety
/// It is null, or a string.
unsafe fn bytes<'a>(text: *const c_char) -> &'a [u8] {
    // SAFETY: the caller's.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

extern "C" fn switch(call: Call, level: u32, id: u32) -> Status {
    status(api::switch(call, level, id))
}

unsafe extern "C" fn mark(time_ns: Option<&i64>, id: i32, text: *const c_char) -> Status {
    // SAFETY: the caller's.
    status(api::mark(time_ns.copied(), id, unsafe { bytes(text) }))
}

unsafe extern "C" fn name(level: u32, id: u32, name: *const c_char) -> Status {
    // SAFETY: the caller's.
    status(api::name(level, id, unsafe { bytes(name) }))
}

extern "C" fn is_recording() -> c_int {
    api::is_recording().map_or(-1, c_int::from)
}

/// # Safety
/// `header` is that of a loaded module, and this is called from its initialiser.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vesper_attach_module(header: *const ModuleHeader) {
    // SAFETY: the caller's.
    unsafe { (first().attach)(header) }
}

#[unsafe(no_mangle)]
pub extern "C" fn vesper_start(level: u32, id: u32) -> Status {
    (first().switch)(Call::Start, level, id)
}

#[unsafe(no_mangle)]
pub extern "C" fn vesper_stop(level: u32, id: u32) -> Status {
    (first().switch)(Call::Stop, level, id)
}

#[unsafe(no_mangle)]
pub extern "C" fn vesper_suspend(level: u32, id: u32) -> Status {
    (first().switch)(Call::Suspend, level, id)
}

#[unsafe(no_mangle)]
pub extern "C" fn vesper_resume(level: u32, id: u32) -> Status {
    (first().switch)(Call::Resume, level, id)
}

/// # Safety
/// `text` is null, or a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vesper_mark(id: i32, text: *const c_char) -> Status {
    // SAFETY: the caller's.
    unsafe { (first().mark)(None, id, text) }
}

/// # Safety
/// `text` is null, or a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vesper_mark_at(monotonic_ns: i64, id: i32, text: *const c_char) -> Status {
    // SAFETY: the caller's.
    unsafe { (first().mark)(Some(&monotonic_ns), id, text) }
}

/// # Safety
/// `name` is null, or a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vesper_name(level: u32, id: u32, name: *const c_char) -> Status {
    // SAFETY: the caller's.
    unsafe { (first().name)(level, id, name) }
}

#[unsafe(no_mangle)]
pub extern "C" fn vesper_is_recording() -> c_int {
    (first().is_recording)()
}

/// .NET asks this of the library that `CORECLR_PROFILER_PATH` names.
#[unsafe(export_name = "DllGetClassObject")]
pub extern "C" fn class_object(
    _class: *const c_void,
    _interface: *const c_void,
    object: &mut *const c_void,
) -> i32 {
    *object = (first().class_factory)();
    0
}
