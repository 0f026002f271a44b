use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::AtomicU64;

use rustix::fs::{MemfdFlags, SealFlags};
use rustix::mm::{MapFlags, ProtFlags};

/// Memory that another process maps too. It costs only the pages that are touched.
pub struct SharedMemory {
    start: *mut AtomicU64,
    size: usize,
}

// SAFETY: it gives out only atomics.
unsafe impl Send for SharedMemory {}

impl SharedMemory {
    /// Also gives the descriptor for the other process. It is sealed, since shrinking it would crash this one.
    pub fn new(name: &str, size: usize) -> io::Result<(SharedMemory, OwnedFd)> {
        if !crate::address_space::can_spare(size) {
            return Err(io::Error::new(io::ErrorKind::OutOfMemory, "ulimit -v leaves no room for it"));
        }
        let file = rustix::fs::memfd_create(name, MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
        rustix::fs::ftruncate(&file, size as u64)?;
        rustix::fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::GROW | SealFlags::SEAL)?;
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel picks the address, so no existing mapping is touched.
        let start =
            unsafe { rustix::mm::mmap(std::ptr::null_mut(), size, access, MapFlags::SHARED, &file, 0) }?;
        Ok((SharedMemory { start: start.cast(), size }, file))
    }

    /// For this process alone, where no other can be given a share.
    pub fn unshared(size: usize) -> io::Result<SharedMemory> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel picks the address, so no existing mapping is touched.
        let start =
            unsafe { rustix::mm::mmap_anonymous(std::ptr::null_mut(), size, access, MapFlags::PRIVATE) }?;
        Ok(SharedMemory { start: start.cast(), size })
    }

    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is aligned and lasts as long as `self`, and atomics may change at any time.
        unsafe { std::slice::from_raw_parts(self.start, self.size / size_of::<u64>()) }
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made, and no borrow of it is left.
        let _ = unsafe { rustix::mm::munmap(self.start.cast(), self.size) };
    }
}
