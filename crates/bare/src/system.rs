//! System calls by number, as Linux has them on x86-64.

pub const MMAP: usize = 9;
pub const MPROTECT: usize = 10;
pub const MUNMAP: usize = 11;
const CLOSE: usize = 3;
const GETPID: usize = 39;
const GETEUID: usize = 107;

pub const PAGE: usize = 4096;
pub const PROT_READ: usize = 1;
pub const PROT_WRITE: usize = 2;
pub const MAP_SHARED: usize = 1;
pub const MAP_PRIVATE: usize = 2;
pub const MAP_FIXED: usize = 0x10;
pub const MAP_ANONYMOUS: usize = 0x20;
pub const MAP_NORESERVE: usize = 0x4000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Errno(pub usize);

impl Errno {
    pub const INTERRUPTED: Errno = Errno(4);
}

/// # Safety
/// The call does what it does: the arguments must be valid for it.
#[inline(always)]
pub unsafe fn call<const N: usize>(number: usize, arguments: [usize; N]) -> Result<usize, Errno> {
    let argument = |index: usize| arguments.get(index).copied().unwrap_or(0);
    let result: isize;
    // SAFETY: the kernel changes only the registers named here; the rest is the caller's to answer for.
    unsafe {
        core::arch::asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") argument(0), in("rsi") argument(1), in("rdx") argument(2),
            in("r10") argument(3), in("r8") argument(4), in("r9") argument(5),
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    if (-4095..0).contains(&result) { Err(Errno(-result as usize)) } else { Ok(result as usize) }
}

pub fn pid() -> u32 {
    // SAFETY: no memory is passed.
    unsafe { call(GETPID, []) }.unwrap_or(0) as u32
}

/// The effective one.
pub fn user() -> u32 {
    // SAFETY: no memory is passed.
    unsafe { call(GETEUID, []) }.unwrap_or(0) as u32
}

/// Fresh zeroed pages, which cost nothing until they are touched.
pub fn map_private(size: usize) -> Result<*mut u8, Errno> {
    let flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    // SAFETY: the kernel picks a free place.
    unsafe { call(MMAP, [0, size, PROT_READ | PROT_WRITE, flags, usize::MAX, 0]) }.map(|at| at as *mut u8)
}

/// An open descriptor of our own.
pub struct Descriptor(pub usize);

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: no memory is passed.
        let _ = unsafe { call(CLOSE, [self.0]) };
    }
}
