use vesper_bare::system;

use crate::kernel;

const FIRST_LENGTH: usize = 256;

/// An array in pages of its own, of a type for which zeros are a value. All zero is an empty one.
pub struct Growing<T> {
    start: *mut T,
    length: usize,
}

impl<T: Copy> Growing<T> {
    pub const EMPTY: Growing<T> = Growing { start: core::ptr::null_mut(), length: 0 };

    #[inline]
    pub fn all(&mut self) -> &mut [T] {
        if self.length == 0 {
            &mut []
        } else {
            // SAFETY: the mapping has that length, and is this value's alone.
            unsafe { core::slice::from_raw_parts_mut(self.start, self.length) }
        }
    }

    /// Doubles it, if there is memory. The old pages go last, so that a fork at any moment gets a whole array.
    #[cold]
    pub fn grow(&mut self) -> bool {
        let length = FIRST_LENGTH.max(2 * self.length);
        let Ok(start) = system::map_private(length * size_of::<T>()) else { return false };
        let mut old = core::mem::replace(self, Growing { start: start.cast(), length });
        self.all().iter_mut().zip(old.all()).for_each(|(place, value)| *place = *value);
        if old.length != 0 {
            // SAFETY: nothing borrows them.
            unsafe { kernel::unmap(old.start as u64, old.length * size_of::<T>()) };
        }
        true
    }
}

/// One that is filled from its start. All zero is an empty one.
pub struct List<T> {
    room: Growing<T>,
    length: usize,
}

impl<T: Copy> List<T> {
    pub const EMPTY: List<T> = List { room: Growing::EMPTY, length: 0 };

    #[inline]
    pub fn all(&mut self) -> &mut [T] {
        &mut self.room.all()[..self.length]
    }

    /// `None` when there is no memory for it.
    #[inline]
    pub fn push(&mut self, value: T) -> Option<()> {
        (self.length < self.room.length || self.room.grow()).then_some(())?;
        self.room.all()[self.length] = value;
        self.length += 1;
        Some(())
    }

    pub fn truncate(&mut self, length: usize) {
        self.length = self.length.min(length);
    }
}
