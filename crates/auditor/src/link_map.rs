//! The loader's record of an object, and the two names in it that a program can see.

use core::cell::Cell;
use core::ffi::c_char;

use crate::file::{self, Status};
use crate::symbols::{DT_STRTAB, Dynamic, Entry};
use crate::text::{Path, folder, string_at};

/// `l_origin` lies within this many words, and the record is longer, in every glibc from 2.17.
const SEARCHED_WORDS: usize = 140;
/// The word at which `l_info` starts.
const FIRST_ENTRY_SLOT: usize = 8;

/// The public start of `struct link_map`.
#[repr(C)]
struct Record {
    bias: usize,
    name: usize,
    dynamic: usize,
    next: Option<LinkMap>,
    previous: Option<LinkMap>,
}

/// Comes only from the loader, which holds its lock meanwhile.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct LinkMap(core::ptr::NonNull<Record>);

impl LinkMap {
    fn record(&self) -> &Record {
        // SAFETY: the loader passed it.
        unsafe { self.0.as_ref() }
    }

    pub fn bias(self) -> usize {
        self.record().bias
    }

    pub fn name(&self) -> &[u8] {
        // SAFETY: every object has a name, if only an empty one.
        unsafe { string_at(self.record().name) }
    }

    pub fn name_pointer(self) -> *const c_char {
        self.record().name as *const c_char
    }

    pub fn dynamic(self) -> Dynamic {
        // SAFETY: the loader refuses a library that has none.
        unsafe { Dynamic::at(self.record().dynamic, self.bias()) }
    }

    /// Where the loader notes the dynamic entry with one of the low tags. That is private, so it is checked
    /// against an entry that every library has.
    pub fn entry_slot(self, tag: usize) -> Option<&'static Cell<*const Entry>> {
        // SAFETY: the record is longer than that.
        let slot = |tag| unsafe { self.0.cast::<Cell<*const Entry>>().add(FIRST_ENTRY_SLOT + tag).as_ref() };
        core::ptr::eq(slot(DT_STRTAB).get(), self.dynamic().entry(DT_STRTAB)?).then(|| slot(tag))
    }

    /// Not the vDSO, nor the loader, which it tells us of although it opened no file for them.
    pub fn is_library(self) -> bool {
        // One that was found through an empty entry of a search path has no slash in its name either.
        !matches!(self.name(), b"" | b"linux-vdso.so.1") && self.record().dynamic != 0 && !self.is_loader()
    }

    pub fn is_loader(self) -> bool {
        self.record().dynamic != 0 && self.dynamic().find(b"_r_debug").is_some()
    }

    /// In a namespace that `dlmopen` made. The usual one starts with the program, which has no name.
    pub fn is_apart(self) -> bool {
        self.and_earlier().last().is_some_and(|first| !first.name().is_empty())
    }

    fn and_earlier(self) -> impl Iterator<Item = LinkMap> {
        core::iter::successors(Some(self), |map| map.record().previous)
    }

    /// What `$ORIGIN` stands for in this object.
    pub fn push_origin(self, path: &mut Path) -> Option<()> {
        if self.name().is_empty() {
            let start = path.bytes().len();
            file::push_program_path(path)?;
            path.cut(start + folder(path.bytes().get(start..)?).len());
            return Some(());
        }
        if self.name().starts_with(b"/") {
            return path.push(folder(self.name()));
        }
        let origin = self.word(self.and_earlier().find_map(LinkMap::origin_index)?);
        // SAFETY: `l_origin` is a string, unless it is null or -1.
        path.push((origin as isize > 0).then(|| unsafe { string_at(origin) })?)
    }

    /// The present name must be absolute. Neither string can grow, so a longer one is not written.
    pub fn rename(self, name: &[u8], origin: &[u8]) {
        let origin = self.origin_index().map(|index| (self.word(index), origin));
        for (old, new) in origin.into_iter().chain([(self.record().name, name)]) {
            // SAFETY: the loader allocated both strings for this object, and has shown them to no one yet.
            unsafe {
                if new.len() <= string_at(old).len() {
                    (old as *mut u8).copy_from_nonoverlapping(new.as_ptr(), new.len());
                    (old as *mut u8).add(new.len()).write(0);
                }
            }
        }
    }

    /// `l_origin` is private and moves between versions, so it is sought as the word that leads to the name's
    /// folder. `stat` tells a string from any other word with no risk of a fault, and no sandbox forbids it.
    fn origin_index(self) -> Option<usize> {
        let origin = folder(Some(self.name()).filter(|name| name.starts_with(b"/"))?);
        (0..SEARCHED_WORDS).rev().find(|&index| {
            let word = self.word(index);
            // SAFETY: the kernel has just read a string there.
            word > 0xffff
                && Status::of(word as *const c_char).is_some()
                && unsafe { string_at(word) } == origin
        })
    }

    fn word(self, index: usize) -> usize {
        // SAFETY: the index is below `SEARCHED_WORDS`.
        unsafe { self.0.cast::<usize>().add(index).read() }
    }
}
