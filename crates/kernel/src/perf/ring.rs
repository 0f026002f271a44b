use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::atomic::{AtomicU64, Ordering};

use perf_event_open_sys::bindings::perf_event_mmap_page;
use rustix::param::page_size;

use super::PerfEvent;
use super::record::time_offset;
use crate::clock;

/// The buffer that an event's records come through.
pub struct Ring {
    event: PerfEvent,
    control: *mut perf_event_mmap_page,
    size: usize,
    tail: u64,
    /// For a record that wraps round the end.
    joined: Vec<u8>,
}

// SAFETY: the mapping is the ring's own, and belongs to no thread.
unsafe impl Send for Ring {}

impl Ring {
    /// `size` is a power of two. It counts against the user's allowance of locked memory.
    pub fn map(event: PerfEvent, size: usize) -> io::Result<Ring> {
        let (access, fd) = (libc::PROT_READ | libc::PROT_WRITE, event.as_fd().as_raw_fd());
        // SAFETY: the kernel picks the address, so no existing mapping is touched.
        match unsafe { libc::mmap(std::ptr::null_mut(), page_size() + size, access, libc::MAP_SHARED, fd, 0) }
        {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            control => Ok(Ring { event, control: control.cast(), size, tail: 0, joined: Vec::new() }),
        }
    }

    /// The time of the oldest unread record, on the monotonic clock.
    pub fn next_time(&self) -> Option<u64> {
        let (kind, length) = self.next_header()?;
        Some(clock::from_kernel_ns(self.word(time_offset(kind, length))))
    }

    /// Hands the oldest unread record to `read`, then gives its room back to the kernel.
    pub fn consume(&mut self, read: impl FnOnce(&[u8])) {
        let Some((_, length)) = self.next_header() else { return };
        let start = self.tail as usize % self.size;
        let first = length.min(self.size - start);
        // SAFETY: both ranges lie between the tail and the head, where the kernel does not write.
        let parts = unsafe {
            [
                std::slice::from_raw_parts(self.data().add(start), first),
                std::slice::from_raw_parts(self.data(), length - first),
            ]
        };
        if first == length {
            read(parts[0]);
        } else {
            self.joined.clear();
            parts.iter().for_each(|part| self.joined.extend_from_slice(part));
            read(&self.joined);
        }
        self.tail += length as u64;
        // SAFETY: the field is aligned and stays mapped, and the kernel only reads it.
        unsafe { AtomicU64::from_ptr(&raw mut (*self.control).data_tail) }
            .store(self.tail, Ordering::Release);
    }

    /// Whether a record of this length would not fit now. Its loss is reported only before a later record.
    pub fn lacks_room_for(&self, length: usize) -> bool {
        self.unread() + length >= self.size
    }

    fn unread(&self) -> usize {
        // SAFETY: the field is aligned and stays mapped, and the kernel writes it in one store.
        let head = unsafe { AtomicU64::from_ptr(&raw mut (*self.control).data_head) }.load(Ordering::Acquire);
        ((head - self.tail) as usize).min(self.size)
    }

    fn next_header(&self) -> Option<(u32, usize)> {
        let unread = self.unread();
        let header = (unread > 0).then(|| self.word(0))?;
        let length = (header >> 48) as usize;
        (1..=unread).contains(&length).then_some((header as u32, length))
    }

    /// Records are aligned to 8 bytes, so a word never wraps.
    fn word(&self, offset: usize) -> u64 {
        let position = ((self.tail as usize + offset) % self.size) & !7;
        // SAFETY: the position is aligned and within the data pages.
        unsafe { self.data().add(position).cast::<u64>().read_volatile() }
    }

    fn data(&self) -> *const u8 {
        self.control.cast::<u8>().wrapping_add(page_size())
    }
}

impl AsFd for Ring {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.event.as_fd()
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `map` made, and no borrow of it outlives the ring.
        unsafe { libc::munmap(self.control.cast(), page_size() + self.size) };
    }
}
