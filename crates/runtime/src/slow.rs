//! What a probe does when the assembly cannot: on a new path, after a long interval, or at a surprise.

use vesper_protocol::area::ticks;

use crate::callers::Caller;
use crate::thread::Recording;
use crate::unwind::Position;
use crate::{calls, clocks, clr, counters, inserted, switches, x86_64};

/// In the order of their slots.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Probe {
    Enter,
    Leave,
    Call,
    Tail,
    Resume,
    Control,
    ControlLater,
    /// .NET's hooks, which have no slots.
    ManagedEnter,
    ManagedLeave,
}

pub const WORD: u64 = 8;

pub struct Site {
    pub probe: Probe,
    /// Its `rsp` and `rbp`.
    pub stack: u64,
    pub frame_pointer: u64,
}

impl Site {
    /// The address of what follows it.
    pub fn end(&self) -> u64 {
        // SAFETY: the site's call has pushed it.
        unsafe { *((self.stack - WORD) as *const u64) }
    }

    pub fn position(&self) -> Position {
        Position { ip: self.end(), sp: self.stack, fp: self.frame_pointer }
    }
}

/// `argument` is the site's `r11`, and `detail` tells whether it called a quick probe. From a hook, they are the
/// caller's `rsp` and the key.
pub extern "C" fn slow(probe: Probe, argument: u64, stack: u64, frame_pointer: u64, detail: u32) {
    let (now, site) = (ticks(), &Site { probe, stack, frame_pointer });
    match probe {
        Probe::Control | Probe::ControlLater => return inserted::reached(site, argument as u32),
        Probe::ManagedEnter => return clr::enter(site, now, detail.into(), argument - 2 * WORD),
        Probe::ManagedLeave => return clr::leave(site, now, argument - 2 * WORD),
        _ => {}
    }
    inserted::before(site);
    if let Some(recording) = &switches::recording(now, Some(site)) {
        let is_quick = detail != 0;
        if is_quick != x86_64::PROCESS.has_quick_probes() {
            // SAFETY: an instrumented module's site has called, since calibration calls only the right kind.
            unsafe { x86_64::change_slots(site, !is_quick) };
        }
        charged(recording, now, || record(recording, site, argument));
    }
    inserted::after(site);
}

/// Gives the current call its time up to `now`, and leaves out that of `change`.
#[inline]
pub fn charged(recording: &Recording, now: u64, change: impl FnOnce()) {
    let is_timed = recording.is_timed();
    if is_timed {
        counters::charge(recording);
        clocks::charge(recording, now);
    }
    let nodes_before = recording.header().nodes_used.get();
    change();
    if is_timed {
        counters::skip(recording, recording.header().nodes_used.get() != nodes_before);
        clocks::skip(recording);
    }
}

#[inline]
fn record(recording: &Recording, site: &Site, argument: u64) {
    let stack = site.stack;
    // Nodes have their frames a word lower than the sites do, which spares the probes an instruction.
    let (own, callee) = (stack - WORD, stack - 2 * WORD);
    match site.probe {
        Probe::Enter => calls::open(recording, argument, own, Caller::at(recording, stack)),
        Probe::Call => calls::open(recording, argument, callee, Caller::Copied),
        Probe::Tail => match Caller::at(recording, stack) {
            caller if caller.will_close_a_tail_call() => calls::open(recording, argument, own, caller),
            caller => calls::count_only(recording, argument, own, caller),
        },
        Probe::Leave => calls::close(recording, site, own),
        Probe::Resume => calls::resume(recording, site, argument.saturating_sub(WORD), callee),
        Probe::Control | Probe::ControlLater | Probe::ManagedEnter | Probe::ManagedLeave => {}
    }
}
