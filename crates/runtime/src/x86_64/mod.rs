//! The probes, and the data that they find without a pointer.

use core::arch::{asm, global_asm};
use core::mem::offset_of;

use vesper_protocol::annex::Histogram;
use vesper_protocol::area::{Node, TRIAL_CALLS, Thread, WAYS, Word};
use vesper_protocol::doorbell::Doorbell;
use vesper_protocol::dotnet::IMPORT;
use vesper_protocol::probes::Slots;

use crate::callers::Caller;
use crate::clr;
use crate::inserted::{MOST_PENDING, Pending};
use crate::slow::{Probe, Site};

pub const EXERCISE_KEY: u64 = 3;

/// Each thread's own words. They are few, since a library that is loaded late gets little static TLS.
#[repr(C)]
pub struct Locals {
    /// `thread`, but zero also while every probe must take the slow path. The probes expect it first.
    pub quick_thread: Word,
    /// The probes go on while the [`epoch`] is this.
    pub epoch_passed: Word,
    /// Its [`Thread`] while it is switched on, or else zero.
    pub thread: Word,
    /// At which it last looked at its switches.
    pub epoch_known: Word,
    /// Its [`Thread`], or zero if it found no room, in the area that was made at this time.
    pub place: Word,
    pub area_birth: Word,
    /// Its process's id above its own.
    pub ids: Word,
    pub is_calibrating: Word,
    /// The part of its stack that the unwinder knows it can read.
    pub readable: [Word; 2],
    pub pending: [Pending; MOST_PENDING],
    /// The frame that `_Unwind_Backtrace` is showing to the program.
    pub shown_frame: Word,
    pub managed: clr::Locals,
}

/// All zero in a forked child, so that its first probe takes the slow path.
#[repr(C)]
pub struct Process {
    /// The timed probes handle intervals shorter than this.
    pub short_interval: Word,
    /// From the thread pointer, if the probes that read no clock are to run.
    pub locals_offset: Word,
    pub call_cost: Word,
    pub area: Word,
    /// Zero until it has tried to join.
    pub state: Word,
    pub lock: Word,
    /// Its own idea of its id, and the monitor's.
    pub pid: Word,
    pub id: Word,
    /// In ticks.
    pub born: Word,
    /// It has been told what its parent's switch was.
    pub is_fork: Word,
    pub has_announced_api: Word,
    /// The stamp of the memory that its hooks record in, or zero.
    pub tallies: Word,
}

impl Process {
    pub fn has_quick_probes(&self) -> bool {
        self.locals_offset.get() != 0
    }

    pub fn words(&self) -> impl Iterator<Item = &Word> {
        // SAFETY: it holds only words.
        unsafe { core::slice::from_raw_parts((self as *const Process).cast(), size_of::<Process>() / 8) }
            .iter()
    }
}

global_asm!(
    include_str!("probes.s"),
include_str!("quick.s"),
    include_str!("hooks.s"),
    LOCALS_SIZE = const size_of::<Locals>(),
    SHORT_INTERVAL = const offset_of!(Process, short_interval),
LOCALS_OFFSET = const offset_of!(Process, locals_offset),
    THREAD = const offset_of!(Locals, thread),
    TRIAL_CALLS = const TRIAL_CALLS,
    TRIAL_TIME = const offset_of!(Node, counted),
EPOCH_PASSED = const offset_of!(Locals, epoch_passed),
RINGS = const offset_of!(Doorbell, rings),
CONTROL = const Probe::Control as u32,
CONTROL_LATER = const Probe::ControlLater as u32,
    CALL_COST = const offset_of!(Process, call_cost),
    CURRENT = const offset_of!(Thread, current),
    LAST = const offset_of!(Thread, last),
    SKEW = const offset_of!(Thread, skew),
    HISTOGRAMS = const offset_of!(Thread, histograms),
    HISTOGRAM_BITS = const size_of::<Histogram>().ilog2(),
    LATEST = const offset_of!(Histogram, latest),
    UNIT_BITS = const Histogram::UNIT_BITS,
    STEP_BITS = const Histogram::STEP_BITS,
    LAST_COUNT = const Histogram::STEPS + Histogram::BUCKETS - 1,
    CALLER_START = const offset_of!(Thread, caller_start),
    CALLER_SIZE = const offset_of!(Thread, caller_size),
    CALLS = const offset_of!(Node, calls),
    KEY = const offset_of!(Node, key),
    OWN = const offset_of!(Node, own),
    FRAME = const offset_of!(Node, frame),
    START = const offset_of!(Node, start),
    PARENT = const offset_of!(Node, parent),
    MIN = const offset_of!(Node, min),
    MAX = const offset_of!(Node, max),
    NEXT = const offset_of!(Node, next),
    WAYS = const offset_of!(Node, ways),
    WAY_MASK = const WAYS - 1,
    ENTER = const Probe::Enter as u32,
    LEAVE = const Probe::Leave as u32,
    CALL = const Probe::Call as u32,
    TAIL = const Probe::Tail as u32,
    RESUME = const Probe::Resume as u32,
    ENTER_SLOT = const offset_of!(Slots, enter),
    LEAVE_SLOT = const offset_of!(Slots, leave),
    EXERCISE_KEY = const EXERCISE_KEY,
    MANAGED_ENTER = const Probe::ManagedEnter as u32,
    MANAGED_LEAVE = const Probe::ManagedLeave as u32,
    IMPORT = const IMPORT,
    TOP = const offset_of!(Locals, managed.top),
    LIMIT = const offset_of!(Locals, managed.limit),
    GRAIN_BITS = const clr::GRAIN_BITS,
    LEAF_BITS = const clr::LEAF_BITS,
    LEAVES = const clr::LEAVES,
    probed_code = sym clr::PROBED_CODE,
    slow = sym crate::slow::slow,
);

// SAFETY: they are defined above. The exercises need a count above zero, and slots from `slots`.
unsafe extern "C" {
    #[link_name = "vesper_process"]
    pub safe static PROCESS: Process;
    #[link_name = "vesper_doorbell"]
    pub safe static DOORBELL: Doorbell;
    /// The first word of the board, once there is one.
    #[link_name = "vesper_epoch"]
    pub safe static EPOCH: Word;
    #[link_name = "vesper_exercise"]
    pub fn exercise(count: u64, slots: &Slots);
    #[link_name = "vesper_exercise_bare"]
    pub fn exercise_bare(count: u64);
    #[link_name = "vesper_exercise_hooks"]
    pub fn exercise_hooks(count: u64);
    /// Gives `then` the data, and the `rsp` and `rbp` of a site in the caller.
    #[link_name = "vesper_with_site"]
    pub fn with_site(data: *mut (), then: extern "C" fn(*mut (), u64, u64));
}

macro_rules! address {
    ($($name:literal),+) => {{
        let address: u64;
        // SAFETY: it only computes an address.
        unsafe { asm!(concat!("lea {}, [rip + vesper_", $($name),+, "]"), out(reg) address, options(pure, nomem, nostack)) };
        address
    }};
}

macro_rules! slots {
    ($mode:literal) => {
        Slots {
            enter: address!($mode, "_enter"),
            leave: address!($mode, "_leave"),
            call: address!($mode, "_call"),
            tail: address!($mode, "_tail"),
            resume: address!($mode, "_resume"),
            control: address!("control"),
            control_later: address!("control_later"),
        }
    };
}

pub fn slots(are_quick: bool) -> Slots {
    if are_quick { slots!("quick") } else { slots!("exact") }
}

/// For a managed method's entry, and for its end.
pub fn hooks() -> [u64; 2] {
    [address!("hook_enter"), address!("hook_leave")]
}

pub fn quick_probes() -> [u64; 2] {
    [address!("quick_start"), address!("quick_end")]
}

pub fn locals_offset() -> u64 {
    let offset;
    // SAFETY: the loader has filled that word.
    unsafe { asm!("mov {}, [rip + vesper_locals@gottpoff]", out(reg) offset, options(readonly, nostack)) };
    offset
}

/// Whether the loader has found the first of these functions. The runtime loads without any of them.
macro_rules! is_linked {
    ($first:literal $(, $others:literal)*) => {{
        let address: u64;
        // SAFETY: the loader has filled that word, with zero if there is no such function.
        unsafe {
            core::arch::asm!(
                concat!(".weak ", $first $(, ", ", $others)*),
                concat!("mov {}, [rip + ", $first, "@GOTPCREL]"),
                out(reg) address, options(readonly, nostack),
            );
        }
        address != 0
    }};
}
pub(crate) use is_linked;

/// Before glibc 2.34 they are in `libpthread`, which a program with one thread does not load.
pub fn has_thread_keys() -> bool {
    is_linked!("pthread_key_create", "pthread_setspecific")
}

/// Gives the site's module the other kind of probes, for a session that measures otherwise than the last.
///
/// # Safety
/// It is an instrumented module's site.
pub unsafe fn change_slots(site: &Site, are_quick: bool) {
    // SAFETY: a site ends with the distance to its slot. Another thread may meet either kind, and both cope.
    unsafe {
        let slot = site.end().wrapping_add_signed(((site.end() - 4) as *const i32).read_unaligned().into());
        let (first, new) = ((slot as *const Word).sub(site.probe as usize), slots(are_quick));
        for (index, probe) in [new.enter, new.leave, new.call, new.tail, new.resume].into_iter().enumerate() {
            (*first.add(index)).set(probe);
        }
    }
}

/// # Safety
/// There is code at the address.
pub unsafe fn is_return(address: u64) -> bool {
    // SAFETY: the caller's; and an instruction follows a prefix.
    unsafe {
        let code = address as *const u8;
        matches!(*code.add(usize::from(matches!(*code, 0xf2 | 0xf3))), 0xc2 | 0xc3)
    }
}

/// It moves whenever a thread may have to look at its switches, or for a session. It is never zero.
#[inline]
pub fn epoch() -> u64 {
    EPOCH.get().wrapping_add(DOORBELL.rings.get())
}

/// Of the calling thread. They must not be handed to another.
pub fn locals() -> &'static Locals {
    let locals: *const Locals;
    // SAFETY: `fs:0` is the thread pointer, and the loader gave the block its offset from there.
    unsafe {
        asm!("mov {0}, [rip + vesper_locals@gottpoff]", "add {0}, fs:[0]", out(reg) locals, options(readonly, nostack));
        &*locals
    }
}

/// # Safety
/// The kernel must have allowed this thread to read the counter.
pub unsafe fn read_hardware_counter(index: u32) -> u64 {
    let (low, high): (u32, u32);
    // SAFETY: the caller's.
    unsafe { asm!("rdpmc", in("ecx") index, out("eax") low, out("edx") high, options(nostack)) };
    u64::from(high) << 32 | u64::from(low)
}

/// From glibc's code at a return address.
pub fn caller_in_c_library(address: u64, code_at: impl Fn(u64) -> Option<[u8; 8]>) -> Caller {
    // A thread's routine may return to a jump, or to a `cdqe`.
    let address = match code_at(address) {
        Some([0xe9, a, b, c, d, ..]) => {
            (address + 5).wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into())
        }
        Some([0xeb, distance, ..]) => (address + 2).wrapping_add_signed((distance as i8).into()),
        Some([0x48, 0x98, ..]) => address + 2,
        _ => address,
    };
    match code_at(address) {
        // mov edi, eax; call exit      or      mov fs:[result], rax
        Some([0x89, 0xc7, 0xe8, ..] | [0x64, 0x48, 0x89, 0x04, 0x25, ..]) => Caller::ThreadStart,
        // mov rax, SYS_rt_sigreturn; syscall
        Some([0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f]) => Caller::Signal,
        // mov rsp, rbx; mov rdi, [rsp]
        Some([0x48, 0x89, 0xdc, 0x48, 0x8b, 0x3c, 0x24, _]) => Caller::FiberStart,
        _ => Caller::Other,
    }
}
