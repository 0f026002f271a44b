use core::sync::atomic::{AtomicU64, Ordering};

/// It has one writer at a time, unless a method says otherwise.
#[derive(Default)]
#[repr(transparent)]
pub struct Word(AtomicU64);

impl Word {
    pub const fn new(value: u64) -> Word {
        Word(AtomicU64::new(value))
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Acquire)
    }

    pub fn set(&self, value: u64) {
        self.0.store(value, Ordering::Release);
    }

    /// Safe against signal handlers, but not against other writers.
    #[cfg(target_arch = "x86_64")]
    pub fn add(&self, value: u64) {
        // SAFETY: the word is aligned, so a reader sees it before or after the one instruction.
        unsafe { core::arch::asm!("add [{}], {}", in(reg) self.0.as_ptr(), in(reg) value, options(nostack)) };
    }

    /// Safe against other threads and signal handlers. Returns the old value.
    pub fn increment(&self) -> u64 {
        self.0.fetch_add(1, Ordering::AcqRel)
    }

    /// The same, by any amount.
    pub fn increase(&self, value: u64) -> u64 {
        self.0.fetch_add(value, Ordering::AcqRel)
    }

    /// Safe against other threads and signal handlers. Returns the old value.
    pub fn replace(&self, value: u64) -> u64 {
        self.0.swap(value, Ordering::AcqRel)
    }

    /// Safe against other threads and signal handlers.
    pub fn exchange(&self, from: u64, to: u64) -> bool {
        self.0.compare_exchange(from, to, Ordering::AcqRel, Ordering::Acquire).is_ok()
    }

    /// Safe against other threads and signal handlers.
    pub fn update(&self, change: impl Fn(u64) -> u64) {
        let changed = |old| Some(change(old)).filter(|&new| new != old);
        let _ = self.0.fetch_update(Ordering::AcqRel, Ordering::Acquire, changed);
    }
}
