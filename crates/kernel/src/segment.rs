//! System V shared memory that other processes have made.

use std::sync::atomic::AtomicU64;
use std::{fs, io};

use crate::check;

pub type SegmentId = i32;

#[derive(Clone, Copy, Debug)]
pub struct SegmentFacts {
    pub size: usize,
    pub creator: u32,
    pub attachments: u64,
}

/// It cannot shrink, and lasts while it is attached.
pub struct Segment {
    id: SegmentId,
    start: *mut AtomicU64,
    size: usize,
}

// SAFETY: it gives out only atomics.
unsafe impl Send for Segment {}

impl Segment {
    /// Those of one size, with their creators.
    pub fn list(size: usize) -> Vec<(SegmentId, u32)> {
        let table = fs::read_to_string("/proc/sysvipc/shm").unwrap_or_default();
        let parse = |line: &str| {
            let fields: Vec<&str> = line.split_whitespace().collect();
            let &[_key, id, _mode, bytes, _, _, _, _, _, creator, ..] = &fields[..] else { return None };
            (bytes.parse() == Ok(size)).then_some((id.parse().ok()?, creator.parse().ok()?))
        };
        table.lines().filter_map(parse).collect()
    }

    pub fn attach(id: SegmentId) -> io::Result<Segment> {
        // SAFETY: the kernel picks the address.
        let start = check(unsafe { libc::shmat(id, std::ptr::null(), 0) } as isize)? as *mut AtomicU64;
        // Only now is the id sure to stand for what is mapped.
        let mut segment = Segment { id, start, size: 0 };
        segment.size = segment.facts()?.size;
        Ok(segment)
    }

    pub fn facts(&self) -> io::Result<SegmentFacts> {
        // SAFETY: the structure holds only integers.
        let mut facts: libc::shmid_ds = unsafe { std::mem::zeroed() };
        // SAFETY: it is the structure that the call fills.
        check(unsafe { libc::shmctl(self.id, libc::IPC_STAT, &mut facts) })?;
        Ok(SegmentFacts {
            size: facts.shm_segsz,
            creator: facts.shm_perm.cuid,
            attachments: facts.shm_nattch,
        })
    }

    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is aligned and lasts as long as `self`, and atomics may change at any time.
        unsafe { std::slice::from_raw_parts(self.start, self.size / size_of::<u64>()) }
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `attach` made, and no borrow of it is left.
        unsafe { libc::shmdt(self.start.cast()) };
    }
}
