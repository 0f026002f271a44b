//! Files, by raw system calls.

use core::ffi::c_char;

use vesper_bare::system::{self, Descriptor, Errno, MAP_PRIVATE, MMAP, PAGE, PROT_READ};

use crate::text::{Pages, Path};

const PREAD: usize = 17;
const GETCWD: usize = 79;
const READLINK: usize = 89;
const OPENAT: usize = 257;
const NEWFSTATAT: usize = 262;

const AT_FDCWD: usize = -100isize as usize;
const AT_EMPTY_PATH: usize = 0x1000;
const O_RDONLY_CLOEXEC: usize = 0o2000000;
const S_IFMT: usize = 0o170000;
const S_IFREG: usize = 0o100000;
pub const PROT_EXEC: usize = 4;

pub const PROGRAM: *const c_char = c"/proc/self/exe".as_ptr();

/// What the loader tells files apart by: device and inode.
pub type FileId = [usize; 2];

pub struct Status {
    pub id: FileId,
    pub is_regular: bool,
    pub size: usize,
}

impl Status {
    /// The kernel checks the pointer, so any may be passed.
    pub fn of(path: *const c_char) -> Option<Status> {
        Status::ask(AT_FDCWD, path, 0)
    }

    fn ask(base: usize, path: *const c_char, flags: usize) -> Option<Status> {
        let mut status = [0usize; 18];
        // SAFETY: the buffer is as large as a `struct stat`.
        unsafe { system::call(NEWFSTATAT, [base, path as usize, &raw mut status as usize, flags]) }.ok()?;
        let [device, inode, _, mode, _, _, size, ..] = status;
        Some(Status { id: [device, inode], is_regular: mode & S_IFMT == S_IFREG, size })
    }
}

pub struct File {
    pub descriptor: Descriptor,
    pub status: Status,
}

impl File {
    pub fn open(path: *const c_char) -> Result<File, Errno> {
        // SAFETY: the kernel only reads the path, and checks the pointer.
        let descriptor =
            Descriptor(unsafe { system::call(OPENAT, [AT_FDCWD, path as usize, O_RDONLY_CLOEXEC]) }?);
        let status = Status::ask(descriptor.0, c"".as_ptr(), AT_EMPTY_PATH).ok_or(Errno(0))?;
        Ok(File { descriptor, status })
    }

    pub fn read_at(&self, offset: usize, room: &mut [u8]) -> Option<usize> {
        // SAFETY: the kernel writes within `room`.
        unsafe { system::call(PREAD, [self.descriptor.0, room.as_mut_ptr() as usize, room.len(), offset]) }
            .ok()
    }

    /// Keeps the file in being with no descriptor, so that its inode is not given to another.
    pub fn hold(&self) -> Option<Pages> {
        self.map_first_page(0)
    }

    /// False on a `noexec` mount, or where a security module says no.
    pub fn may_be_run(&self) -> bool {
        self.map_first_page(PROT_READ | PROT_EXEC).is_some()
    }

    fn map_first_page(&self, protection: usize) -> Option<Pages> {
        // SAFETY: the kernel picks a free place.
        let address = unsafe { system::call(MMAP, [0, PAGE, protection, MAP_PRIVATE, self.descriptor.0, 0]) };
        Some(Pages { address: address.ok()?, size: PAGE })
    }
}

pub fn push_program_path(path: &mut Path) -> Option<()> {
    // SAFETY: the kernel writes within `room`.
    path.push_with(|room| unsafe {
        system::call(READLINK, [PROGRAM as usize, room.as_mut_ptr() as usize, room.len()]).ok()
    })
}

/// As the loader does it for `$ORIGIN`: no link is followed, and no `.` is dropped.
pub fn set_absolute(path: &mut Path, name: &[u8]) -> Option<()> {
    path.clear();
    if !name.starts_with(b"/") {
        // SAFETY: the kernel writes within `room`.
        path.push_with(|room| unsafe {
            system::call(GETCWD, [room.as_mut_ptr() as usize, room.len()]).ok()?.checked_sub(1)
        })?;
        if path.bytes() != b"/" {
            path.push(b"/")?;
        }
    }
    path.push(name)
}
