//! The libraries that are loaded, and from which file.
//!
//! The loader knows a library that it has already by its inode. So an original must lead to the same file
//! for as long as it is loaded, whatever the monitor says by then, and two originals never to one copy.

use crate::file::FileId;
use crate::link_map::LinkMap;
use crate::text::{Pages, string_at};

const MOST_LIBRARIES: usize = 16 << 10;

pub struct Copy {
    pub id: FileId,
    pub path: Pages,
    /// The original's path.
    pub original: Pages,
    /// Nothing else maps the original, and once it was deleted the next new file would get its inode.
    pub _hold: Pages,
}

impl Copy {
    pub fn path(&self) -> &[u8] {
        // SAFETY: the pages were made from a string.
        unsafe { string_at(self.path.address) }
    }

    pub fn original(&self) -> &[u8] {
        // SAFETY: the same.
        unsafe { string_at(self.original.address) }
    }
}

pub struct Library {
    pub map: LinkMap,
    pub original: FileId,
    pub copy: Option<Copy>,
}

pub struct Loaded {
    room: Option<Pages>,
    count: usize,
}

impl Loaded {
    pub const NONE: Loaded = Loaded { room: None, count: 0 };

    pub fn new() -> Loaded {
        Loaded { room: Pages::new(MOST_LIBRARIES * size_of::<Library>()), count: 0 }
    }

    pub fn has_room(&self) -> bool {
        self.room.is_some() && self.count < MOST_LIBRARIES
    }

    pub fn all(&self) -> &[Library] {
        // SAFETY: that many have been written.
        self.start().map_or(&[], |start| unsafe { core::slice::from_raw_parts(start, self.count) })
    }

    pub fn copies(&self) -> impl Iterator<Item = &Copy> {
        self.all().iter().filter_map(|library| library.copy.as_ref())
    }

    pub fn add(&mut self, library: Library) {
        if let Some(start) = self.start().filter(|_| self.has_room()) {
            // SAFETY: there is room.
            unsafe { start.add(self.count).write(library) };
            self.count += 1;
        }
    }

    pub fn remove(&mut self, map: LinkMap) -> Option<Library> {
        let (start, index) = (self.start()?, self.all().iter().position(|library| library.map == map)?);
        self.count -= 1;
        // SAFETY: both were written, and the last moves into the place of the one that is taken.
        unsafe {
            let library = start.add(index).read();
            start.add(index).copy_from(start.add(self.count), 1);
            Some(library)
        }
    }

    fn start(&self) -> Option<*mut Library> {
        self.room.as_ref().map(|room| room.address as *mut Library)
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        while let Some(map) = self.all().first().map(|library| library.map) {
            self.remove(map);
        }
    }
}
