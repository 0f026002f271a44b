//! The module that holds an address, found without the loader's lock.
//!
//! A list is made whenever an instrumented module is loaded, so it lacks none of those. From glibc 2.35 on,
//! `_dl_find_object` adds the libraries that came later, and shows which have gone.

use core::ffi::{c_char, c_int, c_void};
use core::mem::{MaybeUninit, transmute};
use core::ops::ControlFlow;

use vesper_protocol::area::Word;
use vesper_protocol::probes::{INTERFACE_VERSION, ModuleHeader};

use super::pages::Pages;
use crate::objects::{self, Object, PT_LOAD};

const PT_GNU_EH_FRAME: u32 = 0x6474_e550;
const MOST_MODULES: usize = 2048;

unsafe extern "C" {
    fn dlsym(handle: *const c_void, name: *const c_char) -> *const c_void;
    fn dlerror() -> *const c_char;
    fn gnu_get_libc_version();
}

struct Listed {
    start: Word,
    /// Zero after the last module.
    end: Word,
    eh_frame_hdr: Word,
    header: Word,
}

/// The generation picks one, while the next is written to the other.
static LISTS: [[Listed; MOST_MODULES]; 2] = [const { [const { Listed::new() }; _] }; 2];
static GENERATION: Word = Word::new(0);
static LOADS_SEEN: Word = Word::new(0);
static FIND_OBJECT: Word = Word::new(0);

pub struct Module {
    pub generation: u32,
    pub eh_frame_hdr: u64,
    pub is_c_library: bool,
    is_listed: bool,
    /// Zero unless it is instrumented.
    header: u64,
}

/// Changes when an address may have come to hold other code.
pub fn generation() -> u32 {
    GENERATION.get() as u32
}

pub fn prepare() {
    if GENERATION.get() == 0 {
        // SAFETY: the name is a string, and a failure's message is not left for the program to find.
        unsafe {
            match dlsym(core::ptr::null(), c"_dl_find_object".as_ptr()) as u64 {
                0 => _ = dlerror(),
                found => FIND_OBJECT.set(found),
            }
        }
    }
    let (mut places, mut loads) = (list(generation().wrapping_add(1)).iter(), 0);
    objects::visit(&mut |object| {
        loads = object.loads;
        let Some(place) = places.next().filter(|_| loads != LOADS_SEEN.get()) else {
            return ControlFlow::Break(());
        };
        place.describe(object);
        ControlFlow::Continue(())
    });
    if loads != LOADS_SEEN.get() {
        places.take(1).for_each(|place| place.end.set(0));
        LOADS_SEEN.set(loads);
        GENERATION.increment();
    }
}

#[cold]
#[inline(never)]
pub fn holding(address: u64) -> Option<Module> {
    let (generation, listed) = loop {
        let before = generation();
        let mut modules = list(before).iter().take_while(|module| module.end.get() != 0);
        let listed = modules.find(|module| module.holds(address)).map(|module| Module {
            generation: before,
            eh_frame_hdr: module.eh_frame_hdr.get(),
            is_c_library: module.holds(gnu_get_libc_version as *const () as u64),
            is_listed: true,
            header: module.header.get(),
        });
        if generation() == before {
            break (before, listed);
        }
    };
    if FIND_OBJECT.get() == 0 {
        return listed;
    }
    let eh_frame_hdr = ask_loader(address)?;
    let unlisted = Module { generation, eh_frame_hdr, is_c_library: false, is_listed: false, header: 0 };
    Some(listed.filter(|module| module.eh_frame_hdr == eh_frame_hdr).unwrap_or(unlisted))
}

pub fn is_in_module(address: u64) -> bool {
    holding(address).is_some()
}

/// For an address in a library that came after the list was made, that of its `.eh_frame_hdr`.
pub fn late_library(address: u64) -> Option<u64> {
    holding(address)
        .filter(|module| !module.is_listed && module.eh_frame_hdr != 0)
        .map(|module| module.eh_frame_hdr)
}

/// A library has been unloaded. The list stays the same one.
pub fn forget_steps() {
    GENERATION.update(|generation| generation + 2);
}

fn list(generation: u32) -> &'static [Listed] {
    &LISTS[generation as usize % 2]
}

/// Gives the address of the module's `.eh_frame_hdr`, or zero if it has none.
fn ask_loader(address: u64) -> Option<u64> {
    type FindObject = unsafe extern "C" fn(u64, *mut [u64; 12]) -> c_int;
    const DLFO_EH_FRAME: usize = 4;
    let mut found = MaybeUninit::uninit();
    // SAFETY: it is glibc's, which is signal-safe and fills in that field of a `dl_find_object` on success.
    unsafe {
        let status = transmute::<u64, FindObject>(FIND_OBJECT.get())(address, found.as_mut_ptr());
        (status == 0).then(|| found.as_ptr().cast::<u64>().add(DLFO_EH_FRAME).read())
    }
}

impl Module {
    /// The module may have been unloaded since it was listed, so its header has to prove itself.
    pub fn header(&self, pages: &mut Pages) -> Option<&'static ModuleHeader> {
        if self.header == 0 || !pages.hold(self.header, size_of::<ModuleHeader>() as u64) {
            return None;
        }
        // SAFETY: it is readable and aligned, and holds only integers.
        let header = unsafe { &*(self.header as *const ModuleHeader) };
        let is_whole = header.version == INTERFACE_VERSION
            && header.origins == header.address.wrapping_add(size_of::<ModuleHeader>() as u64);
        is_whole.then_some(header)
    }
}

impl Listed {
    const fn new() -> Listed {
        Listed { start: Word::new(0), end: Word::new(0), eh_frame_hdr: Word::new(0), header: Word::new(0) }
    }

    fn describe(&self, object: &Object) {
        let first = |kind| object.segments(kind).next().map_or(0, |segment| segment.start);
        self.start.set(first(PT_LOAD));
        self.end.set(object.segments(PT_LOAD).last().map_or(1, |segment| segment.end));
        self.eh_frame_hdr.set(first(PT_GNU_EH_FRAME));
        self.header.set(object.header().map_or(0, |header| header as *const ModuleHeader as u64));
    }

    fn holds(&self, address: u64) -> bool {
        (self.start.get()..self.end.get()).contains(&address)
    }
}
