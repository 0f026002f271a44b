//! Strings with no allocator.

use core::ffi::c_char;

use vesper_bare::system::{self, MUNMAP, PAGE};

/// `PATH_MAX`.
pub type Path = Text<4096>;

/// Fewer than `N` bytes, and always a zero after them.
pub struct Text<const N: usize> {
    length: usize,
    bytes: [u8; N],
}

impl<const N: usize> Text<N> {
    pub const EMPTY: Self = Text { length: 0, bytes: [0; N] };

    pub fn bytes(&self) -> &[u8] {
        self.bytes.get(..self.length).unwrap_or_default()
    }

    pub fn pointer(&self) -> *const c_char {
        self.bytes.as_ptr().cast()
    }

    pub fn clear(&mut self) {
        self.cut(0);
    }

    pub fn set(&mut self, parts: &[&[u8]]) -> Option<()> {
        self.clear();
        parts.iter().try_for_each(|part| self.push(part))
    }

    pub fn push(&mut self, part: &[u8]) -> Option<()> {
        self.push_with(|room| Some(fill(room, [part])))
    }

    /// `write` says how much of the room it used. All of it means that the text did not fit.
    pub fn push_with(&mut self, write: impl FnOnce(&mut [u8]) -> Option<usize>) -> Option<()> {
        let written = write(self.bytes.get_mut(self.length..)?);
        let end = written.map(|written| self.length + written).filter(|&end| end < N);
        self.cut(end.unwrap_or(self.length));
        end.map(drop)
    }

    pub fn cut(&mut self, length: usize) {
        if let Some(end) = self.bytes.get_mut(length) {
            *end = 0;
            self.length = length;
        }
    }
}

/// Copies as much of the parts as fits, and says how much that was.
pub fn fill<'a>(room: &mut [u8], parts: impl IntoIterator<Item = &'a [u8]>) -> usize {
    room.iter_mut().zip(parts.into_iter().flatten()).map(|(to, from)| *to = *from).count()
}

/// Up to the last slash of an absolute path, as the loader has it in `$ORIGIN`.
pub fn folder(path: &[u8]) -> &[u8] {
    let end = path.iter().rposition(|&byte| byte == b'/').unwrap_or(0);
    path.get(..end.max(1)).unwrap_or_default()
}

/// Pages of our own, for what is too large or too rarely needed to be static.
pub struct Pages {
    pub address: usize,
    pub size: usize,
}

impl Pages {
    pub fn new(size: usize) -> Option<Pages> {
        let size = size.next_multiple_of(PAGE);
        Some(Pages { address: system::map_private(size).ok()? as usize, size })
    }

    /// The parts one after another, and a zero.
    pub fn joining(parts: &[&[u8]]) -> Option<Pages> {
        let mut pages = Pages::new(parts.iter().map(|part| part.len()).sum::<usize>() + 1)?;
        fill(pages.bytes(), parts.iter().copied());
        Some(pages)
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the pages are ours; those who map a file keep them only to hold it.
        unsafe { core::slice::from_raw_parts_mut(self.address as *mut u8, self.size) }
    }

    pub fn leak(self) -> usize {
        core::mem::ManuallyDrop::new(self).address
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the pages are ours, and nothing borrows them any more.
        let _ = unsafe { system::call(MUNMAP, [self.address, self.size]) };
    }
}

/// # Safety
/// A string lies at the address, and outlives the result.
pub unsafe fn string_at<'a>(address: usize) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { core::ffi::CStr::from_ptr(address as *const c_char) }.to_bytes()
}
