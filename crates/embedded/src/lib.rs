//! The libraries that run inside a target, as the build script made them.

#![forbid(unsafe_code)]

/// `libvesper.so`.
pub static RUNTIME: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libvesper.so"));
/// `libvesper-audit.so`.
pub static AUDITOR: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libvesper-audit.so"));
/// Stands in for the auditor in 32-bit programs, whose loader would complain of the real one.
pub static IDLE_AUDITOR_I386: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/idle-auditor-i386.so"));
/// `libvesper-heap.so`, which leads the allocator's functions to the runtime.
pub static HEAP_HOOKS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libvesper-heap.so"));
/// `libvesper-locks.so`, which does the same for locks.
pub static LOCK_HOOKS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libvesper-locks.so"));
