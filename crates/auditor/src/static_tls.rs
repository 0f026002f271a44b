//! With any auditor, the loader lays out each thread's static TLS block before it has loaded the libraries.
//! Storage that has to be static must then fit in the spare room, and `rustc`, jemalloc and the sanitizers
//! would fail to start. The rest would come from `malloc` at first use, even in a signal handler or in `malloc`.
//!
//! So their needs are summed as they load, the loader is restarted with that much more room, and each gets a
//! [`Placement`] in it. A large fixed amount would not do: it comes out of every thread's stack.

use core::ops::Range;

use vesper_bare::system::{self, MUNMAP};

use crate::adviser::Reason;
use crate::elf::{Headers, PT_DYNAMIC, PT_TLS, Segment};
use crate::first_dtv::FirstDtv;
use crate::libraries::Libraries;
use crate::link_map::LinkMap;
use crate::placement::Placement;
use crate::process::Process;
use crate::restart::{Loader, Pass};
use crate::symbols::Dynamic;
use crate::text::{Pages, Path, Text};
use crate::{program, rerun};

pub const TUNABLES_VARIABLE: &[u8] = b"GLIBC_TUNABLES";
const TUNABLE: &[u8] = b"glibc.rtld.optional_static_tls=";
const DEFAULT_ROOM: usize = 512;
/// What the loader adds for an auditor's own libraries, of which we have none. It covers the C library's.
const AUDITORS_ROOM: usize = 288;
/// Saves a restart for each further library that needs a few bytes.
const MARGIN: usize = 256;
const LEAST_ALIGNMENT: usize = 64;
const MOST_LIBRARIES: usize = 4096;

/// The room that a pass has asked for.
#[derive(Clone, Copy)]
pub struct Grant {
    extra: usize,
    /// The size of the block with no extra room.
    plain_size: usize,
}

impl Grant {
    pub const NONE: Grant = Grant { extra: 0, plain_size: 0 };

    /// What to add to the user's tunables, if anything.
    pub fn tunable(self, users: &[u8]) -> Option<Text<64>> {
        let own =
            users.rsplit(|&byte| byte == b':').find_map(|tunable| parse(tunable.strip_prefix(TUNABLE)?));
        let room = own.unwrap_or(DEFAULT_ROOM).checked_add(Some(self.extra).filter(|&extra| extra != 0)?)?;
        let mut text = Text::EMPTY;
        text.set(&[TUNABLE, b"0x"])?;
        for place in (0..12).rev() {
            text.push(&[b"0123456789abcdef"[room >> (4 * place) & 15]])?;
        }
        Some(text)
    }
}

fn parse(number: &[u8]) -> Option<usize> {
    let (digits, base) = match number {
        [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
        [b'0', ..] => (number, 8),
        _ => (number, 10),
    };
    digits.iter().try_fold(0usize, |value, &digit| {
        let digit = char::from(digit).to_digit(16).filter(|&digit| digit < base)?;
        value.checked_mul(base as usize)?.checked_add(digit as usize)
    })
}

/// With any auditor, the loader aborts a program that has thread-local storage when none of its libraries
/// has. So it is with the C library, when that is run for its version.
pub fn is_only_storage(process: Process) -> bool {
    let (segments, bias) = process.program();
    // SAFETY: the header says where it is.
    let dynamic = |segment: &Segment| unsafe { Dynamic::at(bias.wrapping_add(segment.address), bias) };
    segments.find(PT_TLS).is_some()
        && !segments.find(PT_DYNAMIC).map(dynamic).is_some_and(Dynamic::needs_libraries)
}

pub struct StaticTls {
    process: Process,
    loader: Option<Loader>,
    /// Known even where the loader cannot be restarted.
    loader_dynamic: Option<Dynamic>,
    grant: Grant,
    needed: usize,
    placements: Option<Placement>,
    first_dtv: FirstDtv,
    /// The libraries that this pass has mapped, which a restart would leave behind.
    mapped: Option<Pages>,
    mapped_count: usize,
}

impl StaticTls {
    pub fn new(process: Process, loader: Option<Loader>, grant: Grant) -> StaticTls {
        let mapped = Pages::new(MOST_LIBRARIES * size_of::<Range<usize>>());
        StaticTls {
            process,
            loader,
            loader_dynamic: None,
            grant,
            needed: 0,
            placements: None,
            first_dtv: FirstDtv::now(),
            mapped,
            mapped_count: 0,
        }
    }

    /// Returns only if the library's storage will work as it does with no auditor.
    pub fn add(&mut self, map: LinkMap, headers: Option<Headers>, libraries: &mut Libraries) -> Option<()> {
        let Some(headers) = headers else {
            self.start_again(Err("a library's headers could not be read"), libraries);
            return None;
        };
        let index = self.mapped_count;
        if let Some(place) = self.mapped().get_mut(index) {
            *place = headers.segments().extent(map.bias());
            self.mapped_count += 1;
        }
        let storage = *headers.segments().find(PT_TLS).filter(|storage| storage.size != 0)?;
        drop(headers);
        self.needed = self.needed.saturating_add(storage.size).saturating_add(storage.alignment);

        let (size, alignment) = self.block().unwrap_or((0, LEAST_ALIGNMENT));
        let plain_size = if self.grant.extra == 0 { size } else { self.grant.plain_size };
        let has_room = self.needed <= AUDITORS_ROOM + self.grant.extra;
        let was_refused = size + alignment < plain_size + self.grant.extra;
        let obstacle = if storage.alignment > alignment {
            Some("a library's thread-local storage is too strictly aligned for the loader to be audited")
        } else if was_refused || !has_room && self.loader.is_none() {
            Some("the loader had too little room for thread-local storage while it was audited")
        } else if has_room {
            match Placement::add(&mut self.placements, map) {
                Ok(()) => return Some(()),
                Err(reason) => Some(reason),
            }
        } else {
            None
        };
        let grant = Grant { extra: self.needed.saturating_add(MARGIN), plain_size };
        self.start_again(obstacle.map_or(Ok(grant), Err), libraries);
        Some(())
    }

    pub fn note_loader(&mut self, map: LinkMap) {
        self.loader_dynamic = Some(map.dynamic());
    }

    /// For when the loader has relocated the libraries.
    pub fn finish(self) -> Option<()> {
        self.first_dtv.note_replacement(self.loader_dynamic?)
    }

    /// With more room, or else with no auditor. Inlined, its buffers would be on the stack of every `dlopen`.
    #[inline(never)]
    fn start_again(&mut self, grant: Result<Grant, Reason>, libraries: &mut Libraries) {
        if let Err(reason) = grant {
            let mut path = Path::EMPTY;
            program::open(self.process, &mut path);
            libraries.say_all_unused(path.bytes(), reason);
        }
        let Some(loader) = self.loader else { return rerun::without_auditor(self.process) };
        libraries.forget_all();
        self.placements = None;
        let count = self.mapped_count;
        for pages in self.mapped().iter().take(count) {
            // SAFETY: none of the library's code has run, and the loader is about to forget it.
            let _ = unsafe { system::call(MUNMAP, [pages.start, pages.len()]) };
        }
        self.mapped = None;
        loader.restart(grant.map_or(Pass::Unaudited, Pass::Audited))
    }

    fn mapped(&mut self) -> &mut [Range<usize>] {
        let Some(pages) = &self.mapped else { return &mut [] };
        // SAFETY: the pages were made for that many, and zeros are a range.
        unsafe { core::slice::from_raw_parts_mut(pages.address as *mut _, MOST_LIBRARIES) }
    }

    /// The size and alignment of the static block.
    fn block(&self) -> Option<(usize, usize)> {
        let function = self.loader?.dynamic.find(b"_dl_get_tls_static_info")?;
        let (mut size, mut alignment) = (0, 0);
        // SAFETY: it has had this signature since glibc 2.3, and the sanitizers rely on it.
        unsafe {
            core::mem::transmute::<usize, extern "C" fn(&mut usize, &mut usize)>(function)(
                &mut size,
                &mut alignment,
            )
        };
        Some((size, alignment))
    }
}
