use std::marker::PhantomData;

const CURRENT: u32 = u32::MAX;

/// What a call acts on: [`Session`], a [`Process`] or a [`Thread`].
pub trait Level: Copy + Numbered {}

/// As `vesper.h` has it. It is not exported, so there can be no further levels.
pub trait Numbered {
    const NUMBER: u32;

    fn id(self) -> u32;
}

/// All processes of the session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Session;

/// All threads of a process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process(u32);

/// A thread of the calling process. It is not `Send`, since [`Thread::CURRENT`] would then mean another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thread(u32, PhantomData<*const ()>);

impl Process {
    /// The caller's.
    pub const CURRENT: Process = Process(CURRENT);

    /// As [`std::process::Child::id`] gives it.
    #[inline(always)]
    pub const fn with_id(id: u32) -> Process {
        Process(id)
    }
}

impl Thread {
    /// The caller.
    pub const CURRENT: Thread = Thread::with_id(CURRENT);

    /// As `gettid` gives it.
    #[inline(always)]
    pub const fn with_id(id: u32) -> Thread {
        Thread(id, PhantomData)
    }
}

impl Level for Session {}
impl Level for Process {}
impl Level for Thread {}

impl Numbered for Session {
    const NUMBER: u32 = 0;

    #[inline(always)]
    fn id(self) -> u32 {
        CURRENT
    }
}

impl Numbered for Process {
    const NUMBER: u32 = 1;

    #[inline(always)]
    fn id(self) -> u32 {
        self.0
    }
}

impl Numbered for Thread {
    const NUMBER: u32 = 2;

    #[inline(always)]
    fn id(self) -> u32 {
        self.0
    }
}
