//! The functions of `libvesper.so`, found at first use.

use std::ffi::{CStr, c_char, c_int, c_long, c_ulong, c_void};
use std::mem::transmute;
use std::ptr::{copy_nonoverlapping, null_mut};
use std::sync::atomic::{AtomicI64, AtomicPtr, AtomicUsize, Ordering};

use crate::{LONGEST_MARK_TEXT, LONGEST_NAME, Level, Status, places};

const SONAME: *const c_char = c"libvesper.so".as_ptr();
const SECOND_NS: i64 = 1_000_000_000;

const RTLD_NOW: c_int = 2;
const RTLD_NOLOAD: c_int = 4;
const AT_SECURE: c_ulong = 23;
const CLOCK_MONOTONIC: c_int = 1;

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlerror() -> *mut c_char;
    fn getauxval(key: c_ulong) -> c_ulong;
    fn geteuid() -> u32;
    fn clock_gettime(clock: c_int, time: *mut [c_long; 2]) -> c_int;
    fn strlen(text: *const c_char) -> usize;
}

pub type Switch = extern "C" fn(u32, u32) -> u32;

pub static START: Function = Function::named(c"vesper_start");
pub static STOP: Function = Function::named(c"vesper_stop");
pub static SUSPEND: Function = Function::named(c"vesper_suspend");
pub static RESUME: Function = Function::named(c"vesper_resume");
static MARK: Function = Function::named(c"vesper_mark");
static MARK_AT: Function = Function::named(c"vesper_mark_at");
static NAME: Function = Function::named(c"vesper_name");
static IS_RECORDING: Function = Function::named(c"vesper_is_recording");

static LIBRARY: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
/// Zero until a search has failed.
static NEXT_SEARCH_NS: AtomicI64 = AtomicI64::new(0);

/// There is no lock, which a fork could leave held. Threads that race find the same address.
pub struct Function {
    name: &'static CStr,
    address: AtomicUsize,
}

impl Function {
    const fn named(name: &'static CStr) -> Function {
        Function { name, address: AtomicUsize::new(0) }
    }

    /// Zero if there is no runtime. An instrumented program has it loaded, and so never leaves this function.
    #[inline(always)]
    fn address(&self) -> usize {
        let known = self.address.load(Ordering::Acquire);
        if known != 0 {
            return known;
        }
        let mut library = LIBRARY.load(Ordering::Acquire);
        if library as usize == 0 {
            let next_ns = NEXT_SEARCH_NS.load(Ordering::Relaxed);
            // SAFETY: no memory is passed.
            if next_ns != 0 && now_ns() < next_ns || unsafe { getauxval(AT_SECURE) } != 0 {
                return 0;
            }
            // SAFETY: the name is a C string, and nothing is loaded.
            library = unsafe { dlopen(SONAME, RTLD_NOW | RTLD_NOLOAD) };
            if library as usize == 0 {
                library = search();
            }
            if library as usize == 0 {
                return 0;
            }
            LIBRARY.store(library, Ordering::Release);
        }
        // SAFETY: the library is never closed, and the name is a C string.
        let found = unsafe { dlsym(library, self.name.as_ptr()) } as usize;
        self.address.store(found, Ordering::Release);
        found
    }

    #[inline(always)]
    pub fn as_switch(&self) -> Option<Switch> {
        // SAFETY: `vesper.h` gives all four switches this type, and zero is `None`.
        unsafe { transmute::<usize, Option<Switch>>(self.address()) }
    }

    #[inline(always)]
    pub fn switch<L: Level>(&self, level: L) -> Status {
        match self.as_switch() {
            Some(switch) => Status::from_number(switch(L::NUMBER, level.id())),
            None => Status::NoSession,
        }
    }
}

#[cold]
fn search() -> *mut c_void {
    // SAFETY: each path is a C string that names Vesper's runtime, in a place that can be trusted.
    let library = unsafe {
        let opened = places::trusted(geteuid()).map(|path| dlopen(path.as_ptr(), RTLD_NOW));
        // One that an older Vesper installed has no API.
        let mut usable = opened.filter(|it| !it.is_null() && !dlsym(*it, START.name.as_ptr()).is_null());
        let library = usable.next();
        // The program must not find a failure here when it asks about one of its own.
        dlerror();
        library
    };
    library.unwrap_or_else(|| {
        NEXT_SEARCH_NS.store(now_ns() + SECOND_NS, Ordering::Relaxed);
        null_mut()
    })
}

/// A C string with room for one byte too many, by which the runtime knows to cut it.
struct Text<const ROOM: usize> {
    bytes: [u8; ROOM],
    has_zero: bool,
}

impl<const ROOM: usize> Text<ROOM> {
    #[inline(always)]
    fn new(text: &str) -> Self {
        let (mut bytes, length) = ([0; ROOM], if text.len() < ROOM { text.len() } else { ROOM - 1 });
        // SAFETY: the length fits both, and leaves the last byte zero.
        let has_zero = unsafe {
            copy_nonoverlapping(text.as_ptr(), bytes.as_mut_ptr(), length);
            strlen(bytes.as_ptr().cast()) < length
        };
        Text { bytes, has_zero }
    }

    #[inline(always)]
    fn status(&self, number: u32) -> Status {
        match Status::from_number(number) {
            Status::Ok if self.has_zero => Status::Truncated,
            status => status,
        }
    }
}

#[inline(always)]
pub fn mark(id: i32, text: &str) -> Status {
    type Mark = unsafe extern "C" fn(i32, *const u8) -> u32;
    let address = MARK.address();
    if address == 0 {
        return Status::NoSession;
    }
    let text = Text::<{ LONGEST_MARK_TEXT + 2 }>::new(text);
    // SAFETY: that is its type in `vesper.h`, and the text is a C string.
    text.status(unsafe { transmute::<usize, Mark>(address)(id, text.bytes.as_ptr()) })
}

#[inline(always)]
pub fn mark_at(monotonic_ns: i64, id: i32, text: &str) -> Status {
    type MarkAt = unsafe extern "C" fn(i64, i32, *const u8) -> u32;
    let address = MARK_AT.address();
    if address == 0 {
        return Status::NoSession;
    }
    let text = Text::<{ LONGEST_MARK_TEXT + 2 }>::new(text);
    // SAFETY: that is its type in `vesper.h`, and the text is a C string.
    text.status(unsafe { transmute::<usize, MarkAt>(address)(monotonic_ns, id, text.bytes.as_ptr()) })
}

#[inline(always)]
pub fn name<L: Level>(level: L, name: &str) -> Status {
    type Name = unsafe extern "C" fn(u32, u32, *const u8) -> u32;
    let address = NAME.address();
    if address == 0 {
        return Status::NoSession;
    }
    let name = Text::<{ LONGEST_NAME + 2 }>::new(name);
    // SAFETY: that is its type in `vesper.h`, and the name is a C string.
    name.status(unsafe { transmute::<usize, Name>(address)(L::NUMBER, level.id(), name.bytes.as_ptr()) })
}

#[inline(always)]
pub fn is_recording() -> Option<bool> {
    let answer = match IS_RECORDING.address() {
        0 => -1,
        // SAFETY: that is its type in `vesper.h`.
        address => unsafe { transmute::<usize, extern "C" fn() -> c_int>(address)() },
    };
    if answer < 0 { None } else { Some(answer > 0) }
}

#[inline(always)]
#[allow(clippy::unnecessary_cast)]
pub fn now_ns() -> i64 {
    let mut time = [0; 2];
    // SAFETY: a `struct timespec` is these two numbers.
    unsafe { clock_gettime(CLOCK_MONOTONIC, &mut time) };
    time[0] as i64 * SECOND_NS + time[1] as i64
}
