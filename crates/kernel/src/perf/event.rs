use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd};

use perf_event_open_sys::{bindings as sys, ioctls};

use super::{Ring, record};
use crate::{Pid, check};

// From asm-generic/fcntl.h.
const F_SETSIG: i32 = 10;
const F_SETOWN_EX: i32 = 15;
const F_OWNER_TID: i32 = 0;

const RUNNING: u64 = sys::PERF_FORMAT_TOTAL_TIME_RUNNING as u64;

/// Something that the kernel or the processor counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Counter {
    pub kind: u32,
    pub config: u64,
}

impl Counter {
    pub const TASK_CLOCK: Counter = Counter::software(sys::PERF_COUNT_SW_TASK_CLOCK);
    pub const PAGE_FAULTS: Counter = Counter::software(sys::PERF_COUNT_SW_PAGE_FAULTS);
    /// Counts nothing, and so carries only records of other kinds.
    pub const DUMMY: Counter = Counter::software(sys::PERF_COUNT_SW_DUMMY);

    pub fn is_hardware(self) -> bool {
        self.kind != sys::PERF_TYPE_SOFTWARE
    }

    const fn software(config: u32) -> Counter {
        Counter { kind: sys::PERF_TYPE_SOFTWARE, config: config as u64 }
    }

    pub const fn hardware(config: u64) -> Counter {
        Counter { kind: sys::PERF_TYPE_HARDWARE, config }
    }

    pub const fn cache(cache: u64, operation: u64, misses: bool) -> Counter {
        Counter { kind: sys::PERF_TYPE_HW_CACHE, config: cache | operation << 8 | (misses as u64) << 16 }
    }

    pub const fn raw(config: u64) -> Counter {
        Counter { kind: sys::PERF_TYPE_RAW, config }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rate {
    Period(u64),
    /// The kernel varies the period, and each sample carries its own.
    Frequency(u64),
}

/// What an event puts in its ring.
#[derive(Clone, Copy, Debug)]
pub enum Output {
    /// It writes nothing. It counts, or owns a ring for others to write to, whose reader wakes at every `wake_bytes` written.
    Ring { wake_bytes: u32 },
    /// It only overflows, for [`PerfEvent::signal_thread`].
    Overflows(Rate),
    /// Registers and stack.
    Samples { rate: Rate, kernel: bool },
    /// Registers and this many bytes of stack, in user mode.
    Glimpses { rate: Rate, stack: u32 },
    /// Forks, execs, exits, names and executable mappings.
    Lifecycle,
    /// The count of each descendant thread, when it exits.
    FinalCounts,
}

#[derive(Clone, Copy, Debug)]
pub enum Scope {
    Thread,
    /// The thread alone, while it is on this CPU.
    Cpu(u32),
    /// The thread and those that it makes from now on, on one CPU or on all.
    Family {
        cpu: Option<u32>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub counter: Counter,
    pub output: Output,
    pub scope: Scope,
}

/// Of an event that writes records, and of those that inherit from it.
#[derive(Clone, Copy, Debug)]
pub struct Totals {
    /// For how long it counted: on its own CPU, and with a counter to itself.
    pub running_ns: u64,
    /// The records that found no room in the ring, where the kernel can say.
    pub lost: Option<u64>,
}

pub struct PerfEvent(File);

impl PerfEvent {
    /// The event is off until [`PerfEvent::enable`] or, with `on_exec`, the thread's next `exec`.
    pub fn open(request: Request, tid: Pid, on_exec: bool) -> io::Result<PerfEvent> {
        let mut attributes = attributes(request);
        attributes.set_enable_on_exec(on_exec.into());
        let cpu = match request.scope {
            Scope::Cpu(cpu) | Scope::Family { cpu: Some(cpu) } => cpu as i32,
            _ => -1,
        };
        match open(attributes, tid, cpu) {
            // Linux counts lost records in this way from 6.0.
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) && attributes.read_format != 0 => {
                open(sys::perf_event_attr { read_format: RUNNING, ..attributes }, tid, cpu)
            }
            result => result,
        }
    }

    /// A hardware watchpoint on a word of the thread's memory. It writes one record, when the thread first
    /// reads or writes that word in user mode, and then switches itself off.
    pub fn watch_word(tid: Pid, address: u64) -> io::Result<Ring> {
        let counter = Counter { kind: sys::PERF_TYPE_BREAKPOINT, config: 0 };
        let mut attributes =
            attributes(Request { counter, output: Output::Overflows(Rate::Period(1)), scope: Scope::Thread });
        attributes.bp_type = sys::HW_BREAKPOINT_RW;
        attributes.bp_addr = address;
        attributes.bp_len = sys::HW_BREAKPOINT_LEN_8.into();
        let ring = Ring::map(open(attributes, tid, -1)?, rustix::param::page_size())?;
        // SAFETY: no memory is passed.
        check(unsafe { ioctls::REFRESH(ring.as_fd().as_raw_fd(), 1) }).map(|_| ring)
    }

    pub fn enable(&self) -> io::Result<()> {
        // SAFETY: no memory is passed.
        check(unsafe { ioctls::ENABLE(self.0.as_raw_fd(), 0) }).map(drop)
    }

    pub fn disable(&self) -> io::Result<()> {
        // SAFETY: no memory is passed.
        check(unsafe { ioctls::DISABLE(self.0.as_raw_fd(), 0) }).map(drop)
    }

    /// Sends its records to the ring of another event of the same CPU.
    pub fn write_to(&self, ring: impl AsFd) -> io::Result<()> {
        // SAFETY: no memory is passed.
        check(unsafe { ioctls::SET_OUTPUT(self.0.as_raw_fd(), ring.as_fd().as_raw_fd()) }).map(drop)
    }

    /// The id in its records, and in those of the events that inherit from it.
    pub fn id(&self) -> io::Result<u64> {
        let mut id = 0;
        // SAFETY: the request writes one `u64`.
        check(unsafe { ioctls::ID(self.0.as_raw_fd(), &mut id) })?;
        Ok(id)
    }

    pub fn count(&self) -> io::Result<u64> {
        let mut count = [0; 8];
        (&self.0).read_exact(&mut count).map(|()| u64::from_ne_bytes(count))
    }

    pub fn totals(&self) -> Totals {
        let mut bytes = [0; 24];
        let length = (&self.0).read(&mut bytes).unwrap_or(0);
        let word = |index: usize| bytes[..length].as_chunks().0.get(index).copied().map(u64::from_ne_bytes);
        Totals { running_ns: word(1).unwrap_or(0), lost: word(2) }
    }

    /// Raises `signal` in the thread at each overflow.
    pub fn signal_thread(&self, tid: Pid, signal: i32) -> io::Result<()> {
        let (fd, owner) = (self.0.as_raw_fd(), [F_OWNER_TID, tid as i32]);
        // SAFETY: `owner` has the layout of `struct f_owner_ex`, and the other requests pass no memory.
        unsafe {
            check(libc::fcntl(fd, F_SETOWN_EX, owner.as_ptr()))?;
            check(libc::fcntl(fd, F_SETSIG, signal))?;
            check(libc::fcntl(fd, libc::F_SETFL, libc::O_ASYNC)).map(drop)
        }
    }
}

impl AsFd for PerfEvent {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn open(mut attributes: sys::perf_event_attr, tid: Pid, cpu: i32) -> io::Result<PerfEvent> {
    let flags = sys::PERF_FLAG_FD_CLOEXEC.into();
    // SAFETY: `attributes` states its own size, and the new descriptor has no other owner.
    unsafe {
        let fd = check(perf_event_open_sys::perf_event_open(&mut attributes, tid as i32, cpu, -1, flags))?;
        Ok(PerfEvent(File::from_raw_fd(fd)))
    }
}

fn attributes(request: Request) -> sys::perf_event_attr {
    let mut attributes = sys::perf_event_attr {
        type_: request.counter.kind,
        size: sys::PERF_ATTR_SIZE_VER5,
        config: request.counter.config,
        sample_type: record::IDENTITY_FIELDS,
        clockid: libc::CLOCK_MONOTONIC,
        ..Default::default()
    };
    attributes.set_disabled(1);
    attributes.set_use_clockid(1);
    attributes.set_sample_id_all(1);
    attributes.set_exclude_hv(1);
    attributes.set_exclude_kernel((!matches!(request.output, Output::Samples { kernel: true, .. })).into());
    attributes.set_inherit(matches!(request.scope, Scope::Family { .. }).into());
    if let Output::Overflows(rate) | Output::Samples { rate, .. } | Output::Glimpses { rate, .. } =
        request.output
    {
        let (Rate::Period(value) | Rate::Frequency(value)) = rate;
        attributes.sample_period = value;
        attributes.set_freq(matches!(rate, Rate::Frequency(_)).into());
    }
    match request.output {
        Output::Ring { wake_bytes } => {
            attributes.set_watermark(1);
            attributes.wakeup_watermark = wake_bytes;
        }
        Output::Overflows(_) => {}
        Output::Samples { rate, .. } | Output::Glimpses { rate, .. } => {
            attributes.read_format = RUNNING | u64::from(sys::PERF_FORMAT_LOST);
            // Asking for the period of a software event with a fixed one makes the kernel sample every event.
            attributes.sample_type = record::sample_fields(matches!(rate, Rate::Frequency(_)));
            attributes.sample_regs_user = record::REGISTER_MASK;
            attributes.sample_stack_user = match request.output {
                Output::Glimpses { stack, .. } => stack,
                _ => record::STACK_COPY,
            };
        }
        Output::Lifecycle => {
            attributes.read_format = RUNNING | u64::from(sys::PERF_FORMAT_LOST);
            attributes.set_task(1);
            attributes.set_comm(1);
            attributes.set_comm_exec(1);
            attributes.set_mmap(1);
            attributes.set_mmap2(1);
        }
        Output::FinalCounts => attributes.set_inherit_stat(1),
    }
    attributes
}
