//! What a blocked thread waits for, told from its system call and that call's arguments.

use vesper_kernel::open_files::{self, Kind};
use vesper_kernel::proc::{self, Blocked};
use vesper_kernel::{Pid, memory};
use vesper_profile::Wait;

/// A wait on more descriptors than this is not worth a look at each.
const MOST_DESCRIPTORS: usize = 16;

/// For this long, what an epoll instance was found to hold is taken to stay the same.
const EPOLL_KEPT_NS: u64 = 50_000_000;

const SYS_FUTEX_WAIT: libc::c_long = 455;

/// The value of a mutex that is held and has waiters, in glibc and in Go.
const CONTENDED: u32 = 2;

/// Finds the reasons for one thread's waits.
#[derive(Default)]
pub struct Reasons {
    /// The descriptor, when it was listed, and the outcome.
    last_epoll: Option<(i32, u64, Wait)>,
}

impl Reasons {
    /// `is_sibling` tells whether an id is that of another thread of the process.
    pub fn of(&mut self, tid: Pid, blocked: &Blocked, now: u64, is_sibling: impl Fn(Pid) -> bool) -> Wait {
        let [first, second, third, _] = blocked.arguments;
        match blocked.syscall {
            // A thread is also outside a system call while it is stopped.
            -1 if proc::is_uninterruptible(tid) => Wait::Page,
            // A 32-bit program numbers its calls in another way.
            _ if blocked.sp <= u32::MAX.into() => Wait::Other,
            libc::SYS_futex => of_futex(second as i32, third as u32, is_sibling),
            libc::SYS_read
            | libc::SYS_readv
            | libc::SYS_pread64
            | libc::SYS_preadv
            | libc::SYS_preadv2
            | libc::SYS_write
            | libc::SYS_writev
            | libc::SYS_pwrite64
            | libc::SYS_pwritev
            | libc::SYS_pwritev2
            | libc::SYS_ioctl
            | libc::SYS_vmsplice => of_descriptor(tid, first as i32),
            libc::SYS_sendfile | libc::SYS_tee => of_copy(tid, [first, second]),
            libc::SYS_splice | libc::SYS_copy_file_range => of_copy(tid, [first, third]),
            libc::SYS_poll | libc::SYS_ppoll => of_any(tid, polled(tid, first, second as u32 as usize)),
            libc::SYS_select | libc::SYS_pselect6 => of_any(tid, selected(tid, blocked.arguments)),
            libc::SYS_epoll_wait | libc::SYS_epoll_pwait | libc::SYS_epoll_pwait2 => {
                self.of_epoll(tid, first as i32, now)
            }
            libc::SYS_open | libc::SYS_openat | libc::SYS_openat2 | libc::SYS_creat => {
                match proc::wait_channel(tid).as_deref() {
                    Some("wait_for_partner" | "fifo_open") => Wait::Pipe,
                    _ => Wait::File,
                }
            }
            libc::SYS_fcntl if matches!(second as i32, libc::F_SETLKW | libc::F_OFD_SETLKW) => Wait::FileLock,
            libc::SYS_clone if first & libc::CLONE_VFORK as u64 != 0 => Wait::Child,
            libc::SYS_clone3 if word_at(tid, first) & libc::CLONE_VFORK as u64 != 0 => Wait::Child,
            call => of_call(call),
        }
    }

    fn of_epoll(&mut self, tid: Pid, epoll: i32, now: u64) -> Wait {
        self.last_epoll.take_if(|&mut (known, then, _)| known != epoll || now > then + EPOLL_KEPT_NS);
        let list = || (epoll, now, of_any(tid, open_files::watched_by(tid, epoll)));
        self.last_epoll.get_or_insert_with(list).2
    }
}

/// Where the arguments do not matter.
#[rustfmt::skip]
fn of_call(call: libc::c_long) -> Wait {
    match call {
        libc::SYS_nanosleep | libc::SYS_clock_nanosleep => Wait::Sleep,
        libc::SYS_wait4 | libc::SYS_waitid | libc::SYS_vfork => Wait::Child,
        libc::SYS_pause | libc::SYS_rt_sigsuspend | libc::SYS_rt_sigtimedwait => Wait::Signal,
        libc::SYS_accept | libc::SYS_accept4 | libc::SYS_connect | libc::SYS_recvfrom | libc::SYS_recvmsg
        | libc::SYS_recvmmsg | libc::SYS_sendto | libc::SYS_sendmsg | libc::SYS_sendmmsg => Wait::Socket,
        libc::SYS_fsync | libc::SYS_fdatasync | libc::SYS_sync | libc::SYS_syncfs | libc::SYS_sync_file_range
        | libc::SYS_msync | libc::SYS_stat | libc::SYS_lstat | libc::SYS_fstat | libc::SYS_newfstatat
        | libc::SYS_statx | libc::SYS_access | libc::SYS_faccessat | libc::SYS_faccessat2 | libc::SYS_getdents
        | libc::SYS_getdents64 | libc::SYS_readlink | libc::SYS_readlinkat | libc::SYS_rename
        | libc::SYS_renameat | libc::SYS_renameat2 | libc::SYS_link | libc::SYS_linkat | libc::SYS_unlink
        | libc::SYS_unlinkat | libc::SYS_mkdir | libc::SYS_mkdirat | libc::SYS_rmdir | libc::SYS_truncate
        | libc::SYS_ftruncate | libc::SYS_fallocate | libc::SYS_readahead
        | libc::SYS_io_getevents => Wait::File,
        libc::SYS_flock => Wait::FileLock,
        libc::SYS_io_uring_enter => Wait::Events,
        libc::SYS_semop | libc::SYS_semtimedop => Wait::Condition,
        libc::SYS_futex_waitv | SYS_FUTEX_WAIT => Wait::Thread,
        _ => Wait::Other,
    }
}

/// Conditions, read-write locks and Rust's mutexes all use `FUTEX_WAIT_BITSET`, with values that overlap. The
/// analysis tells those apart by the names on the stack.
fn of_futex(operation: i32, expected: u32, is_sibling: impl Fn(Pid) -> bool) -> Wait {
    let is_shared = operation & libc::FUTEX_PRIVATE_FLAG == 0;
    match operation & !(libc::FUTEX_PRIVATE_FLAG | libc::FUTEX_CLOCK_REALTIME) {
        libc::FUTEX_LOCK_PI | libc::FUTEX_LOCK_PI2 => Wait::Lock,
        libc::FUTEX_WAIT if expected == CONTENDED => Wait::Lock,
        // A robust mutex holds its owner's id.
        libc::FUTEX_WAIT
            if expected & libc::FUTEX_WAITERS != 0 && is_sibling(expected & !libc::FUTEX_WAITERS) =>
        {
            Wait::Lock
        }
        // The kernel clears a thread's id when it ends, and wakes as for shared memory.
        libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET if is_shared && is_sibling(expected) => Wait::Join,
        _ => Wait::Thread,
    }
}

fn of_descriptor(tid: Pid, descriptor: i32) -> Wait {
    match open_files::kind(tid, descriptor) {
        Some(Kind::File) => Wait::File,
        Some(Kind::Socket) => Wait::Socket,
        Some(Kind::Pipe) => Wait::Pipe,
        Some(Kind::Terminal) => Wait::Terminal,
        Some(Kind::Notifier) => Wait::Events,
        Some(Kind::Device) | None => Wait::Other,
    }
}

/// Only a wait for a disk cannot be interrupted.
fn of_copy(tid: Pid, descriptors: [u64; 2]) -> Wait {
    match descriptors.map(|descriptor| of_descriptor(tid, descriptor as i32)) {
        [one, other] if one == other => one,
        [Wait::File, _] | [_, Wait::File] if proc::is_uninterruptible(tid) => Wait::File,
        [Wait::File, other] | [other, Wait::File] => other,
        // A device that takes part in a copy is mostly /dev/null.
        [Wait::Other, other] | [other, Wait::Other] => other,
        _ => Wait::Events,
    }
}

/// An event loop also watches an eventfd or a timer, which says nothing of what it serves.
fn of_any(tid: Pid, descriptors: Option<Vec<i32>>) -> Wait {
    let Some(descriptors) = descriptors.filter(|all| all.len() <= MOST_DESCRIPTORS) else {
        return Wait::Events;
    };
    let each = descriptors.iter().map(|&descriptor| of_descriptor(tid, descriptor));
    let mut telling = each.filter(|&wait| wait != Wait::Events);
    match telling.next() {
        None if descriptors.is_empty() => Wait::Sleep,
        Some(first) if telling.all(|wait| wait == first) => first,
        _ => Wait::Events,
    }
}

fn polled(tid: Pid, address: u64, count: usize) -> Option<Vec<i32>> {
    let bytes =
        read_whole(tid, address, (count <= MOST_DESCRIPTORS).then_some(count * size_of::<libc::pollfd>())?)?;
    let entries = bytes.as_chunks::<{ size_of::<libc::pollfd>() }>().0.iter();
    let descriptors = entries.map(|&[a, b, c, d, ..]| i32::from_ne_bytes([a, b, c, d]));
    Some(descriptors.filter(|&descriptor| descriptor >= 0).collect())
}

fn selected(tid: Pid, [limit, sets @ ..]: [u64; 4]) -> Option<Vec<i32>> {
    let limit = Some(limit as u32 as usize).filter(|&limit| limit <= libc::FD_SETSIZE)?;
    let sets = sets.into_iter().filter(|&address| address != 0);
    let sets: Vec<Vec<u8>> = sets.map(|at| read_whole(tid, at, limit.div_ceil(8))).collect::<Option<_>>()?;
    let is_set = |&at: &usize| sets.iter().any(|set| set[at / 8] >> (at % 8) & 1 == 1);
    Some((0..limit).filter(is_set).map(|descriptor| descriptor as i32).collect())
}

fn word_at(tid: Pid, address: u64) -> u64 {
    let mut word = [0; 8];
    memory::read(tid, address, &mut word);
    u64::from_ne_bytes(word)
}

fn read_whole(tid: Pid, address: u64, length: usize) -> Option<Vec<u8>> {
    Some(memory::read_to_vec(tid, address, length)).filter(|bytes| bytes.len() == length)
}
