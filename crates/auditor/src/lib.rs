//! An `LD_AUDIT` library that makes the loader run instrumented copies, while the program sees the originals'
//! names. It decides nothing: the monitor says which files have a copy.
//!
//! - [`program`]: asks about the program, lays its copy over it ([`overlay`]), and [`restart`]s the loader.
//!   Unless the monitor wants to hear of libraries, the loader then runs with no auditor at all.
//! - [`libraries`]: hands the loader copies of libraries, and gives them their names back ([`link_map`]).
//! - [`static_tls`]: makes up for what auditing does to thread-local storage ([`placement`], [`first_dtv`]).
//!
//! This file holds what the loader calls. See `rtld-audit(7)`.

#![no_std]
#![allow(unsafe_code)]

mod adviser;
mod elf;
mod file;
mod first_dtv;
mod libraries;
mod link_map;
mod loaded;
mod overlay;
mod placement;
mod process;
mod program;
mod rerun;
mod restart;
mod static_tls;
mod symbols;
mod text;

use core::cell::UnsafeCell;
use core::ffi::{CStr, c_char};
use core::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use elf::Headers;
use file::File;
use libraries::Libraries;
use link_map::LinkMap;
use process::Process;
use static_tls::StaticTls;
use vesper_bare::system;

const LA_SER_ORIG: u32 = 1;
const LA_ACT_CONSISTENT: u32 = 0;

/// The buffers are here, and not on the stack, since a thread with very little may call `dlopen`.
struct Auditor {
    /// Until then, what the loader opens is other auditors.
    has_seen_program: bool,
    /// Until the libraries that the program starts with are relocated.
    static_tls: Option<StaticTls>,
    libraries: Libraries,
}

struct Shared {
    /// The id of the process that is using `auditor`, or zero.
    user: AtomicU32,
    auditor: UnsafeCell<Auditor>,
}

// SAFETY: `with_auditor` admits one thread at a time.
unsafe impl Sync for Shared {}

static SHARED: Shared = Shared {
    user: AtomicU32::new(0),
    auditor: UnsafeCell::new(Auditor {
        has_seen_program: false,
        static_tls: None,
        libraries: Libraries::NONE,
    }),
};
static ARGUMENTS: AtomicUsize = AtomicUsize::new(0);

/// Never waits. The loader's lock keeps threads apart except at exit, when it no longer matters, and a
/// child that was forked in the middle of a call takes over from its parent.
fn with_auditor<T>(action: impl FnOnce(&mut Auditor) -> Option<T>) -> Option<T> {
    let pid = system::pid();
    if SHARED.user.swap(pid, Ordering::Acquire) == pid {
        return None;
    }
    // SAFETY: no other thread of this process gets here until `user` is cleared.
    let result = action(unsafe { &mut *SHARED.auditor.get() });
    SHARED.user.store(0, Ordering::Release);
    result
}

#[used]
#[unsafe(link_section = ".init_array")]
static CONSTRUCTOR: extern "C" fn(i32, usize, usize) = {
    extern "C" fn note_arguments(_count: i32, arguments: usize, _environment: usize) {
        ARGUMENTS.store(arguments, Ordering::Relaxed);
    }
    note_arguments
};

/// Zero makes the loader drop the auditor.
#[unsafe(no_mangle)]
extern "C" fn la_version(_loaders: u32) -> u32 {
    let stays = with_auditor(|auditor| {
        // SAFETY: the loader has run the constructor with the program's `argv`, and none of the program's code.
        let process = unsafe { Process::new(ARGUMENTS.load(Ordering::Relaxed)) }?;
        auditor.static_tls = program::start(process, &mut auditor.libraries);
        (auditor.static_tls.is_some() || auditor.libraries.are_wanted()).then_some(())
    });
    stays.is_some().into()
}

/// An object's cookie is its link map, since we never change it.
#[unsafe(no_mangle)]
unsafe extern "C" fn la_objsearch(name: *const c_char, cookie: *const LinkMap, flag: u32) -> *const c_char {
    // SAFETY: it is a cookie, except that for `dlmopen` older loaders take it from a null link map.
    let asker = (cookie as usize > 0xffff).then(|| unsafe { *cookie });
    let copy = with_auditor(|auditor| {
        let libraries = auditor.has_seen_program.then_some(&mut auditor.libraries)?;
        // SAFETY: the loader passes a string.
        let name = unsafe { CStr::from_ptr(name) }.to_bytes();
        match flag {
            LA_SER_ORIG => libraries.replace_request(name, asker),
            _ => libraries.replace_candidate(name),
        }
    });
    copy.unwrap_or(name)
}

/// Zero asks to hear of no bindings, so calls between modules cost what they did.
#[unsafe(no_mangle)]
extern "C" fn la_objopen(map: LinkMap, _namespace: isize, _cookie: usize) -> u32 {
    with_auditor(|auditor| {
        core::mem::replace(&mut auditor.has_seen_program, true).then_some(())?;
        if map.is_loader() {
            auditor.static_tls.as_mut()?.note_loader(map);
        } else if map.is_library() {
            let copy = auditor.libraries.note_opened(map);
            let static_tls = auditor.static_tls.as_mut()?;
            let file = File::open(copy.unwrap_or(map.name_pointer())).ok();
            let headers = file.and_then(|file| Headers::read(&file));
            static_tls.add(map, headers, &mut auditor.libraries);
        }
        Some(())
    });
    0
}

#[unsafe(no_mangle)]
extern "C" fn la_objclose(cookie: &LinkMap) -> u32 {
    with_auditor(|auditor| auditor.libraries.note_closed(*cookie));
    0
}

#[unsafe(no_mangle)]
extern "C" fn la_activity(_cookie: usize, flag: u32) {
    if flag == LA_ACT_CONSISTENT {
        with_auditor(|auditor| auditor.static_tls.take_if(|_| auditor.has_seen_program)?.finish());
    }
}
