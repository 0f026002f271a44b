//! The list of loaded objects, by which the monitor names functions and imports. It is kept for a later session,
//! since a probe cannot ask the loader.

use core::ops::ControlFlow;

use vesper_bare::system;
use vesper_protocol::Plain;
use vesper_protocol::area::Word;
use vesper_protocol::message::{LONGEST_REQUEST, LoadedObject, Request};
use vesper_protocol::probes::ModuleHeader;

use crate::objects::{self, PT_LOAD};
use crate::{callers, kernel};

const ROOM: usize = LONGEST_REQUEST - size_of::<Request>();

static KEPT: Word = Word::new(0);

unsafe extern "C" {
    fn gnu_get_libc_version();
}

/// In pages of its own.
#[repr(C)]
pub struct List {
    length: usize,
    bytes: [u8; ROOM],
}

impl List {
    /// For an initialiser.
    pub fn now() -> Option<&'static List> {
        // SAFETY: the pages are fresh and large enough, and zeros are an empty list.
        let list = unsafe { &mut *system::map_private(size_of::<List>()).ok()?.cast::<List>() };
        let mut places = list.bytes.chunks_exact_mut(size_of::<LoadedObject>());
        objects::visit(&mut |object| {
            if let Some(code) = object.segment_at(gnu_get_libc_version as *const () as u64) {
                callers::set_c_library(code);
            }
            let Some(place) = places.next() else { return ControlFlow::Break(()) };
            let start = object.segments(PT_LOAD).next().map_or(0, |segment| segment.start);
            let header = object.header().map_or(0, |header| header as *const ModuleHeader as u64);
            let ModuleHeader { first_key, key_count, .. } = object.header().copied().unwrap_or_default();
            place.copy_from_slice(LoadedObject { start, header, first_key, key_count }.as_bytes());
            list.length += place.len();
            ControlFlow::Continue(())
        });
        Some(list)
    }

    /// Call it exclusively.
    pub fn keep(&'static self) {
        let old = KEPT.get();
        KEPT.set(self as *const List as u64);
        if old != 0 {
            // SAFETY: it is read only exclusively too.
            unsafe { kernel::unmap(old, size_of::<List>()) };
        }
    }
}

/// Whether any module has probes.
pub fn exist() -> bool {
    KEPT.get() != 0
}

/// `None` until a module has probes. Call it exclusively.
pub fn objects() -> Option<&'static [u8]> {
    // SAFETY: it is null, or what `keep` was given.
    let list = unsafe { (KEPT.get() as *const List).as_ref() }?;
    list.bytes.get(..list.length)
}
