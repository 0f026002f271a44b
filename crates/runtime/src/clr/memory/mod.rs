//! .NET's objects under `--method memory`.
//!
//! .NET reports each allocation, or a sample of them. Its own stack walk would take thirty times as long as that, so
//! the hooks' unwinder takes the stack, and asks the monitor once about each managed return address.
//!
//! | Module | Job |
//! |---|---|
//! | `questions` | What is asked of .NET about objects, types and generations |
//! | `known` | What the monitor has said of code and of types |
//! | `samples` | The allocations that .NET 10 samples by itself |
//! | `shortcut` | Those that it fails to report |
//! | `objects`, `spans` | Following each object through the collections, until it dies |

pub(super) mod known;
mod objects;
mod questions;
mod samples;
mod shortcut;
mod spans;

use core::ops::{ControlFlow, Range};

use vesper_protocol::area::Word;
use vesper_protocol::dotnet::LONGEST_PATH;
use vesper_protocol::il;
use vesper_protocol::message::MEMORY_VARIABLE;
use vesper_protocol::tallies::Pool;

pub use self::known::{forget_all, known_place, place};
pub use self::objects::Nursery;
use super::callbacks::{JIT_COMPILATION, MODULE_LOADS, table};
use super::choosing::is_surely_dotnets;
use super::com::{FAILED, Method, OK, Outcome};
use super::info::{FunctionId, Info};
use crate::heap::{cohorts, sampling};
use crate::hooked::{self, Visit};
use crate::objects::Object;
use crate::{environment, session};

const COLLECTIONS: u32 = 0x80;
const ALLOCATIONS: u32 = 0x80_0100;
/// In the high word.
pub(super) const DYNAMIC_UNLOADS: u32 = 0x4;
pub(super) const EVENT_PIPE: u32 = 0x80;

static IS_ASKED_FOR: Word = Word::new(0);
/// The start and the size of the code of .NET's runtime, once this profiler is at work.
static RUNTIME: [Word; 2] = [const { Word::new(0) }; 2];

/// .NET reports allocations only to a profiler that asks for them at its start.
pub fn is_wanted() -> bool {
    // SAFETY: .NET is starting, and reads the environment in the same way.
    let is_set = unsafe { environment::variable(MEMORY_VARIABLE) }.is_some_and(|value| value != b"0");
    IS_ASKED_FOR.set((is_set && session::may_join_later()).into());
    hooked::join();
    is_asked_for() || hooked::current().is_some()
}

/// By the program's own variable, whatever the session's method.
pub fn is_asked_for() -> bool {
    IS_ASKED_FOR.get() != 0
}

#[inline]
fn is_at_work() -> bool {
    RUNTIME[1].get() != 0
}

/// Those frames have no names, and would hide the method that allocates.
#[inline]
pub fn is_in_runtime(address: u64) -> bool {
    address.wrapping_sub(RUNTIME[0].get()) < RUNTIME[1].get()
}

/// The address of .NET's record of this thread.
pub fn thread_record() -> Option<u64> {
    Info::get()?.current_thread()
}

extern "C" fn initialize(_this: usize, unknown: u64) -> Outcome {
    let start = || {
        // SAFETY: this is `Initialize`.
        let info = unsafe { Info::keep(unknown) }?;
        prepare_stacks(info);
        let period = hooked::current().map_or(0, |(tallies, _)| tallies.header.period.get());
        let events = MODULE_LOADS | COLLECTIONS;
        // A later session may want every allocation.
        if period >= samples::PERIOD && !session::may_join_later() && info.major_version() >= Some(10) {
            info.set_both_events(events, DYNAMIC_UNLOADS | EVENT_PIPE)?;
            if info.start_events(samples::KEYWORD).is_some() {
                return Some(OK);
            }
        }
        with_runtime(info, |runtime, _| _ = shortcut::watch(runtime));
        let inlining = if period == 0 { JIT_COMPILATION } else { 0 };
        info.set_both_events(events | ALLOCATIONS | inlining, DYNAMIC_UNLOADS).map(|()| OK)
    };
    start().unwrap_or(FAILED)
}

/// From now on, the hooks' unwinder passes through managed frames.
pub(super) fn prepare_stacks(info: Info) {
    hooked::prepare_stacks();
    with_runtime(info, |_, code| {
        RUNTIME[0].set(code.start);
        RUNTIME[1].set(code.end - code.start);
    });
}

/// Gives `work` the module of .NET's runtime, and its code.
fn with_runtime(info: Info, work: fn(&Object, Range<u64>)) {
    crate::objects::visit(&mut |object| {
        let Some(code) = object.segment_at(info.some_code()) else { return ControlFlow::Continue(()) };
        work(object, code);
        ControlFlow::Break(())
    });
}

/// It stands for `weight` objects.
#[inline(always)]
fn record(mut visit: Visit, (address, class): (u64, u64), size: u64, weight: u64) {
    if weight != 0 && visit.is_on() {
        let (tallies, bytes) = (visit.tallies, (size * weight).min(objects::MOST_BYTES));
        let site = visit.site(known::class(class));
        let cohort = cohorts::charge(tallies, Pool::Heap, site, weight, bytes);
        if visit.heap().nursery.add(address, cohort, bytes).is_none() {
            tallies.header.missed.increment();
        }
    }
}

/// As the garbage collector reads it, by a layout that every version promises that. Asking .NET takes longer.
#[inline(always)]
fn size_of_object(address: u64, class: u64) -> u64 {
    const HAS_ELEMENTS: u32 = 1 << 31;
    // SAFETY: a method table begins with its flags and its base size. An array or a string has its length in its
    // second word.
    unsafe {
        let [flags, base] = *(class as *const [u32; 2]);
        let length = if flags & HAS_ELEMENTS != 0 { *((address + 8) as *const u32) } else { 0 };
        (u64::from(base) + u64::from(length) * u64::from(flags as u16)).next_multiple_of(8)
    }
}

#[inline(always)]
fn allocated(address: u64, class: u64) -> Option<()> {
    let size = size_of_object(address, class);
    let mut visit = (!sampling::passes(size)).then(Visit::begin)??;
    let weight = visit.heap().sampler.weigh(size);
    record(visit, (address, class), size, weight);
    Some(())
}

/// An inlined method has no frame, so its allocations would be its caller's, but only in the last tier.
fn must_keep_frame(function: FunctionId) -> Option<bool> {
    const NEWARR_AND_BOX: [u8; 2] = [0x8d, 0x8c];
    let info = Info::get()?;
    let (module, token) = info.definition(function)?;
    let code = il::code(info.il_body(module, token)?)?;
    if il::is_small(code) && !code.iter().any(|byte| NEWARR_AND_BOX.contains(byte)) {
        return Some(false);
    }
    let (mut name, mut path) = ([0; LONGEST_PATH], [0; 3 * LONGEST_PATH]);
    Some(!is_surely_dotnets(info.module(module, &mut name)?.path(&mut path)))
}

/// A failure ends .NET's walk over every live object.
extern "C" fn object_references() -> Outcome {
    FAILED
}

table! {
    14 => fn module_load_finished() { known::note_load() }
    15 => fn module_unload_started() { known::forget_all() }
    94 => fn dynamic_method_unloaded() { known::forget_dynamic_code() }
    28 => fn inlining(_caller: FunctionId, callee: FunctionId, answer: &mut i32) {
        *answer = (must_keep_frame(callee) != Some(true)).into()
    }

    50 => fn object_allocated(address: u64, class: u64) { allocated(address, class) }
    95 => fn event_delivered(
        _provider: u64, event: u32, _version: u32, _metadata_size: u32, _metadata: usize, size: u32, payload: *const u8
    ) {
        if event == samples::EVENT {
            // SAFETY: .NET has given the place and its size.
            samples::delivered(unsafe { core::slice::from_raw_parts(payload, size as usize) });
        }
    }

    73 => fn collection_started(count: u32, collected: *const i32) {
        // SAFETY: it has that many.
        objects::begin_collection(unsafe { core::slice::from_raw_parts(collected, count as usize) })
    }
    87 => fn moved(count: u32, old: *const u64, new: *const u64, lengths: *const u64) {
        // SAFETY: each has that many.
        objects::survived((0..count as usize).map(|at| unsafe { [old, new, lengths].map(|it| *it.add(at)) }))
    }
    88 => fn stayed(count: u32, starts: *const u64, lengths: *const u64) { moved(0, count, starts, starts, lengths) }
    75 => fn collection_finished() { objects::end_collection() }
    ; 52 => object_references
}
